// Finds the item under a pointer by distance, since the topmost element is often not the nearest.

/** In pixels: the maximum distance to an item, and the lead that a node has over a line. */
const MOUSE_TOLERANCE = { maxDistance: 8, nodeMargin: 0 };
const TOUCH_TOLERANCE = { maxDistance: 22, nodeMargin: 5 };
const CAPTION_DISTANCE = 2;

const drawnNodes = nodes.filter((node) => node.elements.length || node.isCell);
let edgeLines;

/** Return the vertices of `path`, a chain of cubic Bézier segments, to within about 0.1 units. */
function flattenPath(path, matrix) {
  const numbers = path.getAttribute("d").match(/-?[\d.]+/g).map(Number);
  const vertices = [];
  for (let start = 0; start + 8 <= numbers.length; start += 6) {
    const [x0, y0, x1, y1, x2, y2, x3, y3] = numbers.slice(start, start + 8);
    const bend = Math.hypot(x0 - 2 * x1 + x2, y0 - 2 * y1 + y2) + Math.hypot(x1 - 2 * x2 + x3, y1 - 2 * y2 + y3);
    const count = Math.ceil(2 * Math.sqrt(bend)) + 1;
    for (let step = start ? 1 : 0; step <= count; step++) {
      const [t, s] = [step / count, 1 - step / count];
      const x = s * s * s * x0 + 3 * s * t * (s * x1 + t * x2) + t * t * t * x3;
      const y = s * s * s * y0 + 3 * s * t * (s * y1 + t * y2) + t * t * t * y3;
      vertices.push(x + matrix.e, y + matrix.f);
    }
  }
  return Float32Array.from(vertices);
}

/** Return the line of each edge and of each gate, flattened on first use. */
function listEdgeLines() {
  if (edgeLines) return edgeLines;
  const paths = [...svg.querySelectorAll("[data-edge] > path:first-child")];
  // All lines are in one coordinate system, which is only translated.
  const parent = paths[0]?.parentNode.parentNode;
  const matrix = parent && svg.getScreenCTM().inverse().multiply(parent.getScreenCTM());
  edgeLines = paths.map((path) => ({ edge: itemByElement.get(path.parentNode), vertices: flattenPath(path, matrix) }));
  return edgeLines;
}

function measureLineDistance(vertices, { x, y }) {
  let minSquare = Infinity;
  for (let i = 0; i + 3 < vertices.length; i += 2) {
    const px = x - vertices[i], py = y - vertices[i + 1];
    const dx = vertices[i + 2] - vertices[i], dy = vertices[i + 3] - vertices[i + 1];
    const t = clampValue((px * dx + py * dy) / (dx * dx + dy * dy) || 0, 0, 1);
    minSquare = Math.min(minSquare, (px - t * dx) ** 2 + (py - t * dy) ** 2);
  }
  return Math.sqrt(minSquare);
}

/** Return the distance from `point` to the outline of `item`, which is negative inside it. */
function measureOutlineDistance({ bounds, isRound }, point) {
  const centre = getCentre(bounds);
  const [dx, dy] = [Math.abs(point.x - centre.x), Math.abs(point.y - centre.y)];
  return isRound ? Math.hypot(dx, dy) - bounds[2] / 2 : Math.max(dx - bounds[2] / 2, dy - bounds[3] / 2);
}

/** Return the candidate with the smallest `measure(candidate)`, and that measure. */
function findMinimum(candidates, measure) {
  let [best, minimum] = [null, Infinity];
  for (const candidate of candidates) {
    const value = measure(candidate);
    if (value < minimum) [best, minimum] = [candidate, value];
  }
  return [best, minimum];
}

function pickCell(map, { x, y }) {
  const [left, top, width, height] = map.bounds;
  const getIndex = (fraction, count) => clampValue(Math.floor(fraction * count), 0, count - 1);
  return map.getItem(getIndex((y - top) / height, map.rowCount), getIndex((x - left) / width, map.columnCount));
}

/** Return the node or edge that the pointer `event` indicates, or null. */
function pickItem(event) {
  const [point, scale] = [getLocalPoint(svg, event), getViewScale()];
  const { maxDistance, nodeMargin } = event.pointerType === "touch" ? TOUCH_TOLERANCE : MOUSE_TOLERANCE;
  const [map, mapDistance] = findMinimum(heatMaps, (map) => scale * measureOutlineDistance(map, point));
  if (map) return mapDistance <= maxDistance ? pickCell(map, point) ?? null : null;

  const [node, nodeDistance] = findMinimum(drawnNodes, (node) => scale * measureOutlineDistance(node, point));
  if (nodeDistance <= 0.5) return node;
  const element = document.elementFromPoint(event.clientX, event.clientY);
  const labelledItem = element?.matches("text, rect") ? itemByElement.get(element.parentNode) : null;
  if (labelledItem && isEdge(labelledItem)) return labelledItem;
  const visibleLines = listEdgeLines().filter(({ edge }) => !edge.isBelowThreshold);
  const [line, lineDistance] = findMinimum(visibleLines, ({ vertices }) => scale * measureLineDistance(vertices, point));
  if (labelledItem && lineDistance > CAPTION_DISTANCE) return labelledItem;
  if (Math.min(nodeDistance, lineDistance) > maxDistance) return null;
  return nodeDistance - nodeMargin < lineDistance ? node : line.edge;
}
