// The data of the page, and helpers for elements, numbers and colours.

const pageData = JSON.parse(document.getElementById("page-data").textContent);
const { theme } = pageData;

function getElement(id) {
  return document.getElementById(id);
}

/** Return a new element. Strings among `children` become text, never markup. */
function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function createSvgElement(tag, attributes = {}) {
  return setAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
}

/** Set the text of `element`. Keeping its text node, and an unchanged text, saves layout time. */
function setText(element, text) {
  const node = element.firstChild ?? element.appendChild(new Text());
  if (node.data !== text) node.data = text;
}

/** Return the position of a pointer event in the user units of the SVG `element`. */
function getLocalPoint(element, { clientX, clientY }) {
  return new DOMPoint(clientX, clientY).matrixTransform(element.getScreenCTM().inverse());
}

function clampValue(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** Format `value` to `digitCount` significant digits, with a Unicode minus sign. */
function formatNumber(value, digitCount = 3) {
  const rounded = Number(value.toPrecision(digitCount));
  const magnitude = Math.abs(rounded);
  const isExtreme = magnitude >= 1e6 || (magnitude > 0 && magnitude < 1e-4);
  return (isExtreme ? rounded.toExponential() : String(rounded)).replaceAll("-", "−");
}

const PALETTE_RADIUS = 32;

/** The RGB colours of the ratios from -1 to 1, as `Theme.get_value_colour` mixes them. */
const VALUE_PALETTE = Array.from({ length: 2 * PALETTE_RADIUS + 1 }, (_, index) => {
  const ratio = index / PALETTE_RADIUS - 1;
  const end = parseRgb(ratio < 0 ? theme.negative : theme.positive);
  return parseRgb(theme.panel).map((start, i) => Math.round(start + (end[i] - start) * Math.abs(ratio)));
});
const NAN_RGB = parseRgb(theme.faint);

function parseRgb(colour) {
  return [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16));
}

function getValueRgb(ratio) {
  return VALUE_PALETTE[Math.round((clampValue(ratio, -1, 1) + 1) * PALETTE_RADIUS)] ?? NAN_RGB;
}

function getValueColour(ratio) {
  return `rgb(${getValueRgb(ratio).join(" ")})`;
}
