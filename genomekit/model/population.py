"""`Model`, the union of the network types, and `Population`, a collection of them."""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from genomekit.errors import InvalidError, UsageError, suggest_name
from genomekit.model.activation import FORMULA_SHAPE
from genomekit.model.base import Integer
from genomekit.model.genome import Genome
from genomekit.model.layered import LayeredModel
from genomekit.model.records import Document, JsonObject

Model = Genome | LayeredModel

NETWORK_KINDS: dict[str, type[Model]] = {"genome": Genome, "layered": LayeredModel}

MINIMIZE_KEY = "minimize_fitness"
"""In a population's `metadata`: true if a lower fitness is better, and null if that is unknown."""

_VERSION_2_JSON = f'"activation": {{"shape": "{FORMULA_SHAPE}"', '"softmax": "log"'


def check_model_type(model: object) -> None:
    """Raise `UsageError` unless `model` is a `Genome` or a `LayeredModel`."""
    if not isinstance(model, Model):
        raise UsageError(f"expected a Genome or a LayeredModel, got {type(model).__name__}")


def _parse_member(member: Any) -> Any:
    # A Pydantic tagged union would put the tag into the path of every problem.
    if isinstance(member, Model):
        return member
    kind = member.get("kind") if isinstance(member, dict) else None
    if not isinstance(kind, str) or kind not in NETWORK_KINDS:
        message, hint = "a member must be an object with a kind", suggest_name(kind, NETWORK_KINDS)
        raise InvalidError.from_problem("bad-value", "$.kind", message, hint)
    return NETWORK_KINDS[kind].model_validate(member)


_Member = Annotated[Model, BeforeValidator(_parse_member)]


class Population(Document):
    """An immutable collection of networks, such as one generation of a run.

    Attributes:
        generation: The generation number, if known.
        members: At least one genome or layered model.
        run: In a checkpoint, the state from which training resumes.
    """

    kind: Literal["population"] = "population"
    generation: Annotated[Integer, Field(ge=0)] | None = None
    members: Annotated[tuple[_Member, ...], Field(min_length=1)]
    run: JsonObject = Field(default_factory=dict)

    def _requires_version_2(self) -> bool:
        if any(member._requires_version_2() for member in self.members):
            return True
        # A run also stores networks that are not members, such as its start and past champions.
        run_json = json.dumps(self.run)
        return any(text in run_json for text in _VERSION_2_JSON)

    def __repr__(self) -> str:
        return f"<Population: {len(self.members)} networks>"

    __str__ = __repr__
