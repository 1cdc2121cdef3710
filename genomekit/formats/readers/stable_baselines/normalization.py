"""The statistics of `VecNormalize`, which are saved apart from the model."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genomekit.errors import FileError, InvalidError, UsageError
from genomekit.formats.containers.pickles import read_pickles
from genomekit.formats.containers.siblings import filter_pickles
from genomekit.formats.containers.source import Source
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.fields import parse_float
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.layered.pickled_objects import NO_VALUE, is_enabled, parse_array
from genomekit.formats.readers.stable_baselines.archive import SavedAgent, get_mapping
from genomekit.formats.readers.stable_baselines.spaces import FlatSpace
from genomekit.model.arrays import FloatArray

type ObservationParts = Mapping[str | None, FlatSpace]


class ObservationStatistics(NamedTuple):
    """`clip((observation - means) / deviations, -limits, limits)`, with a value for each input."""

    means: FloatArray
    deviations: FloatArray
    limits: FloatArray


def resolve_statistics(
    agent: SavedAgent, parts: ObservationParts, is_on_policy: bool, context: ImportContext
) -> ObservationStatistics | None:
    """Return the statistics that the option `vec_normalize` names, or record a guess if needed.

    Raises `UsageError` if the option's file does not belong to a model with these `parts`.
    """
    option = context.options.get("vec_normalize")
    if option is None:
        _record_unsettled_statistics(agent, parts, is_on_policy, context)
    if option in (None, NO_VALUE):
        return None
    context.sibling_files.add(Path(option))
    try:
        return _read_statistics(Path(option), parts)
    except InvalidError as error:
        problem = error.problems[0]
        message = f"vec_normalize={option!r} is invalid at {problem.path}: {problem.message}"
        raise UsageError(f"{message}. Pass the file of VecNormalize.save for this model.") from None


def _record_unsettled_statistics(
    agent: SavedAgent, parts: ObservationParts, is_on_policy: bool, context: ImportContext
) -> None:
    # An on-policy algorithm sets this attribute only if it learns in a `VecNormalize`.
    is_wrapped = is_on_policy and agent.data.get("_last_original_obs") is not None
    is_unwrapped = is_on_policy and not is_wrapped and agent.data.get("_last_obs") is not None
    has_reward_only_file = False
    for path in _find_statistics_files(agent.path) if agent.path else ():
        try:
            if _read_statistics(path, parts) is None:
                has_reward_only_file = True
                continue
        except (InvalidError, FileError) as error:
            if isinstance(error, InvalidError) and error.problems[0].code == "shape-mismatch":
                continue  # It is from another environment. A corrupt one may be from this one.
        context.sibling_files.add(path)
        context.record_guess(
            f"the file does not specify whether observations pass through the VecNormalize "
            f"in {path.name}",
            f"Pass --option vec_normalize={path} if so, or --option vec_normalize={NO_VALUE}.",
            vec_normalize=NO_VALUE if is_unwrapped else path,
        )
        return
    if is_wrapped and not has_reward_only_file:
        context.record_guess(
            "the model was trained in a VecNormalize, whose statistics are not in this file",
            "Pass the file of VecNormalize.save as --option vec_normalize=FILE. If norm_obs was "
            f"off, or your inputs are normalized already, pass --option vec_normalize={NO_VALUE}.",
            vec_normalize=NO_VALUE,
        )


def _find_statistics_files(model_path: Path) -> list[Path]:
    """Return the files beside the model or where RL Zoo puts them, the most similar name first."""

    def rank_name(path: Path) -> tuple[bool, float, Path]:
        has_other_numbers = re.findall("[0-9]+", path.stem) != re.findall("[0-9]+", model_path.stem)
        return has_other_numbers, -SequenceMatcher(None, path.stem, model_path.stem).ratio(), path

    directory = model_path.parent
    paths = [*directory.glob("*"), *directory.glob("*/vecnormalize.pkl")]
    return sorted(filter_pickles(paths, b"VecNormalize"), key=rank_name)


def _read_statistics(path: Path, parts: ObservationParts) -> ObservationStatistics | None:
    """Return the statistics in `path`, or None if they are not applied to observations."""
    wrapper = read_pickles(Source.from_file(path))[0]
    fields = wrapper.attributes if isinstance(wrapper, PickleStub) else {}
    epsilon, limit = (parse_float(fields.get(name)) for name in ("epsilon", "clip_obs"))
    if epsilon is None or limit is None or not limit > 0 or "norm_obs" not in fields:
        message = "expected a VecNormalize with norm_obs, clip_obs and epsilon"
        raise InvalidError.from_problem("wrong-type", "$", message, "")
    if not is_enabled(fields["norm_obs"]):
        return None
    moments_by_key = get_mapping(fields.get("obs_rms")) or {None: fields.get("obs_rms")}
    if not moments_by_key.keys() <= parts.keys():
        message = "the keys differ from those of the model's observation_space"
        raise InvalidError.from_problem("shape-mismatch", "$.obs_rms", message, "")
    columns = []
    for key, part in parts.items():
        size = len(part.labels)
        if key in moments_by_key:
            means, variances = (_read_moment(moments_by_key[key], x, size) for x in ("mean", "var"))
            deviations = parse_array(np.sqrt(variances + epsilon), "$.obs_rms.var", (size,))
            columns.append([means, deviations, np.full(size, limit)])
        else:
            columns.append([np.zeros(size), np.ones(size), np.full(size, np.inf)])
    return ObservationStatistics(*np.hstack(columns))


def _read_moment(moments: object, name: str, size: int) -> FloatArray:
    value = moments.attributes.get(name) if isinstance(moments, PickleStub) else None
    value = value.ravel() if isinstance(value, np.ndarray) else value
    return parse_array(value, f"$.obs_rms.{name}", (size,))
