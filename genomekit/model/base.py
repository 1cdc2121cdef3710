"""What all Pydantic types share: strict field types, immutability and `InvalidError`."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from genomekit.errors import InvalidError
from genomekit.model.field_problems import convert_validation_error

MAX_INTEGER = 2**53 - 1  # Integers must be exact in readers that store them as doubles.
MAX_NODES = 1_000_000
MAX_CONNECTIONS = 10_000_000
MAX_STEPS = 10_000

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Integer = Annotated[int, Field(strict=True, ge=-MAX_INTEGER, le=MAX_INTEGER)]
StepCount = Annotated[int, Field(strict=True, ge=0, le=MAX_STEPS)]
Flag = Annotated[bool, Field(strict=True)]
Text = Annotated[str, Field(strict=True, max_length=100_000)]

DATACLASS_CONFIG = ConfigDict(extra="forbid")


def _wrap_constructor(constructor: Callable[..., None]) -> Callable[..., None]:
    @wraps(constructor)  # This also copies the marker that keeps Pydantic's fast path for nesting.
    def call_constructor(self: object, /, *arguments: Any, **fields: Any) -> None:
        try:
            constructor(self, *arguments, **fields)
        except ValidationError as error:
            raise InvalidError(convert_validation_error(error, type(self))) from None

    return call_constructor


def translate_validation_errors[C: type](cls: C) -> C:
    """Make the constructor of the Pydantic dataclass `cls` raise `InvalidError`."""
    cls.__init__ = _wrap_constructor(cls.__init__)  # type: ignore[misc]
    return cls


class FrozenModel(BaseModel):
    """An immutable model whose constructor raises `InvalidError`, so every instance is valid."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    if not TYPE_CHECKING:
        __init__ = _wrap_constructor(BaseModel.__init__)

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with the field values in `changes`."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(**(fields | changes))

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        # Pydantic's implementation skips validation and keeps stale cached properties.
        return super().model_copy(deep=deep).replace(**(update or {}))
