// A neighbourhood, drawn and listed. The list has all that the drawing has, and works from the keyboard.

const EDGE_COLOURS = {
  includes: "#0b7a55", excludes: "#c2362f", same_field: "#2563c9", elaborates: "#0e7f96", see_also: "#a85f00",
  exception_to: "#c02678", defines: "#7445c4", parent_of: "#6b7482", external_ref: "#8a7458", derived_from: "#9a5fb0",
  cites: "#5d7a12", requires: "#b4470f", replies_to: "#3d6b99", quotes: "#8c6d00", calls: "#0f766e", implements: "#4f46e5",
};
// What a reader wants to see first.
const EDGE_ORDER = Object.keys(EDGE_COLOURS);

const FOUND_BY = {
  structure: "from the structure", link: "the publisher's link", spacy: "from the wording", llm: "judged by a model",
  embedding_match: "like labels",
};

// Text only ever enters the page through here, as text nodes.
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value !== false && value != null) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

function badge(type) {
  const made = element("span", { class: "badge" }, type.replaceAll("_", " "));
  made.style.setProperty("--colour", EDGE_COLOURS[type] ?? "#46505f");
  return made;
}

const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1).trimEnd()}…` : text);

class Neighbourhood {
  constructor(container, open, mostDrawn) {
    Object.assign(this, { open, mostDrawn });
    this.canvas = element("div", { class: "canvas", role: "img", "aria-label": "The edges listed next, drawn" });
    this.list = element("ul", { class: "edges", "aria-label": "Edges" });
    container.append(this.canvas, this.list);
    new ResizeObserver(() => this.fit()).observe(this.canvas);
  }

  fit() {
    this.drawing?.resize().fit(undefined, 12);
    if (this.drawing?.zoom() > 1.15) this.drawing.zoom(1.15).center();
  }

  show({ nodes, edges }, centres) {
    const byId = new Map(nodes.map((node) => [node.id, node]));
    const isCentre = (id) => centres.includes(id);
    const touches = (edge) => isCentre(edge.source) || isCentre(edge.target);
    const isMirror = (edge) =>
      edge.type === "same_field" && (isCentre(edge.source) === isCentre(edge.target) ? edge.source > edge.target : isCentre(edge.target));
    const shown = edges
      .filter((edge) => !isMirror(edge))
      .sort((a, b) => touches(b) - touches(a) || EDGE_ORDER.indexOf(a.type) - EDGE_ORDER.indexOf(b.type));
    const drawn = new Set([...centres]);
    // Where not all fit, each type gets its turn.
    const seen = {};
    const turns = new Map(shown.map((edge) => [edge, (seen[edge.type] = (seen[edge.type] ?? 0) + 1)]));
    for (const edge of shown.toSorted((a, b) => turns.get(a) - turns.get(b))) if (drawn.size < this.mostDrawn + centres.length) drawn.add(edge.source).add(edge.target);
    this.rows = new Map(shown.slice(0, 300).map((edge) => [edge.id, this.row(edge, byId, isCentre)]));
    const rest = shown.length - this.rows.size;
    this.list.replaceChildren(...this.rows.values(), ...(rest ? [element("li", { class: "quiet" }, `and ${rest} more`)] : []));
    if (!shown.length) this.list.append(element("li", { class: "quiet" }, "No edges lead to or from this."));
    // A hit's chunks are drawn as one node.
    const one = (id) => (isCentre(id) ? centres[0] : id);
    const among = shown
      .filter((edge) => drawn.has(edge.source) && drawn.has(edge.target) && one(edge.source) !== one(edge.target))
      .map((edge) => ({ ...edge, source: one(edge.source), target: one(edge.target) }));
    const distinct = [...new Map(among.map((edge) => [`${edge.source} ${edge.type} ${edge.target}`, edge])).values()];
    const more = centres.length > 1 ? `, and ${centres.length - 1} more` : "";
    const named = (node) => ({ ...node, label: shortened(node.label, 34) + (isCentre(node.id) ? more : "") });
    this.draw([...new Set([...drawn].map(one))].map((id) => named(byId.get(id))), distinct, isCentre, among.every(touches));
  }

  row(edge, byId, isCentre) {
    const end = (id) => {
      const node = byId.get(id);
      const name = shortened(node.label, 60);
      return isCentre(id) ? element("span", {}, name) : element("button", { class: "link", title: node.citation, click: () => this.open(id) }, name);
    };
    const mark = () => this.select(edge.id);
    const origin = Object.hasOwn(FOUND_BY, edge.created_by) ? FOUND_BY[edge.created_by] : `added by ${edge.created_by}`;
    const far = byId.get(isCentre(edge.target) || byId.get(edge.target).kind === "external" ? edge.source : edge.target);
    return element("li", { mouseenter: mark, focusin: mark },
      element("div", {}, end(edge.source), " ", badge(edge.type), " ", end(edge.target)),
      edge.condition && element("div", { class: "condition" }, edge.condition[0].toUpperCase() + edge.condition.slice(1)),
      edge.type !== "parent_of" && element("blockquote", {}, edge.evidence),
      element("div", { class: "quiet" }, `${far.citation} · ${origin}, confidence ${edge.confidence}`));
  }

  select(id) {
    this.drawing.edges().unselect();
    this.drawing.getElementById(id).select();
    for (const [other, row] of this.rows) row.classList.toggle("marked", other === id);
  }

  draw(nodes, edges, isCentre, isStar) {
    this.drawing?.destroy();
    const ring = nodes.filter((node) => !isCentre(node.id));
    const wide = Math.min(1.7, Math.max(1, this.canvas.clientWidth / (this.canvas.clientHeight || 1)));
    const radius = Math.max(120, 14 * ring.length);
    const place = (node) => {
      const angle = (2 * Math.PI * (ring.indexOf(node) + 0.5)) / ring.length;
      if (isCentre(node.id)) return { x: 0, y: 0 };
      return { x: wide * radius * Math.sin(angle), y: -radius * Math.cos(angle) };
    };
    this.drawing = cytoscape({
      container: this.canvas,
      elements: [
        ...nodes.map((node) => ({
          data: { id: node.id, label: node.label },
          classes: [node.kind, isCentre(node.id) ? "centre" : "", isStar && place(node).y < -1 ? "above" : ""],
          position: place(node),
        })),
        ...edges.map((edge) => ({ data: { ...edge, colour: EDGE_COLOURS[edge.type] }, classes: edge.condition ? "sometimes" : "" })),
      ],
      layout: isStar ? { name: "preset" } : { name: "cose", animate: false, nodeDimensionsIncludeLabels: true, idealEdgeLength: 70 },
      style: [
        { selector: "node", style: {
          label: "data(label)", width: 15, height: 15, "background-color": "#66748a", color: "#1c2430", "font-size": 11,
          "font-family": "system-ui, sans-serif", "text-wrap": "wrap", "text-max-width": 96, "text-valign": "bottom",
          "text-margin-y": 3, "text-background-color": "#fff", "text-background-opacity": 0.85 } },
        { selector: ".above", style: { "text-valign": "top", "text-margin-y": -3 } },
        { selector: ".external", style: { "background-color": "#fff", "border-width": 2, "border-color": "#8a7458" } },
        { selector: ".conceptual", style: { shape: "diamond", width: 19, height: 19, "background-color": "#9a5fb0" } },
        { selector: ".centre", style: { width: 23, height: 23, "background-color": "#f2b50c", "font-weight": "bold" } },
        { selector: "edge", style: {
          width: 1.7, "line-color": "data(colour)", "target-arrow-color": "data(colour)", "target-arrow-shape": "triangle",
          "curve-style": "bezier", "control-point-step-size": 18, "arrow-scale": 0.9 } },
        { selector: "edge[type = 'same_field']", style: { "source-arrow-shape": "triangle", "source-arrow-color": "data(colour)" } },
        { selector: ".sometimes", style: { "line-style": "dashed" } },
        { selector: "edge:selected", style: { width: 4.5 } },
      ],
    });
    this.drawing.on("tap", "node", (event) => this.open(event.target.id()));
    this.drawing.on("tap", "edge", (event) => {
      this.select(event.target.id());
      this.rows.get(event.target.id())?.scrollIntoView({ block: "nearest" });
    });
    this.fit();
  }
}
