// Finds nodes by id, name or function, and steps through the matches.

const searchInput = getElement("search");
const matchCount = getElement("match-count");
const matchMarker = createMarker("match");
let matches = [];
let matchIndex = null;

/** Return the matches of the first rule that has any. A number never matches a part of another. */
function findMatches(query) {
  const getName = (node) => node.lines[0].toLowerCase();
  const listTerms = (node) => [getName(node), ...node.functions.map((name) => name.toLowerCase())];
  const number = /^#?(-?\d+)$/.exec(query.replace("−", "-"))?.[1];
  if (number !== undefined) {
    const idMatches = nodes.filter((node) => node.id === Number(number) && node.role !== "collapsed");
    const namedMatches = nodes.filter((node) => getName(node) === query && !idMatches.includes(node));
    const containsNumber = (node) => node.role !== "collapsed" && getName(node).match(/-?\d+/g)?.includes(number);
    return idMatches.length || namedMatches.length || query[0] === "#" ? [...idMatches, ...namedMatches] : nodes.filter(containsNumber);
  }
  const rules = [
    (node) => listTerms(node).includes(query),
    (node) => listTerms(node).some((term) => term.includes(query)),
    (node) => node.lines.some((line) => line.toLowerCase().includes(query)),
  ];
  return rules.map((rule) => nodes.filter(rule)).find((ruleMatches) => ruleMatches.length) ?? [];
}

function searchNodes() {
  const query = searchInput.value.trim().toLowerCase();
  [matches, matchIndex] = [query ? findMatches(query) : [], null];
  const matchSet = new Set(matches);
  selectItem(null);
  for (const node of nodes) toggleClass("matched", node, matchSet.has(node));
  outlineItems(matchMarker, matches);
  if (matches.length) dimItems((item) => isEdge(item) || matchSet.has(item));
  matchCount.value = query ? `${matches.length} found` : "";
}

/** Select the next match if `direction` is 1, or the previous one if it is -1. */
function selectMatch(direction) {
  if (!matches.length) return;
  matchIndex = ((matchIndex ?? Math.min(-direction, 0)) + direction + matches.length) % matches.length;
  matchCount.value = `${matchIndex + 1} of ${matches.length}`;
  outlineItems(matchMarker, []);
  selectItem(matches[matchIndex]);
  zoomToBounds(matches[matchIndex].bounds);
}

searchInput.addEventListener("input", searchNodes);
searchInput.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.isComposing) selectMatch(event.shiftKey ? -1 : 1);
});
