"""Activations and helpers that the readers' activation tables share."""

from dataclasses import replace

from genomekit.model import ACTIVATION_FUNCTIONS, Activation
from genomekit.model.activation import IDENTITY, get_default_activation, make_formula_activation

SELU = Activation("elu", parameter=1.6732632423543772, out_scale=1.0507009873554805)
CLIP = Activation("identity", low=-1.0, high=1.0)
STEP_FROM_ZERO = Activation("step", in_scale=-1.0, out_scale=-1.0, out_shift=1.0)
ZERO = Activation("identity", low=0.0, high=0.0)
"""Returns 0 for every argument, including an infinity."""

_ALIASES = {
    "linear": IDENTITY,
    "none": IDENTITY,
    "logistic": get_default_activation("sigmoid"),
    "selu": SELU,
    "hardtanh": CLIP,
    "relu6": Activation("identity", low=0.0, high=6.0),
    "hardsigmoid": Activation("identity", 1 / 6, 0.5, 0.0, 1.0, name="hardsigmoid"),
    "logsigmoid": Activation("softplus", in_scale=-1.0, out_scale=-1.0, name="logsigmoid"),
    "celu": get_default_activation("elu"),
}
# Version 1 of the format has no shape for these. They are parsed on first use.
_FORMULAS = {
    "gelu": "x / 2 * erfc(-x / sqrt(2))",
    "gelu_tanh": "x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x ** 3)))",
    "silu": "x * sigmoid(x)",
    "swish": "x * sigmoid(x)",
    "mish": "x * tanh(softplus(x))",
    "hardswish": "x * clip(x + 3, 0, 6) / 6",
    "tanhshrink": "x - tanh(x)",
}
ACTIVATION_NAMES = (*ACTIVATION_FUNCTIONS, *_ALIASES, *_FORMULAS)
"""The names of the elementwise functions of deep-learning libraries, with PyTorch's defaults."""


def normalize_activation_name(name: str) -> str:
    """Return `name` in lower case without `_` and `-`, so that `LeakyReLU` matches `leaky_relu`."""
    return name.lower().replace("_", "").replace("-", "")


_CANONICAL_NAMES = {normalize_activation_name(name): name for name in ACTIVATION_NAMES}


def find_activation(name: str) -> Activation | None:
    """Return the function for any spelling of one of `ACTIVATION_NAMES`, or else None."""
    name = _CANONICAL_NAMES.get(normalize_activation_name(name), "")
    if name in _FORMULAS:
        return make_formula_activation(_FORMULAS[name], name)
    return get_default_activation(name) if name in ACTIVATION_FUNCTIONS else _ALIASES.get(name)


def get_activation(name: str) -> Activation:
    """Return the function for `name`. Raises `KeyError` unless `find_activation` knows it."""
    if (activation := find_activation(name)) is None:
        raise KeyError(name)
    return activation


def make_bipolar(shape: str, in_scale: float = 1.0) -> Activation:
    """Return the function `shape` with its range rescaled from [0, 1] to [-1, 1]."""
    return Activation(shape, in_scale=in_scale, out_scale=2.0, out_shift=-1.0)


def build_activation_table(**table: Activation | str) -> dict[str, Activation]:
    """Return `table` with each value as an `Activation` whose `name` is its key."""
    return {
        name: Activation(entry, name=name) if isinstance(entry, str) else replace(entry, name=name)
        for name, entry in table.items()
    }
