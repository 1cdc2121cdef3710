import json
import math
import shutil
from pathlib import Path

import pytest

import genomekit as gk
from genomekit.errors import FitnessError, GenomekitError, InvalidError, UsageError
from tests.networks import make_xor_genome

FIXTURES = Path(__file__).parents[1] / "fixtures"
ALGORITHMS = ["simple", "neat", "cmaes", "backprop"]
RESUME_CASES = [
    ("xor", {"algorithm": "simple", "population": 20, "noisy": True}),
    ("xor", {"algorithm": "neat", "population": 24, "stagnation": 2, "recurrent": True}),
    ("xor", {"algorithm": "cmaes", "lifetime": 4}),
    ("colours", {"algorithm": "cmaes", "hidden": [60]}),
    ("xor", {"algorithm": "backprop", "batch_size": 2}),
    ("pendulum", {"population": 20, "steps": 400, "pulse_strength": 1.0}),
]


def assert_runs_equal(actual, expected):
    assert actual.best == expected.best
    assert actual.history == expected.history
    assert actual.population == expected.population
    assert [g.champion for g in actual.history] == [g.champion for g in expected.history]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.json"


@pytest.mark.parametrize(("task", "options"), RESUME_CASES)
def test_resumed_run_equals_uninterrupted_run(path, task, options):
    def interrupt_generation_4(generation):
        if generation.number == 4:
            raise KeyboardInterrupt

    options = options | {"seed": 3, "generations": 10, "target": math.inf}
    with pytest.raises(KeyboardInterrupt) as raised:
        gk.train(task, checkpoint=path, on_generation=interrupt_generation_4, **options)
    assert (len(raised.value.run.history), raised.value.run.stopped_by) == (4, None)
    assert_runs_equal(gk.load_run(path), raised.value.run)
    assert gk.validate(path).ok
    assert_runs_equal(gk.train(task, resume=path, **options), gk.train(task, **options))


def test_csv_run_resumes_only_on_same_rows(tmp_path, path):
    csv_path = tmp_path / "rows.csv"
    csv_path.write_text("".join(f"{x * 10},{x % 7},{x * x}\n" for x in range(40)))
    gk.train(str(csv_path), generations=3, checkpoint=path, holdout=0.3)
    resumed_run = gk.train(str(csv_path), generations=6, resume=path)
    assert_runs_equal(resumed_run, gk.train(str(csv_path), generations=6, holdout=0.3))
    with pytest.raises(UsageError, match="give it again"):
        gk.train(resume=path)
    csv_path.write_text(csv_path.read_text() + "1,2,3\n")
    with pytest.raises(UsageError, match="different rows"):
        gk.train(str(csv_path), resume=path)


@pytest.mark.parametrize(
    ("error", "expected_error"),
    [(KeyboardInterrupt, KeyboardInterrupt), (ZeroDivisionError, FitnessError)],
)
def test_failure_within_generation_saves_previous_generation(path, error, expected_error):
    calls = []

    def compute_fitness(network):
        calls.append(network)
        if len(calls) == 20:
            raise error
        return -abs(network([0.5])[0] - 0.3)

    options = {"inputs": 1, "outputs": 1, "population": 10, "generations": 5}
    with pytest.raises(expected_error):
        gk.train(compute_fitness, checkpoint=path, **options)
    assert len(gk.load_run(path).history) == 2
    resumed_run = gk.train(compute_fitness, resume=path, **options)
    assert_runs_equal(resumed_run, gk.train(compute_fitness, **options))


def test_finished_run_resumes_to_equal_or_larger_total(path):
    first_run = gk.train("xor", seed=4, generations=3, checkpoint=path)
    assert_runs_equal(gk.train(resume=path), first_run)
    assert_runs_equal(gk.train(resume=path, generations=5), gk.train("xor", seed=4, generations=5))
    with pytest.raises(UsageError, match="generations=4 is less than the 5 generations"):
        gk.train(resume=path, generations=4)


@pytest.mark.parametrize(
    ("task", "changes", "message"),
    [
        ("xor", {"seed": 1}, "seed=0, not 1"),
        ("xor", {"population": 7}, "population=50, not 7"),
        ("xor", {"algorithm": "cmaes"}, "algorithm=neat, not cmaes"),
        ("xor", {"fitness": "accuracy"}, "fitness=None, not accuracy"),
        ("xor", {"start": make_xor_genome()}, "a different start network"),
        ("colours", {}, "task=xor, not colours"),
    ],
)
def test_resume_rejects_changed_settings(path, task, changes, message):
    gk.train("xor", generations=1, checkpoint=path)
    original_bytes = path.read_bytes()
    with pytest.raises(UsageError, match=message):
        gk.train(task, resume=path, generations=2, **changes)
    assert path.read_bytes() == original_bytes


