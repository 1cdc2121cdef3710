"""Activations that an exporter writes as several operators, such as `Mul(x, Sigmoid(x))`.

A run of elementwise operators on one tensor is a formula in that tensor, in whatever order the
exporter lists them.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from onnx import NodeProto

from genomekit.errors import InvalidError
from genomekit.formats.activations import get_activation
from genomekit.formats.readers.layered.chain import DenseChain, NotDenseError
from genomekit.formats.readers.onnx.operators import FLOAT_TYPES, apply_operator
from genomekit.model import Activation
from genomekit.model.activation import make_formula_activation
from genomekit.model.formula_parser import MAX_FORMULA_LENGTH
from genomekit.model.numpy_backend import apply_activation

_FUNCTIONS = "Abs Atan Erf Exp Log Relu Sigmoid Sign Sin Softplus Softsign Sqrt Tanh"
_OPERATORS = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "Pow": "**"}
_COMPARISONS = {"Greater": ">", "GreaterOrEqual": ">=", "Less": "<", "LessOrEqual": "<="}
# By operator and operand count.
_TEMPLATES = {
    **{(name, 1): f"{name.lower()}({{0}})" for name in _FUNCTIONS.split()},
    **{
        (name, 2): f"({{0}} {symbol} {{1}})" for name, symbol in (_OPERATORS | _COMPARISONS).items()
    },
    ("Identity", 1): "{0}",
    ("Cast", 1): "{0}",
    ("Neg", 1): "(-{0})",
    ("Reciprocal", 1): "(1 / {0})",
    ("Max", 2): "max({0}, {1})",
    ("Min", 2): "min({0}, {1})",
    ("Clip", 3): "clip({0}, {1}, {2})",
    ("Where", 3): "({1} if {0} else {2})",
}

_NAMED_FUNCTIONS = ("silu", "gelu", "gelu_tanh", "mish", "softsign", "tanhshrink")
_MAGNITUDES = np.concatenate([np.linspace(0, 8, 129), np.geomspace(8, 1e38, 128)])
_PROBES = np.concatenate([-_MAGNITUDES, _MAGNITUDES])
_CONSTANT_TOLERANCE = 1e-7  # An exporter rounds constants, such as sqrt(2), to float32.
_BRANCH = re.compile(r"[<>]|\b(clip|max|min|relu|sign)\b")
_TORCH_SOFTPLUS = "x if x > 20.0 else softplus(x)"  # The branches differ by 2e-9 at most.


@dataclass(frozen=True)
class TracedTensor:
    """A tensor that depends on the graph's input: `formula`, applied to each value of `root`."""

    root: DenseChain
    formula: str
    chain: DenseChain | None
    """The same tensor, if each operator since `root` is a scaling or an activation by itself."""

    @classmethod
    def from_chain(cls, chain: DenseChain) -> Self:
        return cls(chain, "x", chain)

    def build_chain(self) -> DenseChain:
        """Return this tensor as dense layers."""
        return self.chain or self.root.apply_activation(_convert_formula(self.formula))


def trace_operator(node: NodeProto, operands: list[Any], attributes: dict[str, Any]) -> Any:
    """Return the result of `node`, whose `operands` are arrays, `TracedTensor`s or None.

    Raises `NotDenseError` if the result is neither a constant nor a `TracedTensor`.
    """
    if node.domain not in ("", "ai.onnx", "ai.onnx.ml"):
        raise NotDenseError("is a custom operator")
    if node.op_type == "CastLike":
        return operands[0]
    tensors = [operand for operand in operands if isinstance(operand, TracedTensor)]
    formula = _extend_formula(node, operands, attributes) if tensors else None
    if formula is None or any(tensor.root is not tensors[0].root for tensor in tensors):
        chains = [x.build_chain() if isinstance(x, TracedTensor) else x for x in operands]
        result = apply_operator(node, chains, attributes)
        # A copy is a new root, so that no formula combines tensors of different shapes.
        return TracedTensor.from_chain(replace(result)) if tensors else result
    chain = None
    if len(tensors) == 1 and tensors[0].chain:
        chains = [x.chain if isinstance(x, TracedTensor) else x for x in operands]
        with suppress(NotDenseError):
            chain = apply_operator(node, chains, attributes)
    return TracedTensor(tensors[0].root, formula, chain)


def _extend_formula(node: NodeProto, operands: list[Any], attributes: dict[str, Any]) -> str | None:
    """Return the formula of `node`, or None unless it applies one function to every value."""
    template = _TEMPLATES.get((node.op_type, len(operands)))
    if node.op_type == "HardSigmoid":
        slope, offset = float(attributes.get("alpha", 0.2)), float(attributes.get("beta", 0.5))
        template = f"clip({slope!r} * {{0}} + {offset!r}, 0, 1)"
    elif node.op_type == "Cast" and attributes.get("to") not in FLOAT_TYPES:
        return None
    arguments = []
    for operand in operands:
        if isinstance(operand, TracedTensor):
            arguments.append(operand.formula)
        elif isinstance(operand, np.ndarray) and operand.size == 1:
            arguments.append(f"({float(operand.item())!r})")
        else:
            return None
    formula = template and template.format(*arguments)
    return formula if formula and len(formula) <= MAX_FORMULA_LENGTH else None


def _convert_formula(formula: str) -> Activation:
    """Return the named function that `formula` spells, or else the formula itself."""
    try:
        activation = make_formula_activation(formula)
    except InvalidError as error:
        raise NotDenseError(
            f"has an activation over a limit: {error.problems[0].message}"
        ) from None
    if activation.formula == _TORCH_SOFTPLUS:
        return get_activation("softplus")
    if _BRANCH.search(formula):
        return activation  # Probes could miss a branch.
    values = apply_activation(activation, _PROBES)
    for named in map(get_activation, _NAMED_FUNCTIONS):
        expected = apply_activation(named, _PROBES)
        if np.allclose(values, expected, _CONSTANT_TOLERANCE, _CONSTANT_TOLERANCE):
            return named
    return activation
