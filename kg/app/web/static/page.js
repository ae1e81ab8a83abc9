// Shows whatever view the address describes.

import { cypherBox, documentList, searchList, spaced } from "./lists.js";
import { passageView } from "./passage.js";
import { address, current, go, request, toChunks } from "./state.js";

const byId = (id) => document.getElementById(id);
const form = byId("search");
const FIELDS = ["q", "doc_id", "doc_type", "year", "where"];
const LISTS = { search: searchList, documents: documentList, cypher: cypherBox };
const around = new Neighbourhood(byId("around"), (id) => go(toChunks([id])), 11);
const listed = () => [...byId("list").querySelectorAll("li a[href]")];
let stats, shownList, latest = 0;

function fillFilters() {
  const { doc_id, doc_type, revision } = stats.filters;
  const choices = {
    doc_id: ["Document", doc_id],
    doc_type: ["Kind", doc_type],
    year: ["Newest", [...new Set(revision.map((value) => value.slice(0, 4)))]],
  };
  for (const [name, [all, values]] of Object.entries(choices)) {
    const options = values.map((value) => element("option", { value }, name === "doc_type" ? spaced(value) : shortened(value, 50)));
    form.elements[name].replaceChildren(element("option", { value: "" }, all), ...options);
  }
}

async function show(isLatest) {
  const state = current();
  const view = Object.hasOwn(LISTS, state.get("view")) ? state.get("view") : "search";
  if (!stats) {
    stats = await request("stats");
    fillFilters();
  }
  document.title = `${state.get("q") ?? view} · kg`;
  document.body.dataset.view = view;
  document.body.classList.toggle("reading", state.has("id"));
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
  const list = address({ id: null, row: null, page: null });
  if (list !== shownList || view === "cypher") {
    for (const name of FIELDS) form.elements[name].value = state.get(name) ?? "";
    [shownList, byId("left").scrollTop] = [null, 0];
    byId("list").replaceChildren();
    document.body.classList.add("empty");
    const made = await LISTS[view](state, stats);
    if (!isLatest()) return;
    byId("list").replaceChildren(...made);
    shownList = list;
  }
  const ids = state.has("id") ? state.getAll("id") : JSON.parse(listed()[0]?.dataset.ids ?? "[]");
  for (const link of listed()) link.closest("li").classList.toggle("chosen", link.dataset.ids === JSON.stringify(ids));
  document.body.classList.toggle("empty", !ids.length);
  if (!ids.length) return;
  const rows = (state.has("id") ? state : new URL(listed()[0].href).searchParams).getAll("row");
  const [passage, graph] = await Promise.all([passageView(ids, rows, state), request("neighbourhood", { id: ids })]);
  if (!isLatest()) return;
  byId("passage").replaceChildren(...passage);
  scrollTo(0, 0);
  around.show(graph, ids);
  if (document.activeElement === document.body) byId("passage").focus({ preventScroll: true });
}

async function render() {
  const turn = ++latest;
  byId("error").hidden = true;
  document.body.ariaBusy = "true";
  try {
    await show(() => turn === latest);
  } catch (error) {
    if (turn === latest) Object.assign(byId("error"), { textContent: error.message, hidden: false });
  }
  if (turn === latest) document.body.ariaBusy = "false";
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  shownList = null;
  go(address(Object.fromEntries(new FormData(form)), new URLSearchParams()));
});
byId("filters").addEventListener("change", () => form.elements.q.value && form.requestSubmit());
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='?']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href"));
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.activeElement.blur();
  if (event.target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/") {
    event.preventDefault();
    form.elements.q.select();
  } else if (event.key === "j" || event.key === "k") {
    const links = listed();
    const at = links.findIndex((link) => link.closest(".chosen") ?? link === document.activeElement);
    const next = links[at + (event.key === "j" ? 1 : -1)];
    next?.focus();
    if (next?.dataset.ids) go(next.getAttribute("href"), current().has("id"));
  }
});
addEventListener("popstate", render);
render();
