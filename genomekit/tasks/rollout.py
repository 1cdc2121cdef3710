"""Recording one episode of a control task as arrays."""

import math
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from genomekit.errors import UsageError, check_positive_number
from genomekit.graph.conversion import get_layer_node_ids, to_genome
from genomekit.model import Genome, Model
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.model.labels import get_output_names
from genomekit.runtime.network import Network
from genomekit.tasks.data.tables import format_csv_line
from genomekit.tasks.registry import TaskLike, resolve_task
from genomekit.tasks.task import ControlTask, Episode, Task, open_episode


@dataclass(frozen=True, eq=False, repr=False)
class Rollout:
    """An episode, in which row `k` of each array holds the values after `k` steps.

    Attributes:
        states: One column for each of `state_names`, which may be empty.
        outputs: One column for each of `output_names`. The last row was never applied.
        scores: The cumulative score.
        pulses: The impulse in m/s that was applied before the observation, or 0.
        node_values: The value of each requested node, by id.
        is_finished: Whether the episode has ended in the last row.
    """

    task: ControlTask
    state_names: Sequence[str]
    output_names: Sequence[str]
    states: FloatArray
    inputs: FloatArray
    outputs: FloatArray
    scores: FloatArray
    pulses: FloatArray
    node_values: dict[int, FloatArray]
    is_finished: bool

    @property
    def times(self) -> FloatArray:
        return np.arange(len(self.scores), dtype=np.float64) * self.task.step_seconds

    @property
    def seconds(self) -> float:
        return (len(self.scores) - 1) * self.task.step_seconds

    @property
    def score(self) -> float:
        return float(self.scores[-1])

    @property
    def action_indices(self) -> IntArray | None:
        """The index of each row's action, if the task's actions are discrete."""
        return self.task.compute_action_indices(self.outputs)

    def truncate(self, seconds: float) -> Rollout:
        """Return the rows that `rollout` records with this value of `seconds`."""
        row_count = math.ceil(_compute_step_limit(seconds, self.task)) + 1
        if row_count >= len(self.scores):
            return self
        arrays = {n: v[:row_count] for n, v in vars(self).items() if isinstance(v, np.ndarray)}
        node_values = {node: values[:row_count] for node, values in self.node_values.items()}
        changes: dict[str, Any] = {**arrays, "node_values": node_values, "is_finished": False}
        return replace(self, **changes)

    def columns(self) -> dict[str, FloatArray]:
        """Return every series by name, in the form that `pandas.DataFrame` accepts."""
        output_names = list(self.output_names)
        if len(set(output_names)) < len(output_names):
            output_names = [f"{name} {index}" for index, name in enumerate(output_names)]
        names = [
            *self.state_names,
            *(f"input {name}" for name in self.task.input_names),
            *(f"output {name}" for name in output_names),
        ]
        series = zip(names, np.hstack([self.states, self.inputs, self.outputs]).T, strict=True)
        extra_columns = self.task.compute_extra_columns(self.outputs, self.pulses)
        return {"time": self.times, **dict(series), **extra_columns, "score": self.scores}

    def to_csv(self) -> str:
        """Return `columns()` as CSV text with a header, at full precision."""
        columns = self.columns()
        rows = np.column_stack(list(columns.values())).tolist()
        return "\n".join([format_csv_line(columns), *(",".join(map(repr, r)) for r in rows), ""])

    def __repr__(self) -> str:
        return f"<Rollout: {self.seconds:.4g} s of {self.task.name}, score {self.score:.6g}>"


def rollout(
    model: Model,
    task: TaskLike | None = None,
    *,
    seconds: float | None = None,
    nodes: Sequence[int] = (),
    **options: Any,
) -> Rollout:
    """Run one episode with the exact evaluator and record it.

    Args:
        model: The network.
        task: A control task, or a Gymnasium environment or its factory. Defaults to the task that
            `model` records.
        seconds: The maximum simulated duration. Defaults to the whole episode.
        nodes: The ids of the nodes to record. One that influences no output is recorded as 0.
        **options: Options of the task.

    Raises:
        UsageError: The task is not a `ControlTask`, or `seconds` or `nodes` is invalid.
        InputError: `model` has the wrong input or output count.
    """
    task = require_control_task(resolve_task(model, task, **options))
    return record_rollout(model, task, seconds, nodes)


def record_rollout(
    model: Model,
    task: ControlTask,
    seconds: float | None,
    nodes: Sequence[int],
    capture_frame: Callable[[Episode, int], None] | None = None,
) -> Rollout:
    """Do the work of `rollout`.

    With `capture_frame`, the episode is that of `task.start_rendering`, and is passed to it with
    the step count for each row.
    """
    network = Network(model)
    task.check_compatibility(model)
    task = task.resolve_options(model)
    max_step_count = math.inf
    if seconds is not None:
        check_positive_number("seconds", seconds)
        max_step_count = _compute_step_limit(seconds, task)
    nodes = list(nodes)
    for node in set(nodes).difference(to_genome(model).node_by_id if nodes else ()):
        raise UsageError(f"nodes contains {node!r}, but the network has no node with that id")
    output_ids = model.outputs if isinstance(model, Genome) else get_layer_node_ids(model)[-1]
    buffer, step_count, state_names = array("d"), 0, task.state_names
    with open_episode(task.start_rendering() if capture_frame else task.start()) as episode:
        while True:
            inputs = episode.observe()
            values = network.trace(inputs) if nodes else {}
            outputs = [values[node] for node in output_ids] if nodes else network(inputs)
            state = episode.state if state_names else ()
            node_row = [values.get(node, 0.0) for node in nodes]
            buffer.extend([episode.score, *state, *inputs, *outputs, *node_row])
            if capture_frame:
                capture_frame(episode, step_count)
            if episode.done or step_count >= max_step_count:
                break
            episode.step(outputs)
            step_count += 1
        is_finished = episode.done
    offsets = np.cumsum([1, len(state_names), model.input_count, model.output_count])
    table = np.frombuffer(buffer).reshape(step_count + 1, -1)
    scores, states, input_rows, output_rows, node_rows = np.hsplit(table, offsets)
    pulses = np.zeros(step_count + 1)
    for step, impulse in task.pulses.items():
        if step < len(pulses) - is_finished:
            pulses[step] = impulse
    has_task_outputs = model.output_count == len(task.output_names)
    names = task.output_names if has_task_outputs else get_output_names(model)
    node_values = dict(zip(nodes, node_rows.T, strict=True))
    arrays = states, input_rows, output_rows, scores[:, 0], pulses
    return Rollout(task, state_names, names, *arrays, node_values, is_finished)


def _compute_step_limit(seconds: float, task: ControlTask) -> float:
    """Return the steps in `seconds`, less a margin so that rounding never adds a step."""
    return seconds / task.step_seconds - 1e-9


def require_control_task(task: Task) -> ControlTask:
    """Return `task`, or raise `UsageError` if it is not a `ControlTask`."""
    if not isinstance(task, ControlTask):
        raise UsageError(
            f"expected a ControlTask, but task={task.name!r} is a {type(task).__name__}, "
            "which has no episodes"
        )
    return task
