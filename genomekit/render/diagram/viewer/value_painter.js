// Draws the values of the current call over the diagram, or restores its weights.

const EDGE_LEVEL_COUNT = 12;
/** With more lines than this, they are thin and solid: wide or dashed ones rasterize slowly. */
const MAX_SPARSE_EDGE_COUNT = 300;
/** In a larger grid, only the cells with a connection show their values. */
const MAX_PAINTED_CELL_COUNT = 10000;
const MAX_SORTED_VALUE_COUNT = 4000;
const MIN_LABELLED_NODE_SIZE = 16;
/** The font size of a node's value, as a fraction of its width, and the pixels at which it shows. */
const [VALUE_FONT_FRACTION, MIN_VALUE_PIXELS] = [0.33, 6];

const valueMaps = getElement("value-maps");
const appliedStyles = new Map();

/** Return the largest finite magnitude among `values`, and at least `minimum`. */
function findMaxMagnitude(values, minimum) {
  return values.reduce((max, value) => (Number.isFinite(value) ? Math.max(max, Math.abs(value)) : max), minimum);
}

/** Return a round number above most of `values`, so that it seldom changes with the inputs. */
function computeRoundScale(values, quantile) {
  const stride = Math.ceil(values.length / MAX_SORTED_VALUE_COUNT) | 1; // Odd, to sample most columns.
  const magnitudes = [];
  for (let i = 0; i < values.length; i += stride) {
    if (values[i] && Number.isFinite(values[i])) magnitudes.push(Math.abs(values[i]));
  }
  const magnitude = Float64Array.from(magnitudes).sort()[Math.ceil(quantile * (magnitudes.length - 1))] ?? 1;
  const power = 10 ** Math.floor(Math.log10(magnitude));
  return power * ([1, 2, 5].find((multiple) => multiple * power >= magnitude) ?? 10);
}

/** Set the inline style of `element`, or remove it if `style` is null. */
function setStyle(element, style) {
  if (appliedStyles.get(element) === style) return;
  appliedStyles.set(element, style);
  if (style === null) element.removeAttribute("style");
  else element.setAttribute("style", style);
}

/** Format `value` in at most five characters, to fit inside a node. `keepsSmall` never rounds to 0. */
function formatShortNumber(value, keepsSmall = false) {
  const magnitude = Math.abs(value);
  if (!Number.isFinite(value)) return formatNumber(value).replace("Infinity", "∞");
  const isSmall = keepsSmall && magnitude > 0 && magnitude < 0.0095;
  if (isSmall || magnitude >= 9999.5) return value.toExponential(0).replace("+", "").replace(/-/g, "−");
  return formatNumber(Number(value.toFixed(magnitude < 10 ? 2 : magnitude < 100 ? 1 : 0)), 4);
}

/** Return the input at `index` relative to its centre, as a fraction of its range. */
function normalizeInput(index) {
  const centre = run.inputCentres?.[index] ?? 0;
  const offsets = run.inputRanges[index].map((bound) => bound - centre);
  return (simulation.inputs[index] - centre) / findMaxMagnitude(offsets, 0);
}

/** Return the function that paints `node` with its value, given the scale of computed nodes. */
function createNodePainter(node) {
  const [group] = node.elements;
  const [x, y, width, height] = node.bounds;
  const inputIndex = findInputIndex(node);
  // A cell without a connection has no element of its own.
  const body = group?.firstElementChild ?? createSvgElement("rect", {
    x: x + 0.06 * width, y: y + 0.06 * height, width: 0.88 * width, height: 0.88 * height, rx: 0.16 * width,
  });
  if (!group) {
    svg.insertBefore(body, hoverMarker);
    node.elements.push(body);
    itemByElement.set(body, node);
  }
  let label;
  if (group && !node.isCell && width >= MIN_LABELLED_NODE_SIZE) {
    if (node.role !== "input") body.nextElementSibling?.classList.add("glyph");
    label = group.appendChild(createSvgElement("text", { class: "node-value", "font-size": VALUE_FONT_FRACTION * width }));
  }
  return (computedScale) => {
    const value = getShownValue(node);
    // An input is scaled by its own range, which may be far from that of the other nodes.
    const ratio = inputIndex === null ? value / computedScale : normalizeInput(inputIndex);
    const strength = 0.75 * Math.sign(ratio) * Math.min(Math.abs(ratio), 1) ** 0.7;
    setStyle(body, value === null ? null : `fill:${getValueColour(strength)}`);
    if (label && value !== null) setText(label, formatShortNumber(value, inputIndex !== null));
  };
}

/** Return the style of a line at each level from -EDGE_LEVEL_COUNT to EDGE_LEVEL_COUNT. */
function listEdgeStyles() {
  const widths = [...svg.querySelectorAll(".weight > path:first-child")].map((path) => Number(path.getAttribute("stroke-width")));
  const isSparse = lineEdges.length <= MAX_SPARSE_EDGE_COUNT;
  const [maxWidth, minOpacity] = isSparse ? [findMaxMagnitude(widths, 2), 0.35] : [1.4, 0.15];
  return Array.from({ length: 2 * EDGE_LEVEL_COUNT + 1 }, (_, index) => {
    const ratio = index / EDGE_LEVEL_COUNT - 1;
    const [width, opacity] = [0.5 + (maxWidth - 0.5) * Math.abs(ratio), minOpacity + (0.95 - minOpacity) * Math.abs(ratio)];
    const colour = ratio < 0 ? theme.negative : ratio > 0 ? theme.positive : theme.muted;
    const dashes = ratio < 0 && isSparse ? `${4.5 + 1.3 * width} ${1.7 + 0.4 * width}` : "none";
    return `color:${colour};stroke-width:${width};stroke-opacity:${opacity};fill-opacity:${opacity};stroke-dasharray:${dashes}`;
  });
}

