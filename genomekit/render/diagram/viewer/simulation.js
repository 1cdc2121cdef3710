// The inputs and the state of the running network. Emits "valueschange" on the diagram.

const { run } = pageData;
const inputIndexById = new Map(run?.inputIds?.map((id, index) => [id, index]));
const showValuesOption = getElement("show-values");

/** `state` is the result of call number `callCount`, from `stateBeforeCall` with `inputs`. */
const simulation = { inputs: [], stateBeforeCall: null, state: null, callCount: 0 };

/** Repeat the current call, so that a change of the inputs does not advance the state. */
function evaluateCall() {
  simulation.state = callNetwork(simulation.stateBeforeCall, simulation.inputs);
}

function advanceCall() {
  simulation.stateBeforeCall = simulation.state;
  simulation.callCount += 1;
  evaluateCall();
}

function resetState() {
  Object.assign(simulation, { state: createNetworkState(), callCount: 0 });
  advanceCall();
}

function startSimulation() {
  for (const [index, row] of run.initialRows.entries()) {
    simulation.inputs = row.map(Number);
    (index ? advanceCall : resetState)();
  }
  showValuesOption.checked = run.startsWithValues;
}

function publishValues() {
  diagram.dispatchEvent(new Event("valueschange"));
}

/** Apply `update` to the simulation, and show its values. */
function updateSimulation(update) {
  update();
  showValuesOption.checked = true;
  publishValues();
}

/** Return a node's value, or the term that an edge carries. Null if the network computes none. */
function getItemValue({ term, valueIndex }) {
  const { values, previousValues } = simulation.state;
  if (!term) return values[valueIndex] ?? null;
  const [weight, isDelayed, sourceIndex, gateIndex] = term;
  const sourceValue = isDelayed ? previousValues?.[sourceIndex] ?? 0 : values[sourceIndex];
  return weight * sourceValue * (gateIndex === null ? 1 : values[gateIndex]);
}

/** Return the term of `edge` in the units of the diagram, without the part that its bias includes. */
function getDrawnTerm(edge) {
  const { term: [weight], sourceCentre = 0, targetUnit = 1 } = edge;
  return (getItemValue(edge) - weight * sourceCentre) / targetUnit;
}

function getShownValue(item) {
  return showValuesOption.checked ? getItemValue(item) : null;
}

function getValueName(item) {
  return isEdge(item) ? "term" : "value";
}

/** Return the index of `item` among the inputs of the running network, or null. */
function findInputIndex(item) {
  if (!run || item.role !== "input") return null;
  return run.inputIds ? inputIndexById.get(item.id) : item.id;
}

showValuesOption.addEventListener("change", publishValues);
