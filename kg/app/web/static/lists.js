// The left column: hits under their concept, the documents and their outlines, or a Cypher query.

import { address, request, toChunks } from "./state.js";

const EXAMPLE = "MATCH (a)-[e]->(b)\nRETURN type(e) AS type, count(*) AS edges\nORDER BY edges DESC";

export const fileName = (path) => path.split("/").pop();
export const spaced = (name) => name.replaceAll("_", " ");
const opener = (ids, label, rows) => element("a", { "data-ids": JSON.stringify(ids), href: toChunks(ids, rows) }, label);

export function conceptText(text, sources) {
  return text.split(/(\[\d+\])/).map((part) => {
    const source = /^\[\d+\]$/.test(part) && sources[part.slice(1, -1) - 1];
    if (!source) return part;
    const link = opener([source.chunk_id], part.slice(1, -1));
    Object.assign(link, { className: "cite", title: source.citation });
    return link;
  });
}

function conceptCard(concept) {
  const [first, ...rest] = concept.text.split("\n\n");
  return element("article", { class: "concept" },
    element("div", { class: "quiet" }, `${concept.kind === "summary" ? "Summary" : "Concept"} · ${concept.sources.length} sources`),
    element("h2", {}, concept.title),
    element("p", {}, conceptText(first, concept.sources)),
    element("details", {}, element("summary", {}, "All of it, with any exceptions"),
      rest.map((paragraph) => element("p", {}, conceptText(paragraph, concept.sources)))));
}

function hitCard(hit) {
  const { via } = hit;
  // A merged hit is titled by its best chunk, so the preview starts there.
  const start = Math.max(0, `\n${hit.text}`.indexOf(`\n${hit.title}`));
  const preview = hit.text.startsWith(hit.title, start) ? hit.text.slice(start + hit.title.length).replace(/^:?\s+/, "") : hit.text;
  const why = via.edge_type === "parent_of" ? [badge("nearby"), ` ${via.from_title} in the outline`] : via.edge_type
    ? [badge(via.edge_type), ` from ${via.from_title}${via.condition && `, ${via.condition}`}: “${shortened(via.evidence, 180)}”`]
    : [badge("direct_match")];
  return element("li", { class: "hit" },
    element("h3", {}, opener(hit.chunk_ids, shortened(hit.title || hit.doc_id, 110), hit.rows)),
    element("div", { class: "citation" }, hit.citation),
    element("div", { class: "quiet" }, hit.breadcrumb.slice(1).join(" › ")),
    element("p", { class: hit.doc_type === "code" && "code" }, preview || hit.text),
    hit.also_in.length > 0 && twinList(hit),
    element("div", { class: "quiet" }, why));
}

function twinList(hit) {
  const place = (twin) => element("div", {},
    twin.citation === hit.citation && twin.source !== hit.source ? twin.source : twin.citation,
    twin.title && twin.title !== hit.title && `, under “${shortened(twin.title, 80)}”`);
  return element("details", { class: "quiet twins", open: hit.also_in_count <= 3 },
    element("summary", {}, `Also in ${hit.also_in_count.toLocaleString("en")} other place${hit.also_in_count === 1 ? "" : "s"}`),
    hit.also_in.map(place));
}

function heldBackNote(files) {
  const reason = (file) => (file.superseded_by ? `is superseded by ${fileName(file.superseded_by)}` : "is later than the year asked for");
  const listed = files.slice(0, 5).map((file) => `${fileName(file.source)} (${file.revision}) ${reason(file)}`);
  if (files.length > 5) listed.push(`and ${files.length - 5} more`);
  return element("p", { class: "note held-back" }, `Not searched: ${listed.join("; ")}. Choose a year to search another edition.`);
}

export async function searchList(state, stats) {
  if (!state.get("q")) {
    const counts = ["documents", "chunks", "edges"].map((name) => `${stats[name].toLocaleString("en")} ${name}`);
    return [element("div", { class: "welcome" }, element("h1", {}, "Ask the library"),
      element("p", {}, `${counts.join(", ")}. Each hit shows where it stands on its page, and the edges around it.`),
      element("p", { class: "quiet" }, "Keys: / to search, j and k to move through the list, Tab to reach the edges."))];
  }
  const where = ["doc_id", "doc_type", "year"].filter((name) => state.get(name)).map((name) => `${name}=${state.get(name)}`);
  const { hits, concepts, held_back: heldBack, ...found } = await request("search", { q: state.get("q"), where: [...where, state.get("where")] });
  if (!hits.length) return [element("p", { class: "welcome" }, "Nothing was found: the filters leave nothing.")];
  const notes = found.notes.map((note) => element("p", { class: "note" }, note));
  const confidence = `confidence ${found.confidence.toFixed(2)}`;
  if (!found.likely_answered) notes.push(element("p", { class: "note doubt" }, `The library may not hold the answer (${confidence}).`));
  if (heldBack.length) notes.push(heldBackNote(heldBack));
  return [...notes, ...concepts.slice(0, 1).map(conceptCard), element("ol", {}, hits.map(hitCard))];
}

export async function documentList(state, stats) {
  if (!state.get("document")) {
    return [element("ul", {}, stats.files.map((file) => element("li", { class: "hit" },
      element("h3", {}, element("a", { href: address({ document: file.chunk_id, id: null, row: null, page: null }) }, file.title)),
      element("div", { class: "quiet" }, [spaced(file.doc_type), file.revision, fileName(file.source)].filter(Boolean).join(" · ")))))];
  }
  const rows = (await request("outline", { document: state.get("document") })).map((chunk) => {
    const row = element("li", {}, opener([chunk.chunk_id], shortened(chunk.title, 120)),
      element("span", { class: "quiet" }, chunk.pages[0] ?? chunk.attributes.time ?? chunk.attributes.line_start));
    row.style.paddingLeft = `${16 + 14 * Math.min(chunk.depth, 8)}px`;
    return row;
  });
  return [element("a", { class: "up", href: "?view=documents" }, "← All documents"), element("ol", { class: "outline" }, rows)];
}

export function cypherBox(state) {
  const box = element("textarea", { rows: 5, spellcheck: "false", "aria-label": "Cypher query" }, state.get("cypher") ?? EXAMPLE);
  const result = element("div", { class: "table" });
  const cell = (value) => element("td", {}, typeof value === "string" ? value : JSON.stringify(value));
  async function run() {
    result.replaceChildren("Running…");
    try {
      const { columns, rows, total } = await request("cypher", {}, { query: box.value });
      result.replaceChildren(
        element("p", { class: "quiet" }, `${rows.length < total ? `The first ${rows.length} of ` : ""}${total} row${total === 1 ? "" : "s"}`),
        element("table", {}, element("tr", {}, columns.map((name) => element("th", {}, name))), rows.map((row) => element("tr", {}, row.map(cell)))));
    } catch (error) {
      result.replaceChildren(element("p", { class: "note", role: "alert" }, error.message));
    }
  }
  const submit = (event) => {
    event.preventDefault();
    history.pushState(null, "", address({ cypher: box.value }));
    run();
  };
  box.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event));
  if (state.get("cypher")) run();
  return [element("form", { class: "cypher", submit }, box,
    element("div", {}, element("button", { class: "primary" }, "Run"), element("span", { class: "quiet" }, " Read-only, 5 seconds at most. Ctrl+Enter runs it.")), result)];
}
