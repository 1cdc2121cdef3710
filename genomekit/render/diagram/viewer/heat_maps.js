// The cells of heat maps. A map has `rowCount` by `columnCount` cells, `getItem(row, column)`
// for the node or edge in one, and `forEachValue(visit)` for the values of the current call.

const parameterSuffix = pageData.isDiff ? " change" : "";

/** The neurons of a layered model, by layer. Their edges are created on demand. */
const neuronLayers = (pageData.layers ? [null, ...pageData.layers] : []).map(createNeurons);
for (const [id, neuron] of neuronLayers.flat().entries()) {
  Object.assign(neuron, { id, valueIndex: pageData.run ? id : null });
}

function createNeurons(layer, sizeIndex) {
  const { layers, layerActivations, layerInputNames, layerOutputNames } = pageData;
  const role = !layer ? "input" : sizeIndex < layers.length ? "hidden" : "output";
  const hiddenNames = () => layer.biases.map((_, index) => `unit ${index} of layer ${sizeIndex}`);
  const names = { input: layerInputNames, output: layerOutputNames }[role] ?? hiddenNames();
  const firstId = layer ? layers.slice(0, sizeIndex).reduce((sum, { weights }) => sum + weights[0].length, 0) : 0;
  return names.map((name, index) => {
    const functions = layer ? [layerActivations[sizeIndex - 1]] : [];
    const parameters = layer ? { [`bias${parameterSuffix}`]: String(layer.biases[index]) } : {};
    const parameterLines = Object.entries(parameters).map((entry) => entry.join(" "));
    return {
      role, sizeIndex, index, functions, parameters, elements: [], gatedEdges: [],
      lines: [name, `${role} node ${firstId + index}`, ...functions, ...parameterLines],
      get incomingEdges() {
        return (neuronLayers[sizeIndex - 1] ?? []).map((source) => createWeightEdge(source, this));
      },
      get outgoingEdges() {
        return (neuronLayers[sizeIndex + 1] ?? []).map((target) => createWeightEdge(this, target));
      },
    };
  });
}

function createWeightEdge(source, target) {
  const weight = pageData.layers[source.sizeIndex].weights[target.index][source.index];
  const name = `weight${parameterSuffix}`;
  const map = heatMaps.find(({ kind, sizeIndex }) => kind === "matrix" && sizeIndex === target.sizeIndex);
  // A map may show standardised weights, or another measure of each connection.
  const drawnValue = map?.drawnValues?.[target.index - map.firstNeuron]?.[source.index] ?? weight;
  const drawnLines = drawnValue === weight ? [] : [`${pageData.measureLabel ?? "drawn as"} ${formatNumber(drawnValue, 6)}`];
  return {
    source, target, elements: [], magnitude: Math.abs(drawnValue),
    lines: [`${source.lines[0]} → ${target.lines[0]}`, `${name} ${weight}`, ...drawnLines],
    parameters: { [name]: String(weight) },
    term: pageData.run ? [weight, false, source.id, null] : null,
    get bounds() {
      const cell = map?.findCell(source, target);
      return cell && getCellBounds(map, ...cell);
    },
  };
}

function getCellBounds({ bounds, rowCount, columnCount }, row, column, rowSpan = 1, columnSpan = 1) {
  const [width, height] = [bounds[2] / columnCount, bounds[3] / rowCount];
  return [bounds[0] + column * width, bounds[1] + row * height, columnSpan * width, rowSpan * height];
}

function listDrawnNeurons({ sizeIndex, firstNeuron, neuronCount }) {
  return neuronLayers[sizeIndex].slice(firstNeuron, firstNeuron + neuronCount);
}

function createBar(record) {
  const neurons = listDrawnNeurons(record);
  const bar = {
    ...record, rowCount: neurons.length, columnCount: 1,
    getItem: (row) => neurons[row],
    forEachValue: (visit) => neurons.forEach((neuron, row) => visit(row, 0, getItemValue(neuron))),
  };
  for (const [row, neuron] of neurons.entries()) {
    // A layer at the end of one row of the diagram is repeated at the start of the next.
    if (!neuron.bounds) nodes.push(Object.assign(neuron, { bounds: getCellBounds(bar, row, 0) }));
  }
  return bar;
}

function createMatrix(record) {
  const { sizeIndex, tiles } = record;
  const [sources, targets] = [neuronLayers[sizeIndex - 1], listDrawnNeurons(record)];
  const { weights } = pageData.layers[sizeIndex - 1];
  const [rowCount, columnCount] = tiles ? [tiles.length, tiles[0].length] : [sources.length, targets.length];
  const getWeightIndex = (row, column) => (tiles ? tiles[row][column] : row * columnCount + column);
  const getSource = (index) => sources[Math.floor(index / targets.length)];
  const getTarget = (index) => targets[index % targets.length];
  let cellByWeightIndex;
  return {
    ...record, rowCount, columnCount,
    getItem(row, column) {
      const index = getWeightIndex(row, column);
      return index < 0 ? null : createWeightEdge(getSource(index), getTarget(index));
    },
    findCell(source, target) {
      const column = target.index - record.firstNeuron;
      if (!targets[column]) return null;
      if (!tiles) return [source.index, column];
      cellByWeightIndex ??= new Map(tiles.flatMap((indexes, row) => indexes.map((index, i) => [index, [row, i]])));
      return cellByWeightIndex.get(source.index * targets.length + column);
    },
    forEachValue(visit) {
      const { values } = simulation.state;
      const centres = sizeIndex === 1 ? run.inputCentres : null;
      for (let row = 0; row < rowCount; row++) {
        for (let column = 0; column < columnCount; column++) {
          const index = getWeightIndex(row, column);
          if (index < 0) continue;
          const source = getSource(index);
          const value = values[source.id] - (centres?.[source.index] ?? 0);
          visit(row, column, weights[getTarget(index).index][source.index] * value);
        }
      }
    },
  };
}

function createAdjacencyMatrix(record) {
  const [rowCount, columnCount] = record.shape;
  const cells = record.regions.flatMap(([index, top, bottom, left, right]) => {
    const edge = edges[index];
    edge.bounds = getCellBounds({ ...record, rowCount, columnCount }, top, left, bottom - top, right - left);
    const width = right - left;
    const length = (bottom - top) * width;
    return Array.from({ length }, (_, i) => ({ edge, row: top + Math.floor(i / width), column: left + (i % width) }));
  });
  return {
    ...record, rowCount, columnCount,
    getItem: (row, column) => cells.findLast((cell) => cell.row === row && cell.column === column)?.edge,
    forEachValue(visit) {
      for (const { edge, row, column } of cells) visit(row, column, getItemValue(edge) ?? 0);
    },
  };
}

/** A map whose numbers are not in the page. It is one item, with the `lines` of its summary. */
function createSummaryMap(record) {
  const lists = { elements: [], functions: [], incomingEdges: [], outgoingEdges: [], gatedEdges: [] };
  const item = record.lines.length ? { ...record, ...lists, parameters: {} } : null;
  if (item) nodes.push(item);
  return { ...record, rowCount: 1, columnCount: 1, getItem: () => item };
}

const HEAT_MAP_FACTORIES = {
  bar: createBar, matrix: createMatrix, adjacency: createAdjacencyMatrix, summary: createSummaryMap,
};
const heatMaps = pageData.heatMaps.map((record) => HEAT_MAP_FACTORIES[record.kind](record));
