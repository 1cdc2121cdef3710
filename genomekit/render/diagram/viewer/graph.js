// The items of the diagram. A node or an edge has `lines` of text, of which the first is its name,
// exact `parameters`, its SVG `elements`, and `bounds` unless it is drawn as a line.

const diagram = getElement("diagram");
const svg = diagram.querySelector("svg");
const { nodes, edges } = pageData;
const nodeById = new Map(nodes.map((node) => [node.id, node]));

for (const node of nodes) {
  Object.assign(node, { elements: [], incomingEdges: [], outgoingEdges: [], gatedEdges: [] });
}
for (const edge of edges) {
  const [source, target, gate] = [edge.sourceId, edge.targetId, edge.gateId].map((id) => nodeById.get(id));
  Object.assign(edge, { elements: [], source, target, gate });
  source.outgoingEdges.push(edge);
  target.incomingEdges.push(edge);
  gate?.gatedEdges.push(edge);
}

const itemByElement = new Map();
for (const element of svg.querySelectorAll(".node[data-id], [data-edge]")) {
  const { id, edge } = element.dataset;
  const item = edge ? edges[edge] : nodeById.get(Number(id));
  item.elements.push(element);
  item.isRound = !edge && !item.isCell && item.role !== "collapsed";
  itemByElement.set(element, item);
}

function isEdge(item) {
  return "source" in item;
}

function getCentre([x, y, width, height]) {
  return { x: x + width / 2, y: y + height / 2 };
}

/** Return the nodes and edges that `start` depends on, or else those that depend on it. */
function findReachableItems(start, isUpstream) {
  const items = new Set([start]);
  for (const item of items) {
    const [before, after] = isEdge(item)
      ? [[item.source, item.gate], [item.target]]
      : [item.incomingEdges, [...item.outgoingEdges, ...item.gatedEdges]];
    for (const neighbour of isUpstream ? before : after) {
      if (neighbour && neighbour.isEnabled !== false) items.add(neighbour);
    }
  }
  return items;
}
