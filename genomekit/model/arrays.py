"""Array type aliases, and field types for read-only arrays that files store as nested lists."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from genomekit.errors import InvalidError, Problem
from genomekit.model.base import Number

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]

_Row = Annotated[list[Number], Field(min_length=1)]


@dataclass(frozen=True)
class _ArraySchema:
    ndim: int

    def __get_pydantic_core_schema__(self, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        list_type = _Row if self.ndim == 1 else Annotated[list[_Row], Field(min_length=1)]
        return core_schema.no_info_wrap_validator_function(
            self._validate_array,
            handler.generate_schema(list_type),
            serialization=core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist),
        )

    def _validate_array(
        self, value: Any, validate_list: core_schema.ValidatorFunctionWrapHandler
    ) -> FloatArray:
        if not self._is_valid_array(value):
            value = validate_list(value.tolist() if isinstance(value, np.ndarray) else value)
            if self.ndim == 2:
                _check_row_lengths(value)
        array = np.array(value, dtype=np.float64, order="C")
        array.flags.writeable = False
        return array

    def _is_valid_array(self, value: Any) -> bool:
        return (
            isinstance(value, np.ndarray)
            and value.dtype.kind in "fiu"
            and value.ndim == self.ndim
            and value.size > 0
            and bool(np.isfinite(value).all())
        )


def _check_row_lengths(rows: list[list[float]]) -> None:
    problems = [
        Problem(
            "shape-mismatch",
            f"$[{index}]",
            f"this row has {len(row)} numbers, but the first has {len(rows[0])}",
            "Give every row one weight for each of the layer's outputs.",
        )
        for index, row in enumerate(rows)
        if len(row) != len(rows[0])
    ]
    if problems:
        raise InvalidError(problems)


if TYPE_CHECKING:
    Vector = FloatArray
    Matrix = FloatArray
else:
    Vector = Annotated[np.ndarray, _ArraySchema(1)]
    Matrix = Annotated[np.ndarray, _ArraySchema(2)]
