// The panel with the exact numbers of the selected item, and buttons to the items next to it.

const detailsPanel = getElement("details");
let valueLine = null;

function createItemButton(item, label, note) {
  const spans = [label, note].map((text) => createElement("span", {}, text));
  const button = createElement("button", { type: "button", className: "item-button" }, ...spans);
  button.addEventListener("click", () => {
    selectItem(item);
    revealBounds(item.bounds ?? item.target.bounds ?? viewBox);
    detailsPanel.focus();
  });
  return button;
}

/** Return a heading and a button for each of `edges`, with the strongest first. */
function createEdgeList(heading, edges, getLabel) {
  const sorted = edges.toSorted((a, b) => b.magnitude - a.magnitude);
  const list = createBatchedList(sorted.length, (index) => {
    const [weight] = Object.values(sorted[index].parameters);
    return createItemButton(sorted[index], getLabel(sorted[index]), formatNumber(Number(weight)));
  });
  return edges.length ? [createElement("h3", {}, `${heading} (${edges.length})`), list] : [];
}

function createNeighbourLists(item) {
  if (isEdge(item)) {
    const roles = ["source", "target", "gate"].filter((role) => item[role]?.bounds);
    return roles.map((role) => createItemButton(item[role], item[role].lines[0], role));
  }
  return [
    ...createEdgeList("Incoming connections", item.incomingEdges, (edge) => `from ${edge.source.lines[0]}`),
    ...createEdgeList("Outgoing connections", item.outgoingEdges, (edge) => `to ${edge.target.lines[0]}`),
    ...createEdgeList("Gated connections", item.gatedEdges, (edge) => edge.lines[0]),
  ];
}

/** Return the element for `line`, with a button to copy the parameter that it starts with. */
function createAttributeLine(line, parameters) {
  const [name, text] = Object.entries(parameters).find((entry) => line.startsWith(entry.join(" "))) ?? [];
  return name ? createNumberLine(name, text, line.slice(`${name} ${text}`.length)) : createElement("p", {}, line);
}

function showDetails(item) {
  if (detailsPanel.contains(document.activeElement) && !item) diagram.focus();
  detailsPanel.hidden = !item;
  valueLine = item && createNumberLine(getValueName(item), "");
  if (!item) return;
  const [name, ...lines] = item.lines;
  const closeButton = createElement("button", { type: "button", onclick: () => selectItem(null) }, "Close");
  const inputIndex = findInputIndex(item);
  detailsPanel.replaceChildren(
    createElement("div", { className: "heading" }, createElement("h2", {}, name), closeButton),
    ...lines.map((line) => createAttributeLine(line, item.parameters)),
    valueLine,
    ...(inputIndex === null ? [] : [createInputRow(inputIndex)]),
    ...createNeighbourLists(item),
  );
  detailsPanel.scrollTop = 0;
  updateDetailsValue();
}

function updateDetailsValue() {
  if (!valueLine) return;
  const value = getShownValue(selectedItem);
  valueLine.hidden = value === null;
  setText(valueLine.querySelector("code"), String(value));
}
