// Starts the viewer.

function resetView() {
  setViewBox(initialViewBox);
  searchInput.value = "";
  thresholdSlider.value = 0;
  applyThreshold();
  searchNodes();
}

function startNetwork() {
  startSimulation();
  buildRunPanel();
  for (const listener of [createValuePainter(), updateRunPanel, updateDetailsValue]) {
    diagram.addEventListener("valueschange", listener);
  }
  for (const listener of [alignValueMaps, hideIllegibleValues]) diagram.addEventListener("viewchange", listener);
  publishValues();
}

getElement("reset").addEventListener("click", resetView);
addEventListener("keydown", (event) => event.key === "Escape" && resetView());
if (run) startNetwork();
else showRunErrors();
resetView();
