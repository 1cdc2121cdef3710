import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import genomekit as gk
from genomekit.render.animation.play.game import CONTROLS, Game
from genomekit.render.theme import DARK
from genomekit.tasks.registry import get_task, resolve_task
from tests.render.animation.helpers import decode_animation, find_pixels, make_balancing_genome


def make_network_game():
    genome = make_balancing_genome()
    return Game(resolve_task(genome), genome)


def advance_game(game, step_count):
    for _ in range(step_count):
        game.advance_step()
    return game.episode.state


def test_game_without_input_matches_rollout():
    game, expected = make_network_game(), gk.rollout(make_balancing_genome(), seconds=2)
    assert list(advance_game(game, 120)) == expected.states[-1].tolist()
    assert game.episode.score == expected.score


def test_click_applies_pulse_away_from_pointer():
    game = make_network_game()
    advance_game(game, 30)
    game.press_button(2 + 1j)
    expected = gk.rollout(make_balancing_genome(), seconds=1, pulses={30: -CONTROLS.push_impulse})
    assert list(advance_game(game, 30)) == expected.states[-1].tolist()


def test_drag_pulls_tip_until_release():
    game = make_network_game()
    game.press_button(0.05 + 1j)
    game.move_pointer(-1 + 1j)
    assert advance_game(game, 10)[2] < 0 < advance_game(make_network_game(), 10)[2]
    assert game.snapshots[-1].drag_position == -1 + 1j
    game.release_button()
    game.advance_step()
    assert game.snapshots[-1].drag_position is None


def test_cart_follows_pointer_and_keys():
    game = Game(get_task("double-pendulum"), None)
    game.move_pointer(1.5)
    assert advance_game(game, 60)[0] == pytest.approx(1.5, abs=0.01)
    game.press_key(-1)
    assert advance_game(game, 30)[0] < 0
    game.release_key(-1)
    assert advance_game(game, 40)[1] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(("is_recording", "expected_count"), [(False, 48), (True, 101)])
def test_snapshots_are_bounded_unless_recording(is_recording, expected_count):
    game = Game(get_task("pendulum"), None, is_recording=is_recording)
    advance_game(game, 100)
    assert len(game.snapshots) == expected_count


def test_toggle_control_and_restart():
    game = make_network_game()
    game.toggle_control()
    assert advance_game(game, 200)[0] == 0
    game.toggle_control()
    game.restart_episode()
    assert advance_game(game, 60) == advance_game(make_network_game(), 60)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_play_reports_missing_display(cli, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    result = cli("play")
    assert result.exit_code == 1
    assert "there is no display" in result.stderr


@pytest.fixture(scope="module")
def display_environment():
    """The environment variables of a private Xvfb display."""
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    pytest.importorskip("tkinter")
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1280x720x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        display = f":{server.stdout.readline().strip()}"
        yield os.environ | {"DISPLAY": display, "MPLBACKEND": "TkAgg"}
        server.terminate()


@contextmanager
def launch_play(environment, *arguments):
    """Yield a function that sends xdotool commands to the window, and the process."""

    def run_xdotool(script):
        command = ["xdotool", *script.split()]
        return subprocess.check_output(command, env=environment, text=True, timeout=60).strip()

    command = [sys.executable, "-m", "genomekit", "play", *map(str, arguments)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            window_id = run_xdotool("search --sync --onlyvisible --name genomekit.play")
            run_xdotool(f"windowfocus --sync {window_id} sleep 0.5")
            yield lambda script: run_xdotool(script.replace("WINDOW", window_id)), process
        finally:
            process.kill()


def test_window_records_manual_control_in_real_time(display_environment, tmp_path):
    script = "mousemove --window WINDOW 900 250 sleep 1 keydown Left sleep 1.5 keyup Left key q"
    with launch_play(display_environment, "--record", tmp_path / "a.gif") as (send_input, process):
        start_time = time.monotonic()
        send_input(script)
        elapsed_seconds = time.monotonic() - start_time
        assert process.communicate(timeout=60)[0].startswith("score ")
        assert process.returncode == 0
    frames, end_times = decode_animation(tmp_path / "a.gif")
    cart_xs = [find_pixels(DARK.positive, frame)[0].mean() for frame in frames[::3]]
    assert max(cart_xs) > 600
    assert cart_xs[-1] < 200
    assert end_times[-1] == pytest.approx(elapsed_seconds + 0.5, abs=1)


def test_window_records_pulse_from_click(display_environment, tmp_path):
    gk.save(make_balancing_genome(), tmp_path / "a.json")
    arguments = tmp_path / "a.json", "--record", tmp_path / "a.gif"
    with launch_play(display_environment, *arguments) as (send_input, process):
        send_input("sleep 0.5 mousemove --window WINDOW 60 200 click 1 sleep 0.5 key Escape")
        assert float(process.communicate(timeout=60)[0].split()[1]) > 0.3
    frames, _ = decode_animation(tmp_path / "a.gif")
    has_arrow = [len(find_pixels(DARK.gate, frame)[0]) > 100 for frame in frames]
    assert not has_arrow[0]
    assert any(has_arrow)
