// Pan and zoom, by dragging, scrolling and pinching. Emits "viewchange" and "tap" on the diagram.

const MAX_TAP_DISTANCE = 8;
const MAX_VIEW_SCALE = 60;
/** A readable view has at least this many pixels per unit, and across a node or a cell. */
const READABLE_SCALE = 1.2;
const READABLE_ITEM_PIXELS = 16;

const initialViewBox = svg.getAttribute("viewBox").split(" ").map(Number);
let viewBox = initialViewBox;
const pointers = new Map();
let tapStart = null;

/** Return the pixels per unit of the diagram. */
function getViewScale() {
  return svg.getScreenCTM().a;
}

function setViewBox(box) {
  viewBox = box;
  svg.setAttribute("viewBox", box.join(" "));
  diagram.dispatchEvent(new Event("viewchange"));
}

function panView(pixelsX, pixelsY) {
  const [[x, y, width, height], scale] = [viewBox, getViewScale()];
  setViewBox([x - pixelsX / scale, y - pixelsY / scale, width, height]);
}

/** Magnify the view by `factor` around `point`. */
function zoomView(factor, point = getCentre(viewBox)) {
  const [x, y, width, height] = viewBox;
  const ratio = clampValue(1 / factor, getViewScale() / MAX_VIEW_SCALE, (3 * initialViewBox[2]) / width);
  setViewBox([point.x - (point.x - x) * ratio, point.y - (point.y - y) * ratio, width * ratio, height * ratio]);
}

function centreView({ x, y }) {
  const [, , width, height] = viewBox;
  setViewBox([x - width / 2, y - height / 2, width, height]);
}

/** Zoom in until the text and `bounds` are readable, and centre `bounds`. */
function zoomToBounds(bounds) {
  const itemScale = Math.min(READABLE_ITEM_PIXELS / Math.min(bounds[2], bounds[3]), MAX_VIEW_SCALE);
  zoomView(Math.max(1, Math.max(READABLE_SCALE, itemScale) / getViewScale()));
  centreView(getCentre(bounds));
}

/** Pan to `bounds` if its centre is outside the view or at its edge. */
function revealBounds(bounds) {
  const { x, y } = DOMPoint.fromPoint(getCentre(bounds)).matrixTransform(svg.getScreenCTM());
  const { left, right, top, bottom } = diagram.getBoundingClientRect();
  if (Math.min(x - left, right - x, y - top, bottom - y) < 12) centreView(getCentre(bounds));
}

function measurePointerDistance(a, b) {
  return Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
}

diagram.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomView(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.0015)), getLocalPoint(svg, event));
}, { passive: false });

diagram.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  tapStart = pointers.size ? null : event;
  pointers.set(event.pointerId, event);
  diagram.setPointerCapture(event.pointerId);
});

diagram.addEventListener("pointermove", (event) => {
  const previous = pointers.get(event.pointerId);
  if (!previous || (tapStart && measurePointerDistance(tapStart, event) <= MAX_TAP_DISTANCE)) return;
  tapStart = null;
  const other = [...pointers.values()].find((pointer) => pointer !== previous);
  if (other) {
    const factor = measurePointerDistance(event, other) / measurePointerDistance(previous, other);
    zoomView(factor || 1, getLocalPoint(svg, other));
  } else {
    panView(event.clientX - previous.clientX, event.clientY - previous.clientY);
  }
  pointers.set(event.pointerId, event);
});

// A click is not used: browsers move the position of a tap to a nearby element.
diagram.addEventListener("pointerup", (event) => {
  if (pointers.delete(event.pointerId) && tapStart) diagram.dispatchEvent(new CustomEvent("tap", { detail: tapStart }));
});
diagram.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

getElement("zoom-in").addEventListener("click", () => zoomView(1.5));
getElement("zoom-out").addEventListener("click", () => zoomView(1 / 1.5));
new ResizeObserver(() => setViewBox(viewBox)).observe(diagram);