def test_resume_rejects_changed_options_of_custom_task(path):
    class SetpointTask:
        inputs = outputs = 1

        def __init__(self, setpoint):
            self.setpoint = setpoint

        def score(self, network):
            return -abs(network([1.0])[0] - self.setpoint)

    gk.train(SetpointTask, setpoint=1, population=4, generations=1, checkpoint=path)
    with pytest.raises(UsageError, match="setpoint=1, not 2"):
        gk.train(SetpointTask, setpoint=2, resume=path, generations=2)
    assert len(gk.train(SetpointTask, setpoint=1, resume=path, generations=2).history) == 2


def test_checkpoint_does_not_replace_unfinished_run_or_other_file(path):
    gk.train("xor", time_limit=1e-9, checkpoint=path)
    with pytest.raises(UsageError, match="unfinished run"):
        gk.train("xor", checkpoint=path)
    gk.save(make_xor_genome(), path)
    with pytest.raises(UsageError, match="not a checkpoint"):
        gk.train("xor", checkpoint=path)
    with pytest.raises(InvalidError, match="not-a-checkpoint"):
        gk.train("xor", resume=path)


@pytest.mark.parametrize("name", ["untrusted:fitness", "gym:untrusted:Env-v0"])
def test_task_named_in_checkpoint_is_not_imported(tmp_path, path, monkeypatch, name):
    marker_path = tmp_path / "imported"
    (tmp_path / "untrusted.py").write_text(f"open({str(marker_path)!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    gk.train("xor", generations=1, checkpoint=path)
    path.write_text(path.read_text().replace('"name": "xor"', f'"name": "{name}"'))
    assert len(gk.load_run(path).history) == 1
    with pytest.raises(UsageError, match="give it again"):
        gk.train(resume=path)
    assert not marker_path.exists()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_version_1_checkpoint_resumes(path, algorithm):
    shutil.copy(FIXTURES / f"checkpoint-{algorithm}-v1.json", path)
    saved_run = gk.load_run(path)
    assert gk.score(saved_run.best) == pytest.approx(saved_run.score)
    run = gk.train(resume=path, generations=5)
    assert (run.algorithm, len(run.history)) == (algorithm, 5)
    assert run.history[:3] == saved_run.history
    assert run.score >= saved_run.score - 1e-9


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_saved_checkpoint_keeps_version_1_keys(path, algorithm):
    fixture_path = FIXTURES / f"checkpoint-{algorithm}-v1.json"
    shutil.copy(fixture_path, path)
    gk.train(resume=path, generations=4)
    actual, expected = (json.loads(p.read_text())["run"] for p in (path, fixture_path))
    assert list(actual) == [*expected, "score_sources"]
    assert actual["setup"].keys() == expected["setup"].keys() | {"validation", "tuned"}
    assert actual["state"].keys() == expected["state"].keys()
    assert list(actual["history"][-1]) == list(expected["history"][-1])


@pytest.mark.parametrize(
    ("changes", "code", "location"),
    [
        ({"version": 3}, "version-too-new", "$.run.version"),
        ({"finalists": []}, "bad-checkpoint", "$.run.finalists"),
        ({"finalists": [99]}, "bad-checkpoint", "$.run"),
    ],
)
def test_load_run_reports_code_and_location(path, changes, code, location):
    data = json.loads((FIXTURES / "checkpoint-neat-v1.json").read_text())
    path.write_text(json.dumps(data | {"run": data["run"] | changes}))
    with pytest.raises(InvalidError) as raised:
        gk.load_run(path)
    assert [(problem.code, problem.path) for problem in raised.value.problems] == [(code, location)]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_corrupt_checkpoint_raises_only_genomekit_errors(path, algorithm):
    text = (FIXTURES / f"checkpoint-{algorithm}-v1.json").read_text()
    run = json.loads(text)["run"]
    key_paths = [(key,) for key in run] + [("state", key) for key in run["state"]]
    error_count = 0
    for *parents, key in key_paths:
        for value in ("AAAAAAAA8L8=", [99], {}):
            data = json.loads(text)
            (data["run"]["state"] if parents else data["run"])[key] = value
            path.write_text(json.dumps(data))
            try:
                gk.train(resume=path, generations=4)
            except GenomekitError:
                error_count += 1
    assert error_count > 2 * len(key_paths)
