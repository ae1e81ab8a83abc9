// The stand-alone file. It holds a whole graph, and draws it whole if it is small, or else around one node at a time.

const graph = JSON.parse(document.getElementById("data").textContent);
const MOST_DRAWN = 30;
const matches = element("ul", { class: "matches" });
const reading = element("div", { class: "reading", "aria-live": "polite" });
const finder = element("input", { type: "search", placeholder: "Find a node", "aria-label": "Find a node", input: find });
const key = element("p", { class: "quiet" }, "Click a node to move to it. ○ is not in the library; ◆ is a concept. Each edge has the colour of its type in the list.");
const stage = element("main");
document.body.append(element("aside", {}, finder, matches, reading, key), stage);
const view = new Neighbourhood(stage, focusOn, graph.nodes.length <= MOST_DRAWN ? MOST_DRAWN : 16);

function find() {
  const words = finder.value.toLowerCase().split(/\s+/).filter(Boolean);
  const fits = (text) => words.every((word) => text.toLowerCase().includes(word));
  const found = words.length
    ? new Set([...graph.nodes.filter((n) => fits(n.label)), ...graph.nodes.filter((n) => fits(`${n.citation} ${n.text}`))])
    : [];
  matches.replaceChildren(...[...found].slice(0, 12).map((node) =>
    element("li", {}, element("button", { class: "link", click: () => focusOn(node.id) }, node.label), element("div", { class: "quiet" }, node.citation))));
}

function read(id) {
  const node = graph.nodes.find((other) => other.id === id);
  reading.replaceChildren(element("h1", {}, node.label), element("div", { class: "quiet" }, node.citation), element("p", {}, node.text));
}

function focusOn(id) {
  read(id);
  view.show({ nodes: graph.nodes, edges: graph.edges.filter((edge) => edge.source === id || edge.target === id) }, [id]);
}

const start = graph.centres[0] ?? graph.nodes[0]?.id;
if (start && graph.nodes.length <= MOST_DRAWN) {
  read(start);
  view.show(graph, graph.centres);
} else if (start) {
  focusOn(start);
}
