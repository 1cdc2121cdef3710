"""Checks of a user's functions on trial steps, before and after they are compiled."""

import reprlib
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from genomekit.errors import UsageError
from genomekit.tasks.compiled.values import convert_numbers, convert_scalar
from genomekit.tasks.episodes.dynamics import Dynamics, DynamicsEpisode, EpisodeSpec
from genomekit.tasks.task import EpisodeBatch

_TRIAL_STEP_COUNT = 1000


def check_results(
    dynamics: Dynamics, spec: EpisodeSpec, input_count: int, output_count: int
) -> None:
    """Raise `UsageError` if a function's result in the first step has the wrong type or length."""
    _, observe_state, advance_state = dynamics.bound_functions
    outputs = (0.5,) * output_count
    try:
        inputs = observe_state(spec.start, spec.parameters, 0)
    except Exception:  # Scoring reports it, with the network.
        return
    _check_length("get_observation", inputs, input_count, "one for each of `inputs`")
    try:
        state, reward, _ = advance_state(spec.start, outputs, inputs, spec.parameters, 0)
    except Exception:
        return
    _check_length("compute_next_state", state, len(spec.start), "as get_initial_state does")
    if not isinstance(convert_scalar(reward), Real):
        raise UsageError(f"expected compute_reward to return a number, got {reprlib.repr(reward)}")


def check_agreement(
    compiled: EpisodeBatch, dynamics: Dynamics, spec: EpisodeSpec, output_count: int
) -> None:
    """Raise `UsageError` unless `compiled`, one new run of `spec`, follows the Python episode."""
    trial_outputs = np.random.default_rng(0).random((_TRIAL_STEP_COUNT, 1, output_count))
    episode = None
    for outputs in trial_outputs:
        try:
            episode = episode or DynamicsEpisode(dynamics, spec)
            previous_state = episode.state
            episode.step(outputs[0].tolist())
        except Exception:
            return
        compiled.step(outputs)
        if np.isnan(compiled.scores[0]):  # Such an episode is scored in Python.
            return
        results: dict[str, tuple[Any, Any]] = {
            "compute_next_state": (episode.state, compiled.states[0]),
            "compute_reward": (episode.score, compiled.scores[0]),
            "is_terminal": (episode.done, compiled.done[0]),
        }
        if not episode.done:
            results["get_observation"] = episode.observe(), compiled.observe()[0]
        for name, (expected, actual) in results.items():
            expected_array = np.asarray(expected, np.float64)
            is_close = np.isclose(expected_array, actual, rtol=1e-5, atol=1e-5)
            if not (is_close | np.isnan(expected_array)).all():
                raise UsageError(
                    f"{name} gives {expected} in Python but {actual.tolist()} when compiled, in "
                    f"the step from state={previous_state}. Compiled integers have 64 bits, and "
                    "their negative powers are 0. A result must depend only on the arguments."
                )
        # In a chaotic system, later steps would compare the growth of rounding errors.
        if episode.done or list(episode.state) != compiled.states[0].tolist():
            return


def _check_length(name: str, values: Sequence[float], length: int, reason: str) -> None:
    if len(convert_numbers(values, f"the result of {name}")) != length:
        raise UsageError(
            f"expected {name} to return {length} values, {reason}, got {reprlib.repr(values)}"
        )
