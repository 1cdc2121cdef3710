"""Checkpoints: a population file of the last generation, with the other state in `run`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, ValidationError

from genomekit.errors import InvalidError
from genomekit.files import StrPath
from genomekit.formats.redaction import redact_options
from genomekit.formats.save import save
from genomekit.model import Model, Population
from genomekit.model.population import NETWORK_KINDS
from genomekit.options import Options
from genomekit.training.history import Candidate, Generation, History, LazyModel
from genomekit.training.run import Run, RunConfig, RunLimits
from genomekit.training.score_sources import ScoreSources
from genomekit.training.spaces import ColumnScaling, GenomeSpace, SearchSpace
from genomekit.training.weight_spaces import decode_array, encode_array, make_weight_space

CHECKPOINT_VERSION = 2


class _StoredGeneration(Options):
    number: NonNegativeInt
    best: float
    mean: float
    median: float
    best_so_far: float
    hidden: float
    connections: float
    species: dict[int, NonNegativeInt]
    evaluations: NonNegativeInt
    candidate_index: NonNegativeInt = Field(alias="leader")


class _StoredRun(Options):
    version: Literal[1, 2]
    config: RunConfig = Field(alias="setup")
    limits: RunLimits
    stopped_by: Literal["generations", "target", "time_limit"] | None
    champion: dict[str, Any] | None
    space: Literal["genomes", "weights"]
    start: dict[str, Any]
    scaling: tuple[str, str, str, str] | None
    candidates: list[tuple[float, Any]]
    """Pairs of a score and a serialized item of the space."""
    top_indices: list[NonNegativeInt] = Field(alias="finalists", min_length=1)
    history: Annotated[list[_StoredGeneration], Field(min_length=1)]
    state: dict[str, str]
    score_sources: ScoreSources | None = None


def write_checkpoint(run: Run, path: StrPath) -> None:
    """Write `run`, which `train` made, to `path` atomically. Raises `FileError`."""
    space = run.top_candidates[0].space
    candidates = run.candidates
    indices: dict[LazyModel, int] = {candidate: index for index, candidate in enumerate(candidates)}
    stored_names = _StoredGeneration.model_fields
    history = [
        {name: value for name, value in vars(generation).items() if name in stored_names}
        | {
            "species": {str(key): size for key, size in generation.species.items()},
            "leader": indices[generation.best_candidate],
        }
        for generation in run.history
    ]
    stored = {
        "version": CHECKPOINT_VERSION,
        "setup": run.config.model_dump(mode="json"),
        "limits": run.limits.model_dump(mode="json"),
        "stopped_by": run.stopped_by,
        "champion": run.champion and _serialize_model(run.champion),
        "space": space.kind,
        "start": _serialize_model(space.start),
        "scaling": space.scaling and list(map(encode_array, space.scaling)),
        "candidates": [[candidate.score, candidate.json_data] for candidate in candidates],
        "finalists": [indices[candidate] for candidate in run.top_candidates],
        "history": history,
        "state": {name: encode_array(values) for name, values in run.trainer_state.items()},
        "score_sources": run.recorded_sources and run.recorded_sources.model_dump(),
    }
    save(run.population.replace(run=stored), path, format="genomekit")


def check_version(population: Population) -> None:
    """Raise `InvalidError` if a later genomekit wrote the `run` of `population`."""
    version = population.run.get("version")
    if isinstance(version, int) and version > CHECKPOINT_VERSION:
        message = f"expected checkpoint version {CHECKPOINT_VERSION} or lower, got {version}"
        hint = "Upgrade genomekit."
        raise InvalidError.from_problem("version-too-new", "$.run.version", message, hint)


def parse_checkpoint(population: Population) -> Run:
    """Invert `write_checkpoint`. Raises what `translate_checkpoint_errors` converts."""
    if population.task is None:
        raise ValueError("expected the field task")
    stored = _StoredRun.model_validate(population.run, by_alias=True, by_name=False)
    space = _build_space(stored)
    candidates = [
        Candidate(space, space.deserialize_item(data), score, population.task)
        for score, data in stored.candidates
    ]
    if [row.number for row in stored.history] != list(range(1, len(stored.history) + 1)):
        raise ValueError("expected consecutive generation numbers from 1 in history")
    generations = tuple(
        Generation(
            **row.model_dump(exclude={"candidate_index"}),
            best_candidate=candidates[row.candidate_index],
        )
        for row in stored.history
    )
    return Run(
        population.task,
        _migrate_config(stored.config) if stored.version == 1 else stored.config,
        stored.limits,
        History(generations),
        tuple(candidates[index] for index in stored.top_indices),
        {name: decode_array(text) for name, text in stored.state.items()},
        partial(population.replace, run={}),
        stored.stopped_by,
        _deserialize_model(stored.champion) if stored.champion else None,
        recorded_sources=stored.score_sources,
    )


@contextmanager
def translate_checkpoint_errors(path: StrPath) -> Iterator[None]:
    """Convert validation, lookup and type errors to `InvalidError` for the file at `path`."""
    try:
        with np.errstate(all="ignore"):
            yield
        return
    except InvalidError as error:
        raise InvalidError(error.problems, str(path)) from None
    except ValidationError as error:
        detail = error.errors()[0]
        location, message = ".".join(["$.run", *map(str, detail["loc"])]), detail["msg"].lower()
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        location, message = "$.run", f"the run cannot be restored: {error!r}"
    hint = "The file was modified after it was written. --start can still use its best network."
    problems = InvalidError.from_problem("bad-checkpoint", location, message, hint).problems
    raise InvalidError(problems, str(path))


def _migrate_config(config: RunConfig) -> RunConfig:
    """Migrate version 1, which stored a custom task's text options and split by position."""
    fingerprints = redact_options(config.option_fingerprints)
    changes: dict[str, Any] = {"option_fingerprints": fingerprints, "validation": "position"}
    implicit_settings: dict[str, dict[str, Any]] = {
        "backprop": {"l2_penalty": 0.0},
        "cmaes": {"alternate_linear": False},
    }
    changes["settings"] = {**implicit_settings.get(config.algorithm, {}), **config.settings}
    return config.model_copy(update=changes)


def _build_space(stored: _StoredRun) -> SearchSpace[Any]:
    start = _deserialize_model(stored.start)
    if stored.space == GenomeSpace.kind:
        return GenomeSpace(start)
    scaling = stored.scaling and ColumnScaling(*map(decode_array, stored.scaling))
    return make_weight_space(start, scaling)


def _serialize_model(model: Model) -> dict[str, Any]:
    return {"kind": model.kind} | model.model_dump(mode="json", exclude_defaults=True)


def _deserialize_model(data: dict[str, Any]) -> Model:
    return NETWORK_KINDS[data["kind"]](**data)
