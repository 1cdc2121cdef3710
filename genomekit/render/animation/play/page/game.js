// An episode that the network or the visitor controls. Positions are in metres, with y upwards.

const { task, geometry, controls } = pageData;
const hasNetwork = pageData.outputIndex !== null;

/** Return the position of the cart, and of the end of each rod. */
function computeJoints(state) {
  const joints = [{ x: state[0], y: 0 }];
  for (const [index, length] of geometry.rod_lengths.entries()) {
    const [angle, { x, y }] = [state[geometry.angle_indices[index]], joints.at(-1)];
    joints.push({ x: x + length * Math.sin(angle), y: y + length * Math.cos(angle) });
  }
  return joints;
}

class PageGame {
  isManual = !hasNetwork;
  /** In m/s. Chained rods recover only from weaker pushes. */
  pushImpulse = controls.push_impulse / geometry.rod_lengths.length;
  /** The directions, -1 and 1, of the keys and buttons that are held. */
  heldDirections = new Set();

  constructor() {
    this.restartEpisode();
  }

  get tip() {
    return computeJoints(this.state).at(-1);
  }

  restartEpisode() {
    Object.assign(this, { state: task.initialState, stepCount: 0, score: 0, isDone: false, keySpeed: 0 });
    this.networkState = hasNetwork ? createNetworkState() : null;
    this.previousState = this.state;
    /** What the cart follows under manual control, or what drags the tip. */
    this.pointer = null;
    this.lastPush = null;
    this.recentTips = [];
    this.pushTip(task.pulses[0]);
  }

  toggleControl() {
    this.isManual = !hasNetwork || !this.isManual;
    this.pointer = null;
  }

  /** Apply a horizontal `impulse`, in m/s, unless it is 0 or undefined. */
  pushTip(impulse) {
    if (!impulse || this.isDone) return;
    this.state = applyImpulse(this.state, impulse);
    this.lastPush = { impulse, tip: this.tip, stepCount: this.stepCount };
  }

  /** Steer towards `direction`, or push the tip if the network has control. */
  pressDirection(direction) {
    if (!this.isManual && !this.heldDirections.has(direction)) this.pushTip(direction * this.pushImpulse);
    this.heldDirections.add(direction);
    this.pointer = null;
  }

  advanceStep() {
    this.previousState = this.state;
    if (this.isDone) return;
    if (this.pointer && !this.isManual) {
      const [pull, limit] = [controls.drag_stiffness * (this.pointer.x - this.tip.x), controls.max_drag_acceleration];
      this.state = applyImpulse(this.state, clampValue(pull, -limit, limit) * task.stepSeconds);
    }
    const inputs = observeState(this.state);
    // The network also runs under manual control, so that its state stays current.
    if (hasNetwork) this.networkState = callNetwork(this.networkState, inputs);
    const action = this.isManual ? this.computeManualAction() : this.networkState.values[pageData.outputIndex];
    this.isDone = !Number.isFinite(action);
    if (this.isDone) return;
    const [state, reward, isTerminal] = advanceState(this.state, [action], inputs);
    this.state = state;
    this.score += reward;
    this.stepCount += 1;
    this.isDone = Boolean(isTerminal) || this.stepCount >= task.maxStepCount;
    this.pushTip(task.pulses[this.stepCount]);
    this.recentTips = [...this.recentTips, this.tip].slice(-Math.round(pageData.trailSeconds / task.stepSeconds));
  }

  computeManualAction() {
    const targetSpeed = (this.heldDirections.has(1) - this.heldDirections.has(-1)) * controls.key_speed;
    this.keySpeed += (targetSpeed - this.keySpeed) * controls.key_smoothing;
    if (!this.pointer) return this.keySpeed;
    return ((this.pointer.x - this.state[0]) * controls.pointer_gain) / geometry.max_speed;
  }
}

const game = new PageGame();
