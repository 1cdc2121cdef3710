import numpy as np
import pytest

import genomekit as gk
from genomekit.tasks.episodes import kernel
from genomekit.tasks.registry import get_task
from genomekit.tasks.task import ControlTask
from tests.tasks.test_compiled_task import Hover, make_genomes, make_task


def test_long_survivors_are_repacked_and_keep_their_scores(monkeypatch):
    task = make_task(
        steps=1000,
        episodes=2,
        get_initial_state=lambda rng: (rng.random(), 0.0),
        compute_next_state=lambda state, outputs: (state[0], outputs[0]),
        is_terminal=lambda state: state[1] < 0.8,
    )
    genomes, pass_sizes, run_kernel = make_genomes(100, 1), [], kernel.run_population_kernel

    def record_pass(function, table, *arguments, **keywords):
        pass_sizes.append(len(table))
        return run_kernel(function, table, *arguments, **keywords)

    expected = [gk.score(genome, task) for genome in genomes]
    monkeypatch.setattr(kernel, "run_population_kernel", record_pass)
    monkeypatch.setattr(gk.CompiledTask, "score", None)
    assert gk.score(genomes, task).tolist() == expected
    assert pass_sizes == [100, sum(score > 500 for score in expected)]


@pytest.mark.parametrize(
    "task",
    [
        get_task("pendulum", steps=30, pulses={0: 1.0, 7: -2.0}),
        get_task("double-pole", steps=30),
        Hover(steps=30),
    ],
    ids=["pendulum", "double-pole", "hover"],
)
def test_compiled_episode_batch_follows_separate_episodes(task):
    rng = np.random.default_rng(0)
    compiled, separate = task.start_batch(35), ControlTask.start_batch(task, 35)
    for _ in range(32):
        np.testing.assert_allclose(compiled.observe(), separate.observe(), atol=1e-9)
        outputs = rng.uniform(-1, 1, (35, 1))
        compiled.step(outputs)
        separate.step(outputs)
        np.testing.assert_allclose(compiled.states, separate.states, atol=1e-9)
        np.testing.assert_allclose(compiled.scores, separate.scores, atol=1e-9)
        assert compiled.done.tolist() == separate.done.tolist()
    assert compiled.done.all()
