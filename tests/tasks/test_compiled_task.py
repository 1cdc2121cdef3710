import math
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

import numba
import numpy as np
import pytest
from distributed import LocalCluster
from PIL import Image

import genomekit as gk
from genomekit.errors import FitnessError, UsageError
from genomekit.tasks.compiled import cache

GRAVITY = 9.8
TARGETS = [1, 2.5, 0.5]


def limit_value(value, low=-1, high=1):
    return max(low, min(high, value))


class Hover(gk.CompiledTask):
    inputs, outputs, steps = ["error", "speed"], 1, 120
    STEP_SECONDS = 0.02

    @staticmethod
    def get_initial_state(rng):
        return rng.uniform(0, 2), 0, 0

    @staticmethod
    def get_observation(state):
        return state[0] - TARGETS[state[2] // 50], state[1]

    @staticmethod
    def compute_next_state(state, outputs):
        height, speed, step_count = state
        (thrust,) = outputs
        speed += (20 * limit_value(thrust) - GRAVITY) * Hover.STEP_SECONDS
        return height + speed * Hover.STEP_SECONDS, np.clip(speed, -5, 5), step_count + 1

    @staticmethod
    def compute_reward(state, outputs):
        return math.exp(-abs(state[0] - 1)) - 0.01 * outputs[0] ** 2

    @staticmethod
    def is_terminal(state):
        return state[0] < -1 or state[0] > 6


def make_genomes(count, inputs=2, outputs=1):
    """Return random genomes whose outputs also read their own previous value."""
    rng, output_ids = np.random.default_rng(0), range(inputs, inputs + outputs)
    return [
        gk.Genome(
            inputs=range(inputs),
            outputs=output_ids,
            nodes=[
                *map(gk.Node, range(inputs)),
                *(gk.Node(node, bias=rng.normal(), activation="tanh") for node in output_ids),
            ],
            connections=[
                gk.Connection(source, target, rng.normal() / 2, delayed=source == target)
                for target in output_ids
                for source in (*range(inputs), target)
            ],
        )
        for _ in range(count)
    ]


def make_task(**members):
    """Return a task with one input and one output, whose defaults `members` replace."""
    defaults = {
        "inputs": 1,
        "outputs": 1,
        "steps": 5,
        "get_initial_state": lambda rng: (1.0,),
        "get_observation": lambda state: (state[0],),
        "compute_next_state": lambda state, outputs: state,
        "compute_reward": lambda state, outputs: 1.0,
    }
    members = {k: staticmethod(v) if callable(v) else v for k, v in (defaults | members).items()}
    return type("Custom", (gk.CompiledTask,), members)()


def run_python_loop(genome, task, seed):
    network, total = gk.Network(genome), 0.0
    state = task.get_initial_state(np.random.default_rng(seed))
    for _ in range(task.steps):
        outputs = network(task.get_observation(state))
        state = task.compute_next_state(state, outputs)
        total += task.compute_reward(state, outputs)
        if task.is_terminal(state):
            break
    return total


def score_both_ways(task, monkeypatch, count=3):
    """Return the kernel's scores, having checked that they are the exact ones, without fallback."""
    genomes = make_genomes(count, len(task.input_names), len(task.output_names))
    expected = [gk.score(genome, task) for genome in genomes]
    with monkeypatch.context() as patch:
        patch.setattr(gk.CompiledTask, "score", None)
        scores = gk.score(genomes, task)
    np.testing.assert_allclose(scores, expected, rtol=1e-9)
    return scores


def test_both_evaluators_average_the_seeded_episodes_of_a_python_loop(monkeypatch):
    task = Hover(episodes=3, episode_seed=7)
    expected = [
        np.mean([run_python_loop(genome, task, seed) for seed in (7, 8, 9)])
        for genome in make_genomes(40)
    ]
    np.testing.assert_allclose(score_both_ways(task, monkeypatch, 40), expected, rtol=1e-9)


def test_options_apply_to_an_instance_a_class_and_a_name():
    class Configured(Hover):
        def __init__(self, label):
            self.label = label

    (genome,), task = make_genomes(1), Hover()
    expected = gk.score(genome, Hover(episodes=2))
    assert expected != gk.score(genome, task)
    assert gk.score(genome, task, episodes=2) == expected
    assert gk.score(genome, f"{__name__}:Hover", episodes="2") == expected
    assert gk.score(genome, Configured, label="x", episodes=2) == expected
    assert task.episodes == 1


def test_scores_do_not_depend_on_the_scheduler():
    genomes, task = make_genomes(70), Hover(episodes=2)
    expected = gk.score(genomes, task, threads=1).tolist()
    assert gk.score(genomes, task, threads=3).tolist() == expected
    with ThreadPoolExecutor(2) as executor:
        assert gk.score(genomes, task, executor=executor, workers=2).tolist() == expected


NOTEBOOK_CELL = """
def get_bonus():
    return 1.0

class Notebook(Base):
    @staticmethod
    def compute_reward(state, outputs):
        return get_bonus()
"""


@contextmanager
def open_dask_executor():
    cluster = LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None)
    with cluster, cluster.get_client() as client:
        yield client.get_executor(pure=False)


