// Applies the mouse, touches, keys and buttons to the game.

const KEY_DIRECTIONS = { arrowleft: -1, a: -1, arrowright: 1, d: 1 };
const MIN_DRAG_PIXELS = 8;
const MIN_TOUCH_GRAB_PIXELS = 32;

let isPaused = false;
/** The press on the tip that a movement turns into a drag, and a release into a push. */
let tipPress = null;

function pushTipAwayFrom(position) {
  game.pushTip((game.tip.x < position.x ? -1 : 1) * game.pushImpulse);
}

function restartGame() {
  game.restartEpisode();
  isPaused = false;
}

sceneArea.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  const scene = getVisibleScene();
  const position = scene.convertToMetres(event);
  const metresPerPixel = 1 / (scene.unitsPerMetre * scene.root.getScreenCTM().a);
  const grabRadius = Math.max(controls.grab_radius, event.pointerType === "touch" ? MIN_TOUCH_GRAB_PIXELS * metresPerPixel : 0);
  sceneArea.setPointerCapture(event.pointerId);
  if (game.isDone) restartGame();
  else if (isPaused) isPaused = false;
  else if (game.isManual) game.pointer = position;
  else if (Math.hypot(position.x - game.tip.x, position.y - game.tip.y) < grabRadius) tipPress = event;
  else pushTipAwayFrom(position);
});

sceneArea.addEventListener("pointermove", (event) => {
  const distance = tipPress ? Math.hypot(event.clientX - tipPress.clientX, event.clientY - tipPress.clientY) : 0;
  if (game.isManual || game.pointer || distance > MIN_DRAG_PIXELS) game.pointer = getVisibleScene().convertToMetres(event);
});

sceneArea.addEventListener("lostpointercapture", () => {
  if (!game.isManual) {
    if (tipPress && !game.pointer) pushTipAwayFrom(getVisibleScene().convertToMetres(tipPress));
    game.pointer = null;
  }
  tipPress = null;
});

for (const [id, direction] of [["left", -1], ["right", 1]]) {
  const button = getElement(id);
  const releaseDirection = () => game.heldDirections.delete(direction);
  button.addEventListener("pointerdown", (event) => {
    button.setPointerCapture(event.pointerId);
    game.pressDirection(direction);
  });
  button.addEventListener("keydown", ({ key }) => (key === "Enter" || key === " ") && game.pressDirection(direction));
  for (const type of ["lostpointercapture", "keyup", "blur"]) button.addEventListener(type, releaseDirection);
  button.addEventListener("contextmenu", (event) => event.preventDefault());
}

const impulseSlider = getElement("impulse");
impulseSlider.value = game.pushImpulse;
impulseSlider.addEventListener("input", () => (game.pushImpulse = impulseSlider.valueAsNumber));

const COMMANDS = [
  { id: "toggle-control", key: " ", execute: () => game.toggleControl() },
  { id: "pause", key: "p", execute: () => (isPaused = !isPaused) },
  { id: "restart", key: "r", execute: restartGame },
];
for (const { id, execute } of COMMANDS) getElement(id).addEventListener("click", execute);
// A clicked button takes no focus, so that Space still toggles manual control.
getElement("buttons").addEventListener("mousedown", (event) => event.preventDefault());

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const command = COMMANDS.find((command) => command.key === key);
  const isForFocusedControl = key === " " ? event.target.matches("button") : key.startsWith("arrow") && event.target === impulseSlider;
  if (event.ctrlKey || event.metaKey || event.altKey || isForFocusedControl) return;
  if (key in KEY_DIRECTIONS) game.pressDirection(KEY_DIRECTIONS[key]);
  else if (!command) return;
  else if (!event.repeat) command.execute();
  event.preventDefault();
});
addEventListener("keyup", (event) => game.heldDirections.delete(KEY_DIRECTIONS[event.key.toLowerCase()]));
addEventListener("blur", () => game.heldDirections.clear());
