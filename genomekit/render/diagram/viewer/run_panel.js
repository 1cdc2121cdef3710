// The panel with the inputs and outputs of the running network.

const inputRowField = getElement("input-row");
const inputRowError = getElement("input-row-error");
/** The function that refreshes each row of the panels, by its element. */
const rowUpdaters = new Map();

function setInputs(inputs) {
  updateSimulation(() => {
    simulation.inputs = inputs;
    evaluateCall();
  });
}

function createPanelRow(name, controls, updateRow) {
  const row = createElement("div", { className: "row" }, createElement("span", { title: name }, name), ...controls);
  rowUpdaters.set(row, updateRow);
  updateRow();
  return row;
}

/** Return a slider and a field for the input at `index`. The field takes any number. */
function createInputRow(index) {
  const [name, [min, max]] = [run.inputNames[index], run.inputRanges[index]];
  const slider = createElement("input", { type: "range", min, max, step: "any", ariaLabel: name });
  const field = createElement("input", { type: "number", step: "any", required: true, ariaLabel: `${name}, exact` });
  const setInput = (value) => Number.isFinite(value) && setInputs(simulation.inputs.with(index, value));
  // A slider's value is rounded to between a thousandth and a hundredth of its range.
  const decimalCount = clampValue(2 - Math.floor(Math.log10(max - min)), 0, 100);
  slider.addEventListener("input", () => setInput(Number(slider.valueAsNumber.toFixed(decimalCount))));
  field.addEventListener("input", () => setInput(field.valueAsNumber));
  field.addEventListener("blur", () => (field.value = simulation.inputs[index]));
  let shownValue;
  return createPanelRow(name, [slider, field], () => {
    const value = simulation.inputs[index];
    if (value === shownValue) return;
    shownValue = value;
    // A field that has the value keeps its spelling, such as "1." while "1.5" is being typed.
    for (const control of [slider, field]) if (control.valueAsNumber !== value) control.value = value;
  });
}

function createOutputRow(index, getScale) {
  const [bar, output] = [createElement("div", { className: "output-bar" }), createElement("output")];
  output.ariaLive = "off";
  return createPanelRow(run.outputNames[index], [createElement("div", {}, bar), output], () => {
    const value = simulation.state.values[run.outputValueIndexes[index]];
    setText(output, formatNumber(value, 4));
    output.title = value;
    bar.style.transform = `scaleX(${clampValue(value / getScale(), -1, 1) || 0})`;
    bar.style.background = value < 0 ? theme.negative : theme.positive;
  });
}

function parseInputRow() {
  const fields = inputRowField.value.replaceAll("−", "-").split(/[\s,;[\]()]+/).filter(Boolean);
  const [invalidField, expectedCount] = [fields.find((text) => !Number.isFinite(Number(text))), run.inputNames.length];
  if (invalidField) inputRowError.textContent = `Expected a number, got "${invalidField}".`;
  else if (fields.length !== expectedCount) inputRowError.textContent = `Expected ${expectedCount} numbers, got ${fields.length}.`;
  else setInputs(fields.map(Number));
}

function updateRunPanel() {
  for (const [row, updateRow] of rowUpdaters) {
    if (row.isConnected) updateRow();
    else rowUpdaters.delete(row);
  }
  if (inputRowField !== document.activeElement) inputRowField.value = simulation.inputs.join(", ");
  setText(inputRowError, "");
  setText(getElement("call-count"), `call ${simulation.callCount}`);
}

function buildRunPanel() {
  const getScale = () => findMaxMagnitude(run.outputValueIndexes.map((index) => simulation.state.values[index]), 1);
  getElement("inputs").append(createBatchedList(run.inputNames.length, createInputRow));
  getElement("outputs").append(createBatchedList(run.outputNames.length, (index) => createOutputRow(index, getScale)));
  getElement("state-controls").hidden = !run.isRecurrent;
  getElement("step").addEventListener("click", () => updateSimulation(advanceCall));
  getElement("reset-state").addEventListener("click", () => updateSimulation(resetState));
  inputRowField.addEventListener("input", parseInputRow);
}

function showRunErrors() {
  getElement("values-option").hidden = true;
  getElement("run-controls").replaceChildren(...pageData.runErrors.map((text) => createElement("p", {}, text)));
}