@pytest.mark.parametrize("open_executor", [ThreadPoolExecutor, open_dask_executor])
def test_an_executor_follows_an_edited_notebook_cell(open_executor):
    notebook = {"__name__": "__main__", "Base": type(make_task())}
    exec(NOTEBOOK_CELL, notebook)
    task, genomes = notebook["Notebook"](), make_genomes(2, 1)
    with open_executor() as executor:
        assert gk.score(genomes, task, executor=executor).tolist() == [5, 5]
        exec("def get_bonus(): return 3.0", notebook)
        assert gk.score(genomes, task, executor=executor).tolist() == [15, 15]
    assert gk.score(genomes[0], task) == 15


def test_training_in_worker_processes_resumes_to_the_unbroken_run(tmp_path):
    options = {"population": 40, "episodes": 2}
    unbroken = gk.train(Hover, generations=6, **options)
    assert unbroken.best.task.options == {"episodes": 2}
    assert unbroken.best.task.score == gk.score(unbroken.best, Hover)
    assert unbroken.history[-1].best > unbroken.history[0].best
    gk.train(Hover, generations=3, checkpoint=tmp_path / "run.json", workers=2, **options)
    resumed = gk.train(Hover, generations=6, resume=tmp_path / "run.json", **options)
    assert resumed.best == unbroken.best


def test_rollout_and_animation_show_the_first_episode(tmp_path):
    class Drawn(Hover):
        state_names = "height", "speed", "count"

        @staticmethod
        def render_frame(state):
            return np.full((40, 40, 3), (255, 0, 255), np.uint8)

    (genome,) = make_genomes(1)
    rollout = gk.rollout(genome, Drawn(episodes=4))
    assert rollout.score == run_python_loop(genome, Hover, 0)
    assert rollout.columns()["count"].tolist() == list(range(len(rollout.scores)))
    for task, has_frames in (Drawn(), True), (Hover(), False):
        gk.animate(genome, path := tmp_path / f"{has_frames}.gif", task=task, seconds=0.1)
        pixels = np.array(Image.open(path).convert("RGB"), int)
        assert (abs(pixels - (255, 0, 255)).max(axis=2) < 16).any() == has_frames


class Point(NamedTuple):
    x: float
    hit_count: int
    is_rising: bool


class Tuning(NamedTuple):
    gain: float
    period: int


def move_point(state, outputs, step, parameters):
    x = state.x + parameters.gain * outputs[np.argmax(outputs)]
    return Point(x, state.hit_count + (step % parameters.period == 0), x > state.x)


def test_named_tuples_and_optional_arguments_and_new_parameters_need_no_compilation(monkeypatch):
    task = make_task(
        outputs=2,
        parameters=Tuning(0.5, 2),
        get_initial_state=lambda rng: Point(0, 0, False),
        get_observation=lambda state, step: [state.x + step],
        compute_next_state=move_point,
        compute_reward=lambda state, outputs, previous_state, scale=2: (
            scale * (state.x - previous_state.x) + (1, 10, 100, 1000)[state.hit_count]
        ),
    )
    assert task.state_names == Point._fields
    score_both_ways(task, monkeypatch)
    monkeypatch.setattr(cache, "compile_scalar_step", None)
    scores = score_both_ways(task.replace_options(parameters=Tuning(0.0, 5)), monkeypatch)
    assert scores.tolist() == [50] * 3


def call_library_functions(state, outputs):
    x, count = outputs[0], state[1]
    total = np.clip(x, -0.2, 0.2) + np.clip(x, a_min=0, a_max=None) + np.clip(x, None, 0)
    total += np.sum(outputs) + np.mean(state) + np.linalg.norm(outputs) + np.argmin(outputs)
    total += math.fmod(9 * x, 2) + math.remainder(9 * x, 2) + math.remainder(count + 0.5, 1)
    total += math.log(3 + x, 2) + math.hypot(x, 1, 2) + math.cbrt(x) + math.dist(outputs, (1, 2))
    total += float(x > 0) + float(np.where(x > 0, 1.0, 2.0)) + math.isclose(x, 0, abs_tol=0.5)
    return total + state[count % 2] + state[-1 - count % 2] + np.clip(outputs, 0, 1)[1]


