// The middle column: the chosen passage on its real page, or as text where there is no page to show.

import { conceptText } from "./lists.js";
import { address, request } from "./state.js";

// The server's pixels to a point.
const SCALE = 2;

export async function passageView(ids, row, state) {
  const [chunks, { citation, note }] = await Promise.all([request("chunks", { id: ids, row }), request("source", { id: ids[0], row })]);
  const [first] = chunks;
  const pages = [...new Set(chunks.flatMap((chunk) => chunk.pages))];
  const number = Number(state.get("page")) || pages[0];
  const words = first.chunk_type === "conceptual"
    ? conceptText(first.text, await request("chunks", { id: first.source_chunk_ids }))
    : chunks.map((chunk) => chunk.text || chunk.title).join("\n");
  const text = element("p", { class: first.doc_type === "code" ? "words code" : "words" }, words);
  const turn = (to, name, sign) => to > 0 && element("a", { href: address({ id: ids, row, page: to }), "aria-label": name }, sign);
  const outline = address({ view: "documents", document: first.chunk_id.split(":")[0] }, new URLSearchParams());
  const head = element("div", { class: "head" },
    element("button", { class: "link back", click: () => history.back() }, "← Back"),
    element("h2", {}, citation),
    first.chunk_type === "atomic" && element("a", { href: outline }, "Outline"),
    number && !note && element("span", { class: "pager" }, turn(number - 1, "Previous page", "‹"), `Page ${number}`, turn(number + 1, "Next page", "›")));
  const plainly = (why) => [head, element("div", { class: "sheet" }, why && element("p", { class: "note" }, why), text)];
  if (first.chunk_type === "external") return plainly("This is named in the library, but is not in it.");
  if (!number || note) return plainly(note);
  try {
    const image = element("img", { alt: `Page ${number}, with the passage highlighted` });
    image.src = URL.createObjectURL(await request("page", { id: ids, row, number }));
    await image.decode();
    URL.revokeObjectURL(image.src);
    const box = chunks.flatMap((chunk) => chunk.boxes).find(([page]) => page === number);
    const sheet = element("div", { class: "sheet", tabindex: 0 }, image);
    const bringIntoView = () => {
      const zoom = (SCALE * image.clientWidth) / image.naturalWidth;
      if (box) sheet.scrollTo(zoom * box[1] - 12, zoom * box[2] - sheet.clientHeight / 4);
    };
    new ResizeObserver(bringIntoView).observe(image);
    image.addEventListener("click", () => image.classList.toggle("zoomed"));
    return [head, sheet, element("details", { class: "as-text" }, element("summary", {}, "As text"), text)];
  } catch (error) {
    head.querySelector("[aria-label='Next page']").remove();
    return plainly(error.message);
  }
}
