// The keys of the diagram, which is a single stop in the tab order.

const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_FACTORS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };
const PAN_PIXELS = 60;

/** Return the node nearest to `origin` in the direction [dx, dy], preferring those in line. */
function findNodeInDirection(origin, [dx, dy]) {
  const [node] = findMinimum(nodes, ({ bounds }) => {
    const { x, y } = getCentre(bounds);
    const forward = (x - origin.x) * dx + (y - origin.y) * dy;
    const sideways = Math.abs((x - origin.x) * dy - (y - origin.y) * dx);
    return forward > 0.02 ? forward + 3 * sideways : Infinity;
  });
  return node;
}

function moveSelection(getNextNode) {
  const node = selectedItem ? getNextNode(selectedItem.source ?? selectedItem) : nodes[0];
  if (!node) return;
  selectItem(node);
  revealBounds(node.bounds);
}

diagram.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const direction = ARROW_DIRECTIONS[event.key];
  const offset = { PageDown: 1, PageUp: -1 }[event.key];
  if (direction && event.shiftKey) {
    panView(-direction[0] * PAN_PIXELS, -direction[1] * PAN_PIXELS);
  } else if (direction) {
    moveSelection((node) => findNodeInDirection(getCentre(node.bounds), direction));
  } else if (offset) {
    moveSelection((node) => nodes.at((nodes.indexOf(node) + offset) % nodes.length));
  } else if (event.key in ZOOM_FACTORS) {
    zoomView(ZOOM_FACTORS[event.key], getCentre(selectedItem?.bounds ?? viewBox));
  } else if (event.key === "Enter") {
    moveSelection((node) => (selectedItem === node ? node : null));
    detailsPanel.focus();
  } else {
    return;
  }
  event.preventDefault();
});
