"""`Activation`: a function from the formula table or a formula, with scales, shifts and a clamp."""

from collections.abc import Collection
from functools import cache
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    WrapSerializer,
)
from pydantic.dataclasses import dataclass

from genomekit.errors import InvalidError, suggest_name
from genomekit.model.base import DATACLASS_CONFIG, Number, Text, translate_validation_errors
from genomekit.model.formula_parser import MAX_FORMULA_LENGTH, normalize_formula, parse_formula
from genomekit.model.functions import (
    ACTIVATION_FUNCTIONS,
    AGGREGATIONS,
    ActivationFunction,
    FormulaBackend,
)

FORMULA_SHAPE = "formula"
SHAPE_NAMES = (*ACTIVATION_FUNCTIONS, FORMULA_SHAPE)

_SYNONYMS = {"logistic": "sigmoid", "linear": "identity", "none": "identity"}


def _validate_name(name: str, choices: Collection[str]) -> str:
    if name not in choices:
        message = f"there is no function {name!r}"
        hint = suggest_name(_SYNONYMS.get(name.lower(), name), choices)
        raise InvalidError.from_problem("unknown-function", "$", message, hint)
    return name


def _make_name_constraints(choices: Collection[str]) -> tuple[Any, ...]:
    return (
        Field(strict=True, json_schema_extra={"enum": list(choices)}),
        AfterValidator(lambda name: _validate_name(name, choices)),
    )


ActivationName = Annotated[str, *_make_name_constraints(ACTIVATION_FUNCTIONS)]
AggregationName = Annotated[str, *_make_name_constraints(AGGREGATIONS)]
_ShapeName = Annotated[str, *_make_name_constraints(SHAPE_NAMES)]
_Formula = Annotated[
    str,
    Field(strict=True, json_schema_extra={"maxLength": MAX_FORMULA_LENGTH}),
    AfterValidator(normalize_formula),
]


