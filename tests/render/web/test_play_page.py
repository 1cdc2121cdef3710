"""The play page follows the same trajectories as the Python simulation."""

import math
from pathlib import Path

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import InputError, UsageError
from genomekit.model.labels import apply_labels
from genomekit.render.animation.play.game import CONTROLS, Game
from genomekit.render.animation.play.page.physics_script import translate_function
from genomekit.tasks.control.pendulum import single
from genomekit.tasks.registry import resolve_task
from tests.render.web.helpers import TWO_PATH_GENOME, make_layered_model

NETWORK_DIRECTORY = Path(__file__).parent.parent / "baselines" / "networks"
PENDULUM, DOUBLE_PENDULUM = (
    gk.load(NETWORK_DIRECTORY / f"{name}.json") for name in ("pendulum-centred", "double-pendulum")
)
FREEZE_AT_START = "game.advanceStep = () => {}; game.restartEpisode(); paintGame()"
RUN_STEPS = """(count) => {
    isPaused = true;
    game.restartEpisode();
    return Array.from({ length: count }, () => (game.advanceStep(), [...game.state, game.score]));
}"""


@pytest.fixture
def open_game(open_page):
    pages = []

    def open_model(model, is_phone=False, **options):
        pages.append(open_page(lambda path: gk.play(model, path, **options), is_phone))
        return pages[-1]

    yield open_model
    for page in pages:
        page.evaluate("requestAnimationFrame = () => {}")  # The tab stays open.


def simulate_steps(model, count, **options):
    game = Game(resolve_task(model, options.pop("task", None), **options), model)
    rows = []
    for _ in range(count):
        game.advance_step()
        rows.append([*game.episode.state, game.episode.score])
    return np.array(rows)


def get_tip_centre(page):
    box = page.locator(".tip:visible").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def pop_impulse(page):
    return page.evaluate(
        "() => { const p = game.lastPush; game.lastPush = null; return p?.impulse }"
    )


@pytest.mark.parametrize(
    ("model", "step_count", "options"),
    [
        (PENDULUM, 1200, {"pulses": {0: 0.5, 200: 2.0}, "pulse_strength": 1.5}),
        (PENDULUM, 120, {"fitness": "steady", "steps": 100, "start": (2.4, 0, 0.3, 29.9)}),
        (DOUBLE_PENDULUM, 1200, {"pulses": {400: 0.1}}),
        (make_layered_model(8, 5, 2, 1), 60, {"task": "double-pendulum"}),
    ],
)
def test_trajectory_matches_python(open_game, model, step_count, options):
    actual = open_game(model, **options).evaluate(RUN_STEPS, step_count)
    expected = simulate_steps(model, step_count, **options)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-8)


def test_page_follows_changes_to_python_physics(open_game, monkeypatch):
    original = simulate_steps(PENDULUM, 30)
    monkeypatch.setattr(single, "GRAVITY", 1.62)
    expected = simulate_steps(PENDULUM, 30)
    assert np.abs(expected - original).max() > 0.1
    np.testing.assert_allclose(open_game(PENDULUM).evaluate(RUN_STEPS, 30), expected, atol=1e-10)


def test_network_runs_live_until_episode_ends(open_game):
    options = {"start": (0, 0, 0.1, 0), "steps": 30}
    page = open_game(PENDULUM, **options)
    page.wait_for_selector("text=The episode is over")
    *state, score = simulate_steps(PENDULUM, 30, **options)[-1]
    assert page.evaluate("game.state") == pytest.approx(state)
    assert (page.inner_text("#time"), page.inner_text("#score")) == ("0.5 s", f"{score:.2f}")
    assert "sin angle" in page.text_content("#network")
    page.click("#scenes")
    page.wait_for_selector("text=The network drives")


