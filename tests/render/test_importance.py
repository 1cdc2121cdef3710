import pytest
from matplotlib.figure import Figure

import genomekit as gk
from genomekit.errors import UsageError
from tests.analysis.helpers import make_linear_genome, make_normal_rows


def make_report(weights):
    genome = make_linear_genome(weights, names=[f"x{index}" for index in range(len(weights))])
    return gk.compute_importance(genome, inputs=make_normal_rows(30, len(weights)), trials=3)


def test_bars_are_ranked_from_the_top_on_the_callers_axes():
    report, ax = make_report([1, 0, -9]), Figure().subplots()
    gk.plot_importance(report, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x2", "x0", "x1"]
    assert [bar.get_width() for bar in ax.patches] == report.inputs[[2, 0, 1]].tolist()
    assert ax.yaxis_inverted()


def test_title_counts_the_inputs_that_are_left_out():
    (ax,) = gk.plot_importance(make_report(range(40))).axes
    assert (len(ax.patches), ax.get_title("left")) == (30, "The 30 most important of 40 inputs")


def test_constant_network_has_a_valid_axis():
    assert gk.plot_importance(make_report([0, 0])).axes[0].get_xlim() == (0, 1)


@pytest.mark.parametrize("render", [gk.plot_importance, gk.draw_importance])
def test_other_objects_are_rejected(render):
    with pytest.raises(UsageError, match="compute_importance"):
        render(make_linear_genome([1]))


def test_one_trial_has_no_standard_error():
    genome = make_linear_genome([1, 2])
    report = gk.compute_importance(genome, inputs=make_normal_rows(30, 2), trials=1)
    assert [entry["standard_error"] for entry in report.to_dict()["inputs"]] == [None, None]
    assert str(report).endswith("unknown")
    assert "standard error" not in gk.plot_importance(report).axes[0].get_xlabel()