@translate_validation_errors
@dataclass(frozen=True, config=DATACLASS_CONFIG)
class Activation:
    """The function out_scale * shape(clamp(in_scale * x + in_shift, low, high)) + out_shift.

    Attributes:
        shape: The name of a function in the formula table, such as `"tanh"`, or `"formula"`.
        low: The clamp's lower bound, or None for no bound. `high` is the upper one.
        parameter: The `p` in the formula of `shape`, or None for its default.
        name: The function's name in the source tool. It does not affect evaluation.
        formula: For the shape `"formula"`, an expression in `x`, such as `"x / (1 + exp(-x))"`.
            It is stored with normalized spacing. schemas/README.md has the grammar.

    Raises:
        InvalidError: A field is invalid, `low` exceeds `high`, or `parameter` or `formula` does
            not fit `shape`.
    """

    shape: _ShapeName
    in_scale: Number = 1.0
    in_shift: Number = 0.0
    low: Number | None = None
    high: Number | None = None
    out_scale: Number = 1.0
    out_shift: Number = 0.0
    parameter: Number | None = None
    name: Text | None = None
    formula: _Formula | None = None

    def __post_init__(self) -> None:
        if self.low is not None and self.high is not None and self.low > self.high:
            message = f"low ({self.low}) is above high ({self.high})"
            raise InvalidError.from_problem("bad-value", "$.low", message, "Swap them.")
        if self.shape == FORMULA_SHAPE and self.formula is None:
            message = f"the shape {FORMULA_SHAPE!r} requires the field 'formula'"
            raise InvalidError.from_problem("missing-field", "$.formula", message, "Add it.")
        if self.shape != FORMULA_SHAPE and self.formula is not None:
            message = f"a formula requires the shape {FORMULA_SHAPE!r}, got {self.shape!r}"
            hint = "Change the shape, or remove the formula."
            raise InvalidError.from_problem("bad-value", "$.formula", message, hint)
        if self.parameter is not None and self.function.parameter is None:
            message = f"{self.shape} takes no parameter, got {self.parameter}"
            raise InvalidError.from_problem("bad-value", "$.parameter", message, "Remove it.")

    @property
    def function(self) -> ActivationFunction:
        """The function between the clamp and the output scale."""
        if self.formula is None:
            return ACTIVATION_FUNCTIONS[self.shape]
        return parse_formula(self.formula)

    @property
    def parameter_value(self) -> float:
        """`parameter`, or the default of `shape` if that is None."""
        if self.parameter is None:
            return self.function.parameter or 0.0
        return self.parameter

    def translate_formula[T](self, backend: FormulaBackend[T], x: T) -> T:
        """Return the activation of `x` in the operations of `backend`, omitting no-op stages."""
        x = _apply_affine(backend, x, self.in_scale, self.in_shift)
        bounds = [(op, b) for op, b in ((">", self.high), ("<", self.low)) if b is not None]
        if bounds:
            x = unclamped = backend.share_value(x)
            for operator, bound in bounds:
                is_outside = backend.apply_operation(
                    operator, unclamped, backend.make_constant(bound)
                )
                x = backend.apply_operation("where", is_outside, backend.make_constant(bound), x)
        y = self.function.translate_formula(
            backend, x, lambda: backend.make_constant(self.parameter_value)
        )
        return _apply_affine(backend, y, self.out_scale, self.out_shift)

    def __str__(self) -> str:
        """Return a short form, such as `3·sigmoid(4.9x)`.

        Only `identity` and a formula show their clamp.
        """
        argument = _format_affine("x", self.in_scale, self.in_shift, "")
        is_clamped = (self.low, self.high) != (None, None)
        if is_clamped and self.shape in ("identity", FORMULA_SHAPE):
            low = "-∞" if self.low is None else f"{self.low:g}"
            high = "∞" if self.high is None else f"{self.high:g}"
            argument = f"clamp({argument}, {low}, {high})"
        if self.formula is not None:
            call = _format_affine(f"f({argument})", self.out_scale, self.out_shift, "·")
            return self.formula if call == "f(x)" else f"{call} with f(x) = {self.formula}"
        if is_clamped and self.shape == "identity":
            text = argument
        elif self.parameter is not None:
            text = f"{self.shape}({argument}, {self.parameter:g})"
        else:
            text = self.shape if argument == "x" else f"{self.shape}({argument})"
        return _format_affine(text, self.out_scale, self.out_shift, "·")


class UnknownActivation(Activation):
    """A placeholder for a function whose formula is not in the file. It is drawn, never run."""

    def __str__(self) -> str:
        return "unknown"


def _apply_affine[T](backend: FormulaBackend[T], x: T, scale: float, shift: float) -> T:
    if scale != 1:
        x = backend.apply_operation("*", backend.make_constant(scale), x)
    return backend.apply_operation("+", x, backend.make_constant(shift)) if shift else x


def _format_affine(text: str, scale: float, shift: float, operator: str) -> str:
    scaled = text if scale == 1 else f"-{text}" if scale == -1 else f"{scale:.4g}{operator}{text}"
    return f"{scaled}{shift:+.4g}" if shift else scaled


@cache
def get_default_activation(shape: str) -> Activation:
    """Return the `Activation` for `shape` with scale 1, shift 0 and no clamp."""
    return Activation(_validate_name(shape, ACTIVATION_FUNCTIONS))


def make_formula_activation(formula: str, name: str | None = None) -> Activation:
    """Return the unscaled `Activation` for `formula`. Raises `InvalidError` if that is invalid."""
    return Activation(FORMULA_SHAPE, name=name, formula=formula)


IDENTITY = get_default_activation("identity")


def _parse_activation(value: object) -> object:
    return get_default_activation(value) if isinstance(value, str) else value


def _serialize_activation(value: Activation, serialize: SerializerFunctionWrapHandler) -> Any:
    is_default = value.formula is None and value == get_default_activation(value.shape)
    return value.shape if is_default else serialize(value)


ActivationField = Annotated[
    Activation,
    BeforeValidator(_parse_activation, json_schema_input_type=ActivationName | Activation),
    WrapSerializer(_serialize_activation),
]
