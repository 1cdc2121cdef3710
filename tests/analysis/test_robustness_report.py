import pytest

import genomekit as gk
from genomekit.errors import UsageError
from genomekit.tasks.registry import get_task
from tests.render.animation.helpers import UPRIGHT, make_balancing_genome


def test_scores_use_consecutive_pulse_seeds():
    genome = make_balancing_genome()
    report = gk.robustness(genome, strengths=[0, 0.3], seeds=2, first_seed=7, steps=900)
    assert report.scores.tolist() == [
        [gk.score(genome, steps=900, pulse_strength=strength, pulse_seed=seed) for seed in (7, 8)]
        for strength in (0, 0.3)
    ]
    assert [row["held"] for row in report.to_rows()] == [None, 1]


def test_held_fraction_stops_at_the_fall_and_excludes_late_pulses():
    pulses = {200: 0.1, 400: -0.1, 600: 20.0, 800: 0.1, 990: 0.1}
    task = get_task("pendulum", steps=1000, pulses=pulses, **UPRIGHT)
    report = gk.robustness(make_balancing_genome(), task, strengths=[0], seeds=1)
    assert (report.held[0], report.recovered[0]) == (0.5, 0.5)
    assert str(report).split()[-2:] == ["50%", "50%"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"strengths": []}, "strength"), ({"strengths": [-1]}, "strength"), ({"seeds": 0}, "seeds")],
)
def test_robustness_rejects_invalid_argument(options, message):
    with pytest.raises(UsageError, match=message):
        gk.robustness(make_balancing_genome(), **options)
