// Lights each node of the network panel, and the connections that leave it, by the node's value.

const litShapes = [...document.querySelectorAll("#network [data-index]")].map((group) => ({
  shape: group.firstElementChild,
  valueIndex: Number(group.dataset.index),
}));

function paintNetwork(values) {
  for (const { shape, valueIndex } of litShapes) {
    const value = values?.[valueIndex] || 0;
    const brightness = Math.sqrt(Math.min(Math.abs(value), 1));
    if (shape.tagName === "path") shape.setAttribute("stroke-opacity", brightness.toFixed(1));
    else shape.setAttribute("fill", getValueColour(Math.sign(value) * brightness));
  }
}
