"""The compiled steps of this process, by the content of their functions.

Nothing is stored on disk: a user's step compiles in a second or two, and the kernel is cached.
"""

import threading
from collections.abc import Hashable, Sequence

from genomekit.tasks.compiled.scalar_step import compile_scalar_step, infer_tuple_type
from genomekit.tasks.compiled.snapshot import Snapshot
from genomekit.tasks.compiled.verification import check_agreement
from genomekit.tasks.episodes.batch import CompiledEpisodeBatch
from genomekit.tasks.episodes.dynamics import Dynamics, EpisodeSpec
from genomekit.tasks.episodes.workspace import StepFunction, WorkspaceLayout

_LOCK = threading.Lock()
_STEP_FUNCTIONS: dict[Hashable, StepFunction] = {}


def get_scalar_step(
    dynamics: Dynamics, episodes: Sequence[EpisodeSpec], input_count: int, output_count: int
) -> StepFunction:
    """Return the step of `dynamics` as its code and constants are now, compiling it if it is new.

    Raises:
        UsageError: A function is invalid, cannot be compiled, or computes other values compiled.
    """
    layout = WorkspaceLayout(input_count, output_count, len(episodes[0].start))
    state_type = infer_tuple_type([episode.start for episode in episodes])
    parameter_type = infer_tuple_type([episodes[0].parameters])
    snapshot = Snapshot(lambda function: function)
    snapshot.capture_value(list(dynamics.functions.values()))
    key = *snapshot.key, layout, state_type, parameter_type
    with _LOCK:
        if key not in _STEP_FUNCTIONS:
            step_function = compile_scalar_step(dynamics, layout, state_type, parameter_type)
            trial = CompiledEpisodeBatch(step_function, episodes[0], 1)
            check_agreement(trial, dynamics, episodes[0], output_count)
            _STEP_FUNCTIONS[key] = step_function
        return _STEP_FUNCTIONS[key]
