"""Groups of runs that differ only in their seeds, and their quartiles by generation."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from genomekit.errors import UsageError
from genomekit.formats.redaction import FINGERPRINT_PREFIX
from genomekit.model.arrays import FloatArray
from genomekit.training.run import Run
from genomekit.training.run_comparison import collect_parameters

_SEED_IN_NAME = re.compile(r"(?<![a-z])((?:seed|run|trial|repeat)[-_ =]?)\d+", re.IGNORECASE)
_MAX_NAME_LENGTH = 48


class Quartiles(NamedTuple):
    """The quartiles of all runs of a group at each generation in `numbers`, which may be empty."""

    numbers: FloatArray
    lower: FloatArray
    median: FloatArray
    upper: FloatArray
    has_extended_runs: bool
    """Whether a run that reached its target counts with its last value after its end."""


def group_runs(
    runs: Sequence[Run],
    labels: Sequence[str] | None = None,
    *,
    default_names: Sequence[str] | None = None,
    separate: bool = False,
) -> dict[str, list[Run]]:
    """Return `runs` by group name. By default, a group's runs differ only in their seeds.

    Args:
        runs: The runs.
        labels: A group name for each run, or one for each default group.
        default_names: The name of each run, such as that of its file. neat-python runs record no
            settings, so they are grouped if these differ only in a part such as "seed3".
        separate: Whether the default is a group for each run.

    Raises:
        UsageError: The count of `labels` is neither that of the runs nor that of the groups.
    """
    if default_names is None:
        names = [f"run {number}" for number in range(1, len(runs) + 1)]
    else:
        names = list(default_names)
    keys = range(len(runs)) if separate else _compute_group_keys(runs, default_names)
    groups = list(_collect_by_key(keys, range(len(runs))).values())
    if labels is None:
        labels = _name_groups(runs, names, groups)
    elif isinstance(labels, str) or len(labels) not in (len(runs), len(groups)):
        alternative = f" or per group of seeds ({len(groups)})" * (len(groups) < len(runs))
        raise UsageError(
            f"labels must have one name per run ({len(runs)}){alternative}, got {labels!r}"
        )
    if len(labels) == len(runs):
        return _collect_by_key(map(str, labels), runs)
    pairs = [(str(label), runs[i]) for label, g in zip(labels, groups, strict=True) for i in g]
    return _collect_by_key(*zip(*pairs, strict=True))


def compute_quartiles(runs: Sequence[Run], series: Sequence[FloatArray]) -> Quartiles:
    """Return the quartiles of `series`, which has a value or NaN for each generation of each run.

    Every run counts at every generation, since those that run longest are not a random sample.
    A run that reached its target keeps its last value. The end of any other run ends the result.
    Generations that a run did not record are interpolated.
    """
    curves = [
        (run.history.column("number")[is_finite], values[is_finite])
        for run, values in zip(runs, series, strict=True)
        for is_finite in [np.isfinite(values)]
    ]
    last_numbers = [run.history[-1].number for run in runs]
    has_target = _detect_reached_targets(runs)
    ends = [
        math.inf if reached else xs[-1] for (xs, _), reached in zip(curves, has_target, strict=True)
    ]
    numbers = np.unique(np.concatenate([xs for xs, _ in curves]))
    numbers = numbers[(numbers >= max(xs[0] for xs, _ in curves)) & (numbers <= min(ends))]
    rows = [np.interp(numbers, *curve) for curve in curves]
    lower, median, upper = np.quantile(rows, [0.25, 0.5, 0.75], axis=0).reshape(3, -1)
    return Quartiles(numbers, lower, median, upper, bool((numbers > min(last_numbers)).any()))


def _detect_reached_targets(runs: Sequence[Run]) -> list[bool]:
    """Return whether each of `runs` ended because its score was high enough.

    A neat-python run does not record that. It is taken to have reached a threshold common to
    `runs` if its last fitness is better than any after which one of them continued.
    """
    scores = [run.history.column("best") * (-1 if run.minimize else 1) for run in runs]
    continued = np.fmax.reduce(np.concatenate([values[:-1] for values in scores]), initial=-np.inf)
    return [
        bool(values[-1] > continued) if run.is_imported else run.stopped_by == "target"
        for run, values in zip(runs, scores, strict=True)
    ]


def _collect_by_key[Key, Item](keys: Iterable[Key], items: Iterable[Item]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for key, item in zip(keys, items, strict=True):
        groups[key].append(item)
    return dict(groups)


def _compute_group_keys(runs: Sequence[Run], names: Sequence[str] | None) -> list[Hashable]:
    """Return equal keys for runs with equal settings. A repeated seed is no independent sample."""
    keys: list[Hashable] = []
    repeat_counts = Counter[Hashable]()
    for index, run in enumerate(runs):
        settings: Hashable
        seed: Hashable
        if run.is_imported:
            seed = names[index] if names else index
            settings = _mask_seed(names[index]) if names else index, run.minimize
        else:
            settings, seed = repr(sorted(_get_settings(run).items())), run.seed
        repeat_counts[settings, seed] += 1
        keys.append((settings, repeat_counts[settings, seed]))
    return keys


def _get_settings(run: Run) -> dict[str, Any]:
    """Return the parameters of `run`, without its seed and the settings that depend on that."""
    parameters = collect_parameters(run.task, run.config)
    return {k: v for k, v in parameters.items() if k not in ("seed", *run.config.tuned_names)}


def _mask_seed(name: str) -> str:
    return _SEED_IN_NAME.sub(r"\1*", name)


def _name_groups(runs: Sequence[Run], names: Sequence[str], groups: list[list[int]]) -> list[str]:
    """Return distinct names: that of a single run, or else what sets a group's settings apart."""
    settings = [_get_settings(runs[group[0]]) for group in groups if not runs[group[0]].is_imported]
    labels = []
    for group in groups:
        run, name = runs[group[0]], names[group[0]]
        if len(group) == 1:
            labels.append(name)
        elif run.is_imported:
            labels.append(_mask_seed(name))
        else:
            labels.append(_describe_settings(_get_settings(run), settings) or f"{name}, …")
    return [
        f"{label} #{labels[: index + 1].count(label)}" if labels.count(label) > 1 else label
        for index, label in enumerate(labels)
    ]


def _describe_settings(own: dict[str, Any], all_settings: list[dict[str, Any]]) -> str | None:
    """Return the values in which `own` differs from the others, if they are short enough."""
    others = [settings for settings in all_settings if settings != own]
    parts = []
    for name in ("task", "algorithm"):
        if any(other[name] != own[name] for other in others):
            parts.append(str(own[name]))
            others = [other for other in others if other[name] == own[name]]
    for name, value in own.items():
        if any(other.get(name) != value for other in others):
            text = ",".join(map(str, value)) if isinstance(value, tuple) else value
            parts.append(f"{name}={'default' if value is None else text}")
    description = ", ".join(parts) or str(own["algorithm"])
    is_legible = len(description) <= _MAX_NAME_LENGTH and FINGERPRINT_PREFIX not in description
    return description if is_legible else None
