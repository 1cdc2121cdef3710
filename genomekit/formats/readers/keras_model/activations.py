"""The activation functions and activation layers of Keras, as each release defines them."""

import re
from typing import Any

from genomekit.formats.activations import get_activation
from genomekit.formats.readers.keras_model.architecture import is_keras_module
from genomekit.model import Activation
from genomekit.model.activation import make_formula_activation

type Release = tuple[int, ...]

SOFTMAX_NAMES = ("softmax", "softmax_v2")
LOG_SOFTMAX_NAMES = ("log_softmax", "log_softmax_v2")

# The first release with each name, and its name in the shared table. In an earlier release, the
# name is that of a user's function, which need not compute the same.
_SHARED_FUNCTIONS: dict[str, tuple[Release, str]] = {
    **{name: ((0,), name) for name in ("linear", "relu", "sigmoid", "tanh", "elu", "selu")},
    **{name: ((0,), name) for name in ("softplus", "softsign", "relu6", "log_sigmoid")},
    "exponential": ((0,), "exp"),
    "swish": ((2, 3, 99), "swish"),
    "silu": ((2, 3, 99), "silu"),
    "gelu": ((2, 4), "gelu"),
    "mish": ((2, 12), "mish"),
    **{name: ((3,), name) for name in ("celu", "hard_tanh", "hard_swish", "tanh_shrink")},
    "hard_sigmoid": ((3,), "hardsigmoid"),
    "hard_silu": ((3,), "hardswish"),
}
_KERAS_3_FORMULAS = {
    "hard_shrink": "0 if abs(x) <= 0.5 else x",
    "soft_shrink": "x - clip(x, -0.5, 0.5)",
    "sparse_plus": "0 if x <= -1 else (x + 1) ** 2 / 4 if x < 1 else x",
    "sparse_sigmoid": "clip((x + 1) / 2, 0, 1)",
    "squareplus": "(x + sqrt(x * x + 4)) / 2",
}


def parse_release(text: str | None) -> Release:
    """Return the numbers of a `keras_version`. Only Keras 3 omits it from a config."""
    if text is None:
        return (3,)
    if text.endswith("-tf"):  # tf.keras up to TensorFlow 2.2, which also took `tf.nn` functions.
        return (2, 3, 99)
    return tuple(int(digits) for digits in re.findall(r"\d{1,9}", text)[:3])


def get_function_name(field: Any, layer_name: str) -> tuple[str, bool]:
    """Return the name in an `activation` field, and whether Keras may be what defines it.

    A lambda is named after its layer, so that each one gets its own formula.
    """
    match field:
        case "<lambda>" | {"class_name": "__lambda__"} | {"value": _}:
            return f"{layer_name}_activation", False
        case {"class_name": "function", "config": str(name)}:
            # Keras 3 does not record the module of `tf.nn.softmax`, whose name is distinctive.
            return name, is_keras_module(field.get("module")) or name.endswith("softmax_v2")
        case {"class_name": name}:
            return str(name), False
    return str(field or "linear"), True


def find_function_activation(name: str, release: Release) -> Activation | None:
    """Return the elementwise function that `release` calls `name`, or None if it has none."""
    if name in _SHARED_FUNCTIONS and release >= _SHARED_FUNCTIONS[name][0]:
        return get_activation(_SHARED_FUNCTIONS[name][1])
    if name == "hard_sigmoid":
        return Activation("identity", 0.2, 0.5, 0.0, 1.0, name=name)
    if name == "leaky_relu" and release >= (2, 3, 99):
        return Activation("leaky_relu", parameter=0.2)
    if name in _KERAS_3_FORMULAS and release >= (3,):
        return make_formula_activation(_KERAS_3_FORMULAS[name], name)
    return None


def find_layer_activation(class_name: str, config: dict[str, Any]) -> Activation | None:
    """Return the function of an elementwise layer that has no weights, or else None."""
    match class_name:
        case "LeakyReLU":
            slope = config.get("negative_slope", config.get("alpha", 0.3))
            return Activation("leaky_relu", parameter=float(read_numbers(slope)))
        case "ELU":
            return Activation("elu", parameter=float(read_numbers(config.get("alpha", 1.0))))
        case "ThresholdedReLU":
            return _build_relu(0.0, float(read_numbers(config.get("theta", 1.0))), None)
        case "ReLU":
            maximum = config.get("max_value")
            return _build_relu(
                float(read_numbers(config.get("negative_slope", 0.0))),
                float(read_numbers(config.get("threshold", 0.0))),
                None if maximum is None else float(read_numbers(maximum)),
            )
    return None


def read_numbers(field: Any) -> Any:
    """Return the number or the nested lists in a config `field`, which may be a tagged object."""
    match field:
        case {"config": {"value": value}} | {"value": value} | {"items": value}:
            return value
    return field


def _build_relu(slope: float, threshold: float, maximum: float | None) -> Activation:
    if threshold == 0:
        shape, parameter = ("leaky_relu", slope) if slope else ("relu", None)
        return Activation(shape, high=maximum, parameter=parameter)
    upper = "x" if maximum is None else f"clip(x, 0, {maximum!r})"
    lower = f"{slope!r} * (x - {threshold!r})" if slope else "0"
    return make_formula_activation(f"{upper} if x > {threshold!r} else {lower}", "thresholded_relu")
