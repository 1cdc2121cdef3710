// Advances the game in real time, and draws it in each frame.

/** After a stall, the game resumes instead of simulating every missed step. */
const MAX_FRAME_SECONDS = 0.25;

let previousTime = null;
let pendingSeconds = 0;

function getHint() {
  if (game.isDone) return "The episode is over: click or tap to restart.";
  if (isPaused) return "Paused: click or tap to resume.";
  if (game.isManual) return "You drive: the cart follows the mouse, a finger or the arrows.";
  return "The network drives: click or tap to push the tip, or drag it.";
}

function paintGame() {
  // A display's frames do not coincide with the steps, so the state is interpolated.
  const fraction = isPaused ? 1 : pendingSeconds / task.stepSeconds;
  getVisibleScene().paintState(game.previousState.map((start, i) => start + fraction * (game.state[i] - start)));
  paintNetwork(game.networkState?.values);
  setText(getElement("time"), `${(game.stepCount * task.stepSeconds).toFixed(1)} s`);
  setText(getElement("score"), game.score.toFixed(game.isDone || isPaused ? 2 : 1));
  setText(getElement("impulse-value"), `${game.pushImpulse.toFixed(1)} m/s`);
  setText(getElement("hint"), getHint());
  setText(getElement("toggle-control"), game.isManual ? "Hand back" : "Take over");
  setText(getElement("pause"), isPaused ? "Resume" : "Pause");
}

function runFrame(time) {
  if (!isPaused) pendingSeconds += Math.min((time - (previousTime ?? time)) / 1000, MAX_FRAME_SECONDS);
  previousTime = time;
  for (; pendingSeconds >= task.stepSeconds; pendingSeconds -= task.stepSeconds) game.advanceStep();
  paintGame();
  requestAnimationFrame(runFrame);
}

document.body.classList.toggle("without-network", !hasNetwork);
paintGame();
requestAnimationFrame(runFrame);
