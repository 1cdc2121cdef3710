// Draws the cart, the rods, the trail and the pushes over a backdrop, in the style of the window.

const TRAIL_LAYER_COUNT = 7;

class SvgScene {
  /** `transform` has the origin's `x` and `y`, the `scale` in units per metre, and the `partScale`. */
  constructor(svg, { x, y, scale, partScale }) {
    this.svg = svg;
    // Within `root`, the origin is the centre of the rail, and a unit is that of the parts.
    this.root = svg.appendChild(createSvgElement("g", {
      transform: `translate(${x} ${y}) scale(${partScale})`, "stroke-linecap": "round",
    }));
    this.unitsPerMetre = scale / partScale;
    const addPart = (tag, attributes, parent = this.root) => parent.appendChild(createSvgElement(tag, attributes));
    this.trailLayers = Array.from({ length: TRAIL_LAYER_COUNT }, (_, layer) =>
      addPart("polyline", { stroke: theme.negative, "stroke-width": 1.2 + 1.1 * layer, "stroke-opacity": 0.19 }));
    this.dragLine = addPart("polyline", { stroke: theme.gate, "stroke-width": 2 });
    this.cart = addPart("g", { class: "cart" });
    addPart("rect", { x: -27, y: -10, width: 54, height: 20, rx: 5, fill: theme.positive }, this.cart);
    for (const cx of [-16, 16]) addPart("circle", { cx, cy: 11, r: 7, fill: theme.muted }, this.cart);
    this.rods = addPart("polyline", { stroke: theme.foreground, "stroke-width": 4 });
    this.joints = geometry.rod_lengths.map((_, index) =>
      addPart("circle", { r: index ? 6.5 : 3.8, fill: theme.panel, stroke: theme.foreground, "stroke-width": index ? 6 : 3.3 }));
    this.tip = addPart("circle", { class: "tip", r: 12, "stroke-width": 14, "stroke-opacity": 0.16 });
    this.arrow = addPart("path", { d: "M-17 0l-15 10v-6.5h-38v-7h38v-6.5z", fill: theme.gate });
  }

  /** Return the position of a pointer `event`, in metres. */
  convertToMetres(event) {
    const { x, y } = getLocalPoint(this.root, event);
    return { x: x / this.unitsPerMetre, y: -y / this.unitsPerMetre };
  }

  formatPoints(...points) {
    return points.map(({ x, y }) => `${x * this.unitsPerMetre} ${-y * this.unitsPerMetre}`).join(" ");
  }

  /** Draw `state`, which lies between the last two states of the game. */
  paintState(state) {
    const joints = computeJoints(state);
    const tip = joints.at(-1);
    const translateTo = (point) => `translate(${this.formatPoints(point)})`;
    const colour = tip.y > geometry.goal_height ? theme.accent : theme.negative;
    this.cart.setAttribute("transform", translateTo(joints[0]));
    this.rods.setAttribute("points", this.formatPoints(...joints));
    this.joints.forEach((joint, index) => joint.setAttribute("transform", translateTo(joints[index])));
    setAttributes(this.tip, { transform: translateTo(tip), fill: colour, stroke: colour });
    const trail = [...game.recentTips.slice(0, -1), tip];
    for (const [layer, line] of this.trailLayers.entries()) {
      line.setAttribute("points", this.formatPoints(...trail.slice((trail.length * layer) / TRAIL_LAYER_COUNT)));
    }
    this.dragLine.setAttribute("points", game.pointer && !game.isManual ? this.formatPoints(tip, game.pointer) : "");
    const push = game.isDone ? null : game.lastPush;
    const age = push ? (game.stepCount - push.stepCount) * task.stepSeconds : Infinity;
    this.arrow.setAttribute("opacity", clampValue(2.5 * (1 - age / pageData.arrowSeconds), 0, 1));
    if (push) this.arrow.setAttribute("transform", `${translateTo(push.tip)} scale(${Math.sign(push.impulse)} 1)`);
  }
}

const sceneArea = getElement("scenes");
const scenes = pageData.scenes.map((transform, index) => new SvgScene(sceneArea.children[index], transform));

/** Return the scene that the style sheet shows at this size of the window. */
function getVisibleScene() {
  return scenes.find(({ svg }) => getComputedStyle(svg).display !== "none");
}
