from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import genomekit as gk
from tests.render.animation.helpers import make_balancing_genome, make_swinging_genome


def test_plot_rollout_draws_on_supplied_axes():
    rollout, figure = gk.rollout(make_swinging_genome(), seconds=1), Figure()
    assert gk.plot_rollout(rollout, axes=figure.subplots(4)) is figure
    assert np.array_equal(figure.axes[1].lines[0].get_ydata(), rollout.states[:, 0])


def test_plot_robustness_treats_names_as_plain_text(tmp_path):
    report = gk.robustness(make_balancing_genome(), strengths=[0.2, 0.1], seeds=1, steps=700)
    figure = gk.plot_robustness({"$\\frac{$": report, "_b": report}, tmp_path / "a.png")
    assert len(figure.axes[2].get_legend().texts) == 2
    assert figure.axes[0].lines[0].get_ydata().tolist() == report.scores[::-1, 0].tolist()
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_many_inputs_are_named_rows_of_a_heat_map():
    rollout = gk.rollout(make_swinging_genome(), seconds=0.1)
    names, task = [f"sensor {index}" for index in range(12)], copy(rollout.task)
    task.cart_geometry, task.input_names = None, names
    inputs = np.outer(rollout.times, np.arange(12) - 1)
    ax = gk.plot_rollout(replace(rollout, task=task, inputs=inputs)).axes[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == names
    assert ax.images[0].get_array()[:3, -1].tolist() == [-1, 0, 1]


@pytest.mark.parametrize(
    "arguments", [("rollout", "--seconds", "1"), ("robustness", "--strengths", "1", "--seeds", "1")]
)
def test_command_writes_a_plot_of_the_given_width(arguments, cli, tmp_path):
    network, output = tmp_path / "network.json", tmp_path / "out.svg"
    gk.save(make_balancing_genome(), network)
    flags = "--task-option", "steps=700", "--width", "200pt", "--font-size", "7", "--no-legend"
    assert cli(*arguments, network, "-o", output, *flags).exit_code == 0
    assert 'width="200pt"' in output.read_text()