@pytest.mark.parametrize("is_phone", [False, True])
def test_click_or_touch_pushes_tip(open_game, is_phone):
    page = open_game(PENDULUM, is_phone, start=(0, 0, 0, 0))
    page.evaluate(FREEZE_AT_START)
    press, (x, y) = page.touchscreen.tap if is_phone else page.mouse.click, get_tip_centre(page)
    for offset, direction in (-100, 1), (100, -1), (-4, 1):
        spin = page.evaluate("game.state[3]")
        press(x + offset, y)
        page.wait_for_function("() => game.lastPush")
        assert pop_impulse(page) == direction * CONTROLS.push_impulse
        assert page.evaluate("game.state[3]") - spin == pytest.approx(2 * direction, abs=0.1)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("is_manual", [False, True])
def test_pointer_acts_as_in_window(open_game, is_manual):
    """The pointer drags the tip, or under manual control leads the cart."""
    page = open_game(PENDULUM, start=(0, 0, 0, 0))
    page.evaluate(FREEZE_AT_START)
    game = Game(resolve_task(PENDULUM, None, start=(0, 0, 0, 0)), PENDULUM)
    if is_manual:
        page.keyboard.press("Space")
        game.toggle_control()
    x, y = get_tip_centre(page)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 40, y)
    game.press_button(1j)
    game.move_pointer(page.evaluate("game.pointer.x") + 1j)
    for _ in range(20):
        game.advance_step()
    page.evaluate("for (let i = 0; i < 20; i++) PageGame.prototype.advanceStep.call(game)")
    page.mouse.up()
    assert page.evaluate("game.state") == pytest.approx(game.episode.state)
    assert pop_impulse(page) is None


def test_visitor_takes_over_by_keyboard_and_by_touch(open_game):
    page = open_game(PENDULUM)
    page.fill("#impulse", "0.5")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("ArrowLeft")
    assert pop_impulse(page) == -0.5
    page.click("h1")
    page.keyboard.press("Space")
    page.keyboard.down("ArrowRight")
    page.wait_for_function("() => game.state[1] > 3 && game.keySpeed > 0.4")
    page.keyboard.up("ArrowRight")
    assert "You drive" in page.inner_text("#hint")
    page.keyboard.press("p")
    page.wait_for_selector("text=Paused")
    page.evaluate("requestAnimationFrame = () => {}")

    page = open_game(DOUBLE_PENDULUM, is_phone=True)
    page.tap("#toggle-control")
    page.touchscreen.tap(100, 200)
    page.evaluate("for (let i = 0; i < 60; i++) game.advanceStep(); paintGame()")
    cart = page.locator(".cart:visible").bounding_box()
    assert cart["x"] + cart["width"] / 2 == pytest.approx(100, abs=2)


def test_page_without_network_is_manual(open_game):
    page = open_game(None, task="double-pendulum", theme="light")
    assert (page.title(), page.is_visible("#toggle-control")) == ("Double pendulum", False)
    page.keyboard.press("Space")
    page.wait_for_function("() => game.stepCount > 2")
    assert "You drive" in page.inner_text("#hint")


def test_names_stay_text(open_game):
    name = "</script><img src=x> $title"
    page = open_game(apply_labels(PENDULUM, ["<b>x"] * 5, None).replace(name=name))
    assert name in page.inner_text("header")
    assert "<b>x" in page.text_content("#network")


def test_command_writes_page_without_display(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    path = tmp_path / "page.html"
    result = cli("play", NETWORK_DIRECTORY / "double-pendulum.json", "-o", path)
    assert result.stdout == f"wrote {path}\n"
    assert "<title>Double pendulum</title>" in path.read_text()


@pytest.mark.parametrize(
    ("model", "name", "options", "error", "message"),
    [
        (PENDULUM, "a.gif", {}, UsageError, "must be .html, got '.gif'"),
        (PENDULUM, "a.html", {"record": "a.gif"}, UsageError, "requires the window"),
        (None, "a.html", {"task": "xor"}, UsageError, "pendulum or double-pendulum, not xor"),
        (TWO_PATH_GENOME, "a.html", {}, InputError, "needs 5 inputs"),
    ],
)
def test_invalid_arguments_write_nothing(tmp_path, model, name, options, error, message):
    with pytest.raises(error, match=message):
        gk.play(model, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_branch_on_state_is_rejected():
    with pytest.raises(TypeError, match="must use `where`"):
        translate_function("f", lambda x: math.pi if x > 0 else 0.0, {"x": None})
