"""The file of a neat-python run: a population of its champions, with the history in `run`."""

import json
import math
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt

from genomekit.files import StrPath, write_bytes
from genomekit.formats.writers.native import serialize_document
from genomekit.model import Genome, Model, Node, Population, Provenance
from genomekit.model.base import MAX_INTEGER
from genomekit.model.population import MINIMIZE_KEY
from genomekit.options import Options
from genomekit.training.checkpoints import CHECKPOINT_VERSION
from genomekit.training.history import Generation, History, LazyModel
from genomekit.training.imported_run import (
    ALGORITHM,
    ImportedChampion,
    ImportedRun,
    RunBuilder,
    clamp_score,
    find_conversion_error,
    make_missing_champion,
)

_STATISTIC_NAMES = ("best", "mean", "median", "stdev", "best_so_far", "hidden", "connections")


class _ImportedGenerationRow(Options):
    model_config = ConfigDict(allow_inf_nan=True)

    number: PositiveInt
    best: float
    mean: float
    median: float
    stdev: float
    best_so_far: float
    hidden: float
    connections: float
    species: dict[int, NonNegativeInt]
    evaluations: NonNegativeInt
    champion: NonNegativeInt | None
    """An index into the file's `members`."""


class _ImportedRunFields(Options):
    algorithm: Literal["neat-python"]
    version: Literal[2]
    id: str | None
    best: NonNegativeInt | None
    """An index into `members`. If it is None, the first member is a placeholder."""
    history: Annotated[list[_ImportedGenerationRow], Field(min_length=1)]


def is_imported_run(population: Population) -> bool:
    """Return whether `write_imported_run` wrote `population`."""
    return population.run.get("algorithm") == ALGORITHM


def write_imported_run(run: ImportedRun, path: StrPath) -> None:
    """Write `run` atomically. Unlike `save`, this keeps networks that show structure only."""
    champions = dict.fromkeys([run.best_champion, *(g.best_candidate for g in run.history)])
    available = [champion for champion in champions if champion.is_available]
    members = [champion.model for champion in available]
    if (reason := find_conversion_error(run.best_champion)) is not None:
        members.insert(0, _make_placeholder(reason, run.score))
    first_index = len(members) - len(available)
    indices = {champion: index for index, champion in enumerate(available, first_index)}
    rows = [
        {
            "number": generation.number,
            **{name: _encode_float(getattr(generation, name)) for name in _STATISTIC_NAMES},
            "species": {str(key): size for key, size in generation.species.items()},
            "evaluations": generation.evaluations,
            "champion": indices.get(generation.best_candidate),
        }
        for generation in run.history
    ]
    fields: dict[str, Any] = {"algorithm": ALGORITHM, "version": CHECKPOINT_VERSION}
    fields |= {"id": run.run_id, "best": indices.get(run.best_champion), "history": rows}
    population = Population(
        members=tuple(members),
        generation=min(run.history[-1].number, MAX_INTEGER),
        metadata={MINIMIZE_KEY: True} if run.minimize else {},
        run=fields,
    )
    write_bytes(path, serialize_document(population).encode(errors="backslashreplace"))


def parse_imported_run(population: Population) -> ImportedRun:
    """Invert `write_imported_run`. Raises what `translate_checkpoint_errors` converts."""
    fields = _ImportedRunFields.model_validate(population.run)
    numbers = [row.number for row in fields.history]
    if numbers != sorted(set(numbers)):
        raise ValueError("expected ascending generation numbers in history")
    champions: dict[int | None, LazyModel] = {
        index: _wrap_model(member) for index, member in enumerate(population.members)
    }
    champions[None] = make_missing_champion("the run has no network for this generation")
    generations = tuple(
        Generation(
            **{name: value for name, value in row if name != "champion"},
            best_candidate=champions[row.champion],
        )
        for row in fields.history
    )
    best_champion = champions[fields.best]
    if fields.best is None and (provenance := population.members[0].provenance):
        best_champion = make_missing_champion("; ".join(provenance.unresolved))
    minimize = population.metadata.get(MINIMIZE_KEY) is True
    return RunBuilder(minimize, fields.id, History(generations), best_champion).build_run()


def _encode_float(value: float) -> float | str:
    """Return `value`, or "Infinity", "-Infinity" or "NaN", for which JSON has no number."""
    return value if math.isfinite(value) else json.dumps(value)


def _wrap_model(model: Model) -> ImportedChampion:
    return ImportedChampion(lambda: model)


def _make_placeholder(reason: str, score: float) -> Genome:
    """Return a member that cannot run, so that `load` reports `reason` and not a worse champion."""
    return Genome(
        name="placeholder",
        nodes=(Node(id=-1), Node(id=0)),
        inputs=(-1,),
        outputs=(0,),
        fitness=clamp_score(score),
        provenance=Provenance(tool=ALGORITHM, unresolved=(reason,)),
    )
