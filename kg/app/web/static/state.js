// The address holds the whole view, so that any view can be linked to and the back button works.

const given = new URLSearchParams(location.hash.slice(1)).get("token");
if (given) {
  sessionStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname + location.search);
}

export const current = () => new URLSearchParams(location.search);

export function address(changes, from = current()) {
  for (const [name, value] of Object.entries(changes)) {
    from.delete(name);
    for (const item of [value].flat()) if (item) from.append(name, item);
  }
  return `?${from}`;
}

export function go(href, inPlace = false) {
  history[inPlace ? "replaceState" : "pushState"](null, "", href);
  dispatchEvent(new Event("popstate"));
}

export const toChunks = (ids, rows = []) => address({ id: ids, row: rows.map(String), page: null });

export async function request(path, parameters = {}, body = undefined) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`api/${path}${address(parameters, new URLSearchParams())}`, {
    method: body ? "POST" : "GET",
    headers: { ...(token && { Authorization: `Bearer ${token}` }), ...(body && { "Content-Type": "application/json" }) },
    body: JSON.stringify(body),
  }).catch(() => Promise.reject(new Error("The server cannot be reached; check that kg serve is running.")));
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? `The server answered ${response.status}.`);
  return response.headers.get("content-type") === "image/png" ? response.blob() : response.json();
}
