"""The fields that describe a network without affecting what it computes."""

import json
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from genomekit.errors import InvalidError, Problem, UnsettledError
from genomekit.model.base import FrozenModel, Integer, Number, Text

FORMAT_VERSION = 2
"""The highest version that is read. A document has the lowest version that can hold it."""

_GUESS_PREFIX = "guessed "


def _check_finite(data: dict[str, JsonValue]) -> dict[str, JsonValue]:
    try:
        json.dumps(data, allow_nan=False)
    except ValueError:
        message = "this object contains a number that is not finite"
        raise InvalidError.from_problem("not-finite", "$", message, "Use null instead.") from None
    return data


JsonObject = Annotated[dict[str, JsonValue], AfterValidator(_check_finite)]


class TaskRecord(FrozenModel):
    """The task that a network was trained on, and its score on that task."""

    name: Text
    fitness: Text | None = None
    score: Number | None = None
    options: JsonObject = Field(default_factory=dict)
    data: Text | None = None
    """A digest of the training rows, which distinguishes them from unseen data."""


class Provenance(FrozenModel):
    """The tool that a network came from, and every assumption made when importing it."""

    tool: Text
    release: Text | None = None
    options: JsonObject = Field(default_factory=dict)
    assumptions: tuple[Text, ...] = ()
    """Defaults of `tool` that were applied."""
    unresolved: tuple[Text, ...] = ()
    """Guesses and placeholders. A network that has any shows its structure only, and never runs."""

    @property
    def guesses(self) -> tuple[str, ...]:
        """Everything that the importer guessed, which excludes the defaults of `tool`.

        Readers record guesses in `unresolved`. Files from the first WANN reader have theirs in
        `assumptions`, marked by a prefix; those follow here, without it.
        """
        marked = [text for text in self.assumptions if text.startswith(_GUESS_PREFIX)]
        return (*self.unresolved, *(text.removeprefix(_GUESS_PREFIX) for text in marked))


class Examples(FrozenModel):
    """The inputs and outputs of consecutive calls after a reset, which `validate` replays."""

    inputs: tuple[tuple[Number, ...], ...]
    outputs: tuple[tuple[Number, ...], ...]
    tolerance: Annotated[Number, Field(ge=0)] = 1e-9


def find_example_problems(
    inputs: Sequence[object], outputs: Sequence[object], io_counts: tuple[int, int]
) -> list[Problem]:
    """Return the mismatches between example rows and a network's (input, output) `io_counts`."""
    sides = zip(("inputs", "outputs"), (inputs, outputs), io_counts, strict=True)
    problems = [
        Problem(
            "count-mismatch",
            f"$.examples.{side}[{index}]",
            f"this row has {len(row)} numbers, but the network has {count} {side}",
            f"Give each row {count} numbers.",
        )
        for side, rows, count in sides
        for index, row in enumerate(rows)
        if isinstance(row, list | tuple) and len(row) != count
    ]
    if len(inputs) != len(outputs):
        message = f"{len(inputs)} rows of inputs but {len(outputs)} of outputs"
        hint = "Give one row of outputs for each row of inputs."
        problems.append(Problem("count-mismatch", "$.examples", message, hint))
    return problems


class Document(FrozenModel):
    """The fields that every kind of file has."""

    format: Literal["genomekit"] = "genomekit"
    version: Annotated[int, Field(strict=True, ge=1, le=FORMAT_VERSION)] = 1
    """The lowest format version that can hold this document. Validation overwrites it."""
    name: Text | None = None
    task: TaskRecord | None = None
    provenance: Provenance | None = None
    metadata: JsonObject = Field(default_factory=dict)

    @model_validator(mode="after")
    def _assign_version(self) -> Self:
        vars(self)["version"] = 2 if self._requires_version_2() else 1
        return self

    def _requires_version_2(self) -> bool:
        """Return whether this document has a formula activation or a log-softmax."""
        raise NotImplementedError


class NetworkDocument(Document):
    """The fields that genomes and layered models share."""

    key: Integer | None = None
    """The network's key in the population that it came from."""
    fitness: Number | None = None
    examples: Examples | None = None

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with the field values in `changes`.

        If the copy computes different outputs, its `fitness` and the `score` of its `task` are
        removed, unless `changes` sets them.

        Raises:
            InvalidError: The copy is invalid.
        """
        copy = super().replace(**changes)
        resets: dict[str, Any] = {} if self.fitness is None else {"fitness": None}
        if self.task and self.task.score is not None:
            resets["task"] = self.task.replace(score=None)
        resets = {name: value for name, value in resets.items() if name not in changes}
        if not resets or changes.keys() <= NetworkDocument.model_fields.keys():
            return copy
        is_equivalent = copy._get_computation() == self._get_computation()
        return copy if is_equivalent else copy.replace(**resets)

    @property
    def is_runnable(self) -> bool:
        """False if this network was loaded for its structure only."""
        return not (self.provenance and self.provenance.unresolved)

    def check_runnable(self) -> None:
        """Raise `UnsettledError` unless `is_runnable`."""
        if self.provenance and self.provenance.unresolved:
            hint = "This network shows structure only. Load it again with the missing options."
            raise UnsettledError(
                Problem("unsettled", f"$.provenance.unresolved[{index}]", guess, hint)
                for index, guess in enumerate(self.provenance.unresolved)
            )

    def _get_computation(self) -> object:
        """Return a value that is equal for networks that differ only in labels and records."""
        raise NotImplementedError

    def _repr_svg_(self) -> str:
        # Imported by name: this notebook hook is the only call from the model to a renderer.
        return str(import_module("genomekit.render.diagram.api").draw(self).to_svg())
