// Hides weak connections. The slider selects a percentile, to suit any distribution of weights.

const thresholdSlider = getElement("threshold");
const lineEdges = edges.filter((edge) => edge.elements.length);
const sortedMagnitudes = Float64Array.from(lineEdges, (edge) => edge.magnitude).sort();

function applyThreshold() {
  const index = Math.round((thresholdSlider.value / 100) * (lineEdges.length - 1));
  // The threshold is rounded down to the digits that are shown, so that it is exactly that number.
  const [mantissa, exponent] = (index > 0 ? sortedMagnitudes[index] : 0).toExponential().split("e");
  const threshold = Number(`${mantissa.slice(0, 4)}e${exponent}`);
  for (const edge of lineEdges) {
    edge.isBelowThreshold = edge.magnitude < threshold;
    toggleClass("below-threshold", edge, edge.isBelowThreshold);
  }
  const visibleCount = lineEdges.filter((edge) => !edge.isBelowThreshold).length;
  const thresholdText = `${pageData.magnitudeName} ≥ ${formatNumber(threshold)}`;
  getElement("threshold-value").value = thresholdSlider.ariaValueText = thresholdText;
  getElement("visible-count").value = `${visibleCount} of ${lineEdges.length}`;
}

getElement("threshold-group").hidden = !lineEdges.length;
thresholdSlider.addEventListener("input", applyThreshold);
