// The hovered and the selected item, and the highlighting of what the selection is connected to.

const tooltip = getElement("tooltip");
const [hoverMarker, selectionMarker] = ["hover", "selection"].map(createMarker);
let hoveredItem = null;
let selectedItem = null;

/** Dim the items for which `isHighlighted` is false. */
function dimItems(isHighlighted) {
  for (const item of itemByElement.values()) toggleClass("dimmed", item, !isHighlighted(item));
}

/** Highlight what `item` is connected to, and return a summary of that. */
function highlightConnectedItems(item) {
  if (!item?.elements.length) {
    dimItems(() => true);
    return item?.lines[0] ?? "";
  }
  if (isEdge(item)) {
    dimItems((other) => [item, item.source, item.target, item.gate].includes(other));
    return item.lines.join(", ");
  }
  const [upstream, downstream] = [true, false].map((isUpstream) => findReachableItems(item, isUpstream));
  dimItems((other) => upstream.has(other) || downstream.has(other));
  const countNodes = (items) => [...items].filter((other) => !isEdge(other)).length - 1;
  return `${item.lines[0]}: ${countNodes(upstream)} upstream, ${countNodes(downstream)} downstream`;
}

/** Select `item`, or nothing if it is null. */
function selectItem(item) {
  if (selectedItem) toggleClass("selected", selectedItem, false);
  if (item) toggleClass("selected", item, true);
  selectedItem = item;
  svg.classList.toggle("has-selection", Boolean(item?.elements.length));
  outlineItems(selectionMarker, [item]);
  getElement("status").textContent = highlightConnectedItems(item);
  showDetails(item);
}

/** Show the tooltip of `item` beside the pointer `event`, or hide it if `item` is null. */
function hoverItem(item, event) {
  if (item !== hoveredItem) {
    if (hoveredItem) toggleClass("hovered", hoveredItem, false);
    if (item) toggleClass("hovered", item, true);
    hoveredItem = item;
    outlineItems(hoverMarker, [item]);
  }
  diagram.classList.toggle("has-target", Boolean(item));
  tooltip.hidden = !item;
  if (!item) return;
  const value = getShownValue(item);
  tooltip.textContent = [...item.lines, ...(value === null ? [] : [`${getValueName(item)} ${value}`])].join("\n");
  tooltip.style.left = tooltip.style.top = "0";
  tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 8)}px`;
  tooltip.style.top = `${Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 8)}px`;
}

diagram.addEventListener("pointermove", (event) => {
  hoverItem(event.pointerType === "touch" || event.buttons ? null : pickItem(event), event);
});
for (const type of ["pointerleave", "viewchange"]) diagram.addEventListener(type, () => hoverItem(null));
diagram.addEventListener("tap", ({ detail: event }) => {
  const item = pickItem(event);
  selectItem(item === selectedItem ? null : item);
});