/** Return the function that paints the line and the label of `edge`, given the scale of terms. */
function createEdgePainter(edge, styles) {
  const [line, ...others] = edge.elements;
  const label = others.map((element) => element.querySelector("text")).find(Boolean);
  const weightText = label?.textContent;
  return (termScale) => {
    const term = showValuesOption.checked ? getDrawnTerm(edge) : null;
    const level = Math.sign(term) * Math.ceil(Math.min(Math.abs(term) / termScale, 1) ** 0.7 * EDGE_LEVEL_COUNT) || 0;
    setStyle(line, term === null ? null : styles[level + EDGE_LEVEL_COUNT]);
    if (!label) return;
    setText(label, term === null ? weightText : formatShortNumber(term));
    setStyle(label.previousElementSibling, term === null ? null : `stroke:${theme.muted};x:-22px;width:44px`);
  };
}

/** Return the function that paints `map` on a canvas behind its SVG group. */
function createHeatMapPainter(map, index) {
  const [left, top, width, height] = map.bounds;
  const columnCount = Math.min(map.columnCount, Math.ceil(1.25 * width));
  const rowCount = Math.min(map.rowCount, Math.ceil(1.25 * height));
  const canvas = valueMaps.appendChild(createElement("canvas", { width: columnCount, height: rowCount }));
  canvas.style.cssText = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
  const group = svg.querySelector(`[data-heat-map="${index}"]`);
  group.classList.add("covered");
  const caption = [...group.querySelectorAll("text")].find((text) => text.textContent.startsWith("scale "));
  const weightCaption = caption?.textContent;
  const [image, cells] = [new ImageData(columnCount, rowCount), new Float64Array(columnCount * rowCount)];
  const [rowRatio, columnRatio] = [rowCount / map.rowCount, columnCount / map.columnCount];
  return () => {
    if (!showValuesOption.checked) return caption && setText(caption, weightCaption);
    cells.fill(NaN);
    map.forEachValue((row, column, value) => {
      const cell = Math.floor(row * rowRatio) * columnCount + Math.floor(column * columnRatio);
      if (!(Math.abs(cells[cell]) >= Math.abs(value))) cells[cell] = value; // Keeps the strongest.
    });
    const scale = computeRoundScale(cells, 0.99);
    const pixels = image.data;
    for (let cell = 0; cell < cells.length; cell++) {
      const rgb = getValueRgb(cells[cell] / scale);
      for (let channel = 0; channel < 3; channel++) pixels[4 * cell + channel] = rgb[channel];
      pixels[4 * cell + 3] = Number.isNaN(cells[cell]) ? 0 : 255;
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
    if (caption) setText(caption, `scale ±${formatNumber(scale)}`);
  };
}

/** Return the function that paints the whole diagram. */
function createValuePainter() {
  const paintsAllCells = drawnNodes.length <= MAX_PAINTED_CELL_COUNT;
  const valuedNodes = drawnNodes.filter((node) => node.valueIndex !== null && (paintsAllCells || node.elements.length));
  const computedNodes = valuedNodes.filter((node) => node.role !== "input");
  const [valuedEdges, edgeStyles] = [lineEdges.filter((edge) => edge.term), listEdgeStyles()];
  const nodePainters = valuedNodes.map(createNodePainter);
  const edgePainters = valuedEdges.map((edge) => createEdgePainter(edge, edgeStyles));
  const heatMapPainters = heatMaps.map(createHeatMapPainter);
  const legend = getElement("value-legend");
  return () => {
    const isShown = showValuesOption.checked;
    const nodeScale = Math.max(1, computeRoundScale(computedNodes.map(getItemValue), 0.9));
    const termScale = computeRoundScale(valuedEdges.map(getDrawnTerm), 0.95);
    svg.classList.toggle("shows-values", isShown);
    valueMaps.hidden = !isShown;
    for (const paintNode of nodePainters) paintNode(nodeScale);
    for (const paintEdge of edgePainters) paintEdge(termScale);
    for (const paintHeatMap of heatMapPainters) paintHeatMap();
    const terms = run.inputCentres ? "terms of standardised inputs" : "terms, weight × source value";
    const encoding = heatMaps.length
      ? `Maps show ${terms}.`
      : `The number in a node is its value. Lines show ${terms}, widest at ±${formatNumber(termScale)}.`;
    setText(legend, isShown
      ? `${encoding} Blue is positive, orange negative.`
      : "Change an input to see the value of every node and connection.");
  };
}

/** Hide the numbers in the nodes of a dense network while they are too small to read. */
function hideIllegibleValues() {
  const width = drawnNodes.find((node) => node.role === "hidden")?.bounds[2];
  const isIllegible = VALUE_FONT_FRACTION * width * getViewScale() < MIN_VALUE_PIXELS;
  svg.classList.toggle("hides-numbers", isIllegible && lineEdges.length > MAX_SPARSE_EDGE_COUNT);
}

function alignValueMaps() {
  const { a, e, f } = svg.getScreenCTM();
  const { left, top } = diagram.getBoundingClientRect();
  valueMaps.style.transform = `translate(${e - left}px, ${f - top}px) scale(${a})`;
}