def test_calls_on_scalars_and_tuples_that_numba_lacks(monkeypatch):
    task = make_task(
        outputs=2,
        get_initial_state=lambda rng: (rng.random(), np.int64(0)),
        compute_next_state=lambda state, outputs: (np.sin(outputs[0]), state[1] + 1),
        compute_reward=call_library_functions,
    )
    score_both_ways(task, monkeypatch, 8)


@pytest.mark.parametrize("members", [{"steps": 3}, {"is_terminal": lambda state: state[0] == 3}])
def test_the_final_state_needs_no_observation(members, monkeypatch):
    task = make_task(
        get_initial_state=lambda rng: (0,),
        get_observation=lambda state: (TARGETS[state[0]],),
        compute_next_state=lambda state, outputs: (state[0] + 1,),
        **members,
    )
    assert score_both_ways(task, monkeypatch).tolist() == [3] * 3
    (genome,) = make_genomes(1, 1)
    assert gk.rollout(genome, task).inputs[:, 0].tolist() == [*TARGETS, TARGETS[-1]]
    monkeypatch.setattr(task, "is_terminal", lambda state: False, raising=False)
    with pytest.raises(FitnessError, match="IndexError"):
        gk.score([genome], task, steps=4)


def test_results_may_come_from_numpy_where(monkeypatch):
    task = make_task(
        get_observation=lambda state: (np.where(state[0] > 0, 1.0, -1.0),),
        compute_next_state=lambda state, outputs: (np.where(outputs[0] > 0, outputs[0], -2.0),),
        compute_reward=lambda state, outputs: np.where(state[0] > 0, 1.0, 0.5),
    )
    score_both_ways(task, monkeypatch)


WAYPOINTS = ((0, 1), (2.5, 2), (1, 0))
NOISE = [index / 7 for index in range(2000)]


def read_tables(state, outputs, step):
    total = NOISE[400 * step]
    for target in TARGETS:
        total += target
    x, target_index = WAYPOINTS[step % 3]
    return total + x * TARGETS[target_index]


def test_constant_tables_may_be_long_or_mix_integers_and_floats(monkeypatch):
    score_both_ways(make_task(compute_reward=read_tables), monkeypatch)


def test_states_may_be_arrays(monkeypatch):
    task = make_task(
        inputs=2,
        get_initial_state=lambda rng: rng.uniform(-1, 1, 2),
        get_observation=lambda state: np.array([state[1], state[0]]),
        compute_next_state=lambda state, outputs: np.array([state[1], outputs[0]]),
        compute_reward=lambda state, outputs: state[0],
    )
    score_both_ways(task, monkeypatch)


@dataclass
class Settings:
    offset: float = 0.0


SCALE, TABLE, WEIGHTS, SETTINGS = 1.0, np.zeros(3), {"alive": 0, "other": 0.5}, Settings()
LIBRARY = SimpleNamespace(get_bonus=lambda: 0.0)


@numba.njit
def get_scale():
    return SCALE


def compute_factorial(n):
    return 1 if n == 0 else n * compute_factorial(n - 1)


def read_everything(state, outputs):
    constants = TABLE[1] + WEIGHTS["alive"] + SETTINGS.offset
    return compute_factorial(2) * SCALE + constants + LIBRARY.get_bonus()


def test_an_edited_constant_helper_or_function_is_compiled_again(monkeypatch):
    task, genomes = make_task(steps=1, compute_reward=read_everything), make_genomes(1, 1)
    assert gk.score(genomes, task).tolist() == [2]
    monkeypatch.setitem(globals(), "TABLE", TABLE.copy())
    edits = [
        lambda: monkeypatch.setitem(globals(), "SCALE", 1.5),
        lambda: TABLE.fill(1),
        lambda: monkeypatch.setitem(WEIGHTS, "alive", 1),
        lambda: monkeypatch.setattr(SETTINGS, "offset", 1.0),
        lambda: monkeypatch.setattr(LIBRARY, "get_bonus", lambda: 1.0),
        lambda: monkeypatch.setattr(read_everything, "__code__", (lambda a, b: 8).__code__),
    ]
    for expected, apply_edit in enumerate(edits, 3):
        apply_edit()
        assert gk.score(genomes, task).tolist() == [expected]


def test_closures_and_numba_functions_are_helpers(monkeypatch):
    for bonus in 1, 2:
        task = make_task(compute_reward=lambda state, outputs: bonus * get_scale())  # noqa: B023
        assert score_both_ways(task, monkeypatch).tolist() == [5 * bonus] * 3


def format_number(value):
    return len(format(value, ".2f"))


def import_module(value):
    import decimal

    return float(decimal.Decimal(value))


def sum_generator(value):
    return sum(value * index for index in range(3))


def draw_rarely(value):
    return random.random() if value > 100 else 0.0


def draw_from_numpy(value):
    return value + np.random.normal()


def read_undefined_name(value):
    return value * UNDEFINED  # noqa: F821


