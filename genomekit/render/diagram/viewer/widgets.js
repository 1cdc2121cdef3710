// Controls that the side panels share.

const LIST_BATCH_SIZE = 100;

/** Return a list of `createRow(index)` for `count` indexes. A button appends each further batch. */
function createBatchedList(count, createRow) {
  const moreButton = createElement("button", { type: "button" });
  const list = createElement("div", {}, moreButton);
  let rowCount = 0;
  function appendBatch() {
    const length = Math.min(LIST_BATCH_SIZE, count - rowCount);
    const rows = Array.from({ length }, () => createRow(rowCount++));
    moreButton.before(...rows);
    moreButton.textContent = `Show more (${count - rowCount} remaining)`;
    moreButton.hidden = rowCount === count;
    return rows;
  }
  moreButton.addEventListener("click", () => {
    const [row] = appendBatch();
    (row.querySelector("input") ?? row).focus();
  });
  appendBatch();
  return list;
}

/** Return a line with `name`, the exact number `text`, a `suffix`, and a button that copies it. */
function createNumberLine(name, text, suffix = "") {
  const code = createElement("code", {}, text);
  const button = createElement("button", { type: "button", ariaLabel: `Copy the ${name}` }, "Copy");
  button.addEventListener("click", async () => {
    // A page on plain HTTP has no clipboard. The selection can still be copied there.
    getSelection().selectAllChildren(code);
    await navigator.clipboard?.writeText(code.textContent);
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  const label = createElement("span", {}, `${name} `, code, suffix);
  return createElement("div", { className: "number" }, label, button);
}

function toggleClass(name, item, isPresent) {
  for (const element of item.elements) element.classList.toggle(name, isPresent);
}

/** Return an outline that `outlineItems` positions, on top of the diagram. */
function createMarker(className) {
  return svg.appendChild(createSvgElement("path", { class: `marker ${className}` }));
}

/** Make `marker` outline each of `items` that has bounds. */
function outlineItems(marker, items) {
  const outlines = items.filter((item) => item?.bounds).map(({ bounds, isRound }) => {
    const [x, y, width, height] = bounds;
    if (!isRound) return `M${x} ${y}h${width}v${height}h${-width}z`;
    const radius = width / 2 + 2.5;
    const arc = `a${radius} ${radius} 0 1 0`;
    return `M${x - 2.5} ${y + height / 2}${arc} ${2 * radius} 0${arc} ${-2 * radius} 0`;
  });
  marker.setAttribute("d", outlines.join(""));
}