@pytest.mark.parametrize(
    "helper",
    [
        format_number,
        import_module,
        sum_generator,
        draw_rarely,
        draw_from_numpy,
        read_undefined_name,
    ],
)
def test_code_that_cannot_be_compiled_is_reported_with_its_line(helper):
    task = make_task(compute_reward=lambda state, outputs: helper(outputs[0]))
    with pytest.raises(UsageError) as caught:
        gk.score(make_genomes(2, 1), task)
    line_number = helper.__code__.co_firstlineno + 1
    assert f"cannot compile {helper.__name__} ({__file__}, line {line_number})" in str(caught.value)


def test_a_function_that_differs_when_compiled_is_rejected():
    task = make_task(compute_reward=lambda state, outputs, step: 2 ** -(step + 1))
    with pytest.raises(UsageError, match=r"compute_reward gives 0.5 in Python but 0.0 when comp"):
        gk.score(make_genomes(2, 1), task)


@pytest.mark.parametrize(
    ("function", "error_name"),
    [
        (lambda state, outputs, step: (1 / (40 - step),), "ZeroDivisionError"),
        (lambda state, outputs, step: (TABLE[step // 13],), "IndexError"),
        (lambda state, outputs, step: (math.sqrt(40 - step),), "ValueError"),
        (lambda state, outputs, step: (max(0.0, math.sqrt(40 - step)),), "ValueError"),
        (lambda state, outputs, step: (max(-9.0, math.log(40 - step, 2)),), "ValueError"),
        (lambda state, outputs, step: (min(1.0, math.exp(20 * step)),), "OverflowError"),
    ],
)
def test_a_failure_in_the_kernel_is_reported_as_python_reports_it(function, error_name):
    task = make_task(steps=50, compute_next_state=function)
    pattern = rf"raised {error_name}.*line {function.__code__.co_firstlineno}\) for genome 0"
    with pytest.raises(FitnessError, match=pattern):
        gk.score(make_genomes(2, 1), task)


def test_a_difference_late_in_the_episode_is_rejected():
    task = make_task(steps=300, compute_reward=lambda state, outputs, step: 2 ** -(step // 200))
    with pytest.raises(UsageError, match=r"compute_reward gives 200\.5 in Python but 200\.0"):
        gk.score(make_genomes(2, 1), task)


def test_an_integer_that_a_float_cannot_hold_is_computed_in_python():
    task = make_task(
        steps=40,
        get_initial_state=lambda rng: (1,),
        get_observation=lambda state: (0.0,),
        compute_next_state=lambda state, outputs: (3 * state[0],),
        compute_reward=lambda state, outputs: state[0] % 2,
    )
    assert gk.score(make_genomes(1, 1), task).tolist() == [40]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"steps": 0}, "steps=0 is invalid for the task Custom"),
        ({"inputs": None}, "inputs=None is invalid"),
        ({"parameters": {"g": 1}}, "Custom.parameters to be a flat tuple of numbers"),
        ({"compute_reward": None}, "must define the static method compute_reward"),
        ({"compute_reward": classmethod(lambda cls, a, b: 1)}, "must be a @staticmethod"),
        ({"compute_reward": lambda state: 1}, r"expected compute_reward\(state, outputs\)"),
        ({"get_observation": lambda state, time: state}, r"got get_observation\(state, time\)"),
        ({"get_initial_state": lambda rng: 1.0}, "get_initial_state to be a flat tuple"),
        ({"get_initial_state": lambda rng: 1 / 0}, "get_initial_state raised ZeroDivisionError"),
        ({"state_names": ["a", "b"]}, r"to return 2 values \(a, b\), got \(1.0,\)"),
        ({"get_observation": lambda state: (1, 2)}, "get_observation to return 1 values"),
        ({"compute_next_state": lambda a, b: (1, 2)}, "compute_next_state to return 1 values"),
        ({"compute_next_state": lambda a, b: (a,)}, "compute_next_state to be a flat tuple"),
        ({"compute_reward": lambda a, b: None}, "compute_reward to return a number, got None"),
    ],
)
def test_an_invalid_definition_is_named_by_both_evaluators(members, message):
    genomes = make_genomes(1, 1)
    for networks in genomes, genomes[0]:
        with pytest.raises(UsageError, match=message):
            gk.score(networks, make_task(**members))


def test_an_unseeded_initial_state_is_rejected():
    unseeded_rng = np.random.default_rng(1)

    class Unseeded(type(make_task())):
        @staticmethod
        def get_initial_state(rng):
            return unseeded_rng.random(), 0.0

    genomes = make_genomes(2, 1)
    for models in genomes, genomes[0]:
        with pytest.raises(UsageError, match="from its argument `rng`"):
            gk.score(models, Unseeded())
