"""The layers in a Keras config, and the order in which the input passes through them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from genomekit.errors import InvalidError, UnsupportedError, UsageError, suggest_name
from genomekit.formats.custom_functions import sanitize_name
from genomekit.formats.plugin import ImportContext

MAX_LAYERS = 2000

_MODEL_CLASSES = ("Sequential", "Functional", "Model")
_PACKAGES = ("keras", "keras_core", "tensorflow", "tf_keras")


@dataclass
class KerasLayer:
    """A layer or a model, as its config describes it.

    Attributes:
        is_built_in: Whether `class_name` is that of Keras, and not a user's class.
        calls: The arguments of each call of this layer in a Functional model.
        sublayers: A model's layers, in the order of `model.layers`.
        weights: The arrays of a layer that is not a model, in the order of `layer.weights`.
    """

    class_name: str
    name: str
    config: dict[str, Any]
    is_built_in: bool
    calls: list[Any]
    sublayers: list[KerasLayer]
    weights: list[np.ndarray | None] = field(default_factory=list)

    @property
    def is_model(self) -> bool:
        return self.is_built_in and self.class_name in _MODEL_CLASSES

    @property
    def path(self) -> str:
        """The location to report in a problem."""
        return f"layer {sanitize_name(self.name)!r}"

    def make_unsupported_error(self, cause: str, hint: str = "") -> UnsupportedError:
        """Return the error that names this layer. `cause` is a predicate."""
        message = f"{sanitize_name(self.class_name)} {cause}"
        hint = hint or "Only models that are one chain of dense layers are read."
        return UnsupportedError.from_problem("unsupported", self.path, message, hint)


class _TensorReference(NamedTuple):
    layer_name: str
    call_index: int


def parse_layer(document: dict[str, Any]) -> KerasLayer:
    """Return the layer or model in `document`. Raises built-in errors if that is malformed."""
    config = document.get("config", {})
    if isinstance(config, list):  # A Sequential before Keras 2.2.3.
        config = {"layers": config}
    class_name = str(document["class_name"])
    layer = KerasLayer(
        class_name,
        str(document.get("name") or config.get("name") or class_name),
        config,
        is_keras_module(document.get("module", "keras")),
        list(document.get("inbound_nodes") or ()),
        [],
    )
    if layer.is_model:
        layer.sublayers = list(map(parse_layer, config["layers"]))
        if (shape := config.get("build_input_shape")) and layer.sublayers:
            layer.sublayers[0].config.setdefault("batch_input_shape", shape)
    return layer


def is_keras_module(module: object) -> bool:
    """Return whether the `module` field of a config names a part of Keras or TensorFlow."""
    return isinstance(module, str) and module.partition(".")[0] in _PACKAGES


def list_chain(model: KerasLayer, context: ImportContext) -> list[KerasLayer]:
    """Return the layers from the input of `model` to its output, with nested models expanded.

    Raises:
        UnsupportedError: The layers are not one chain.
        UsageError: The option `output` names no output of `model`.
    """
    if not model.is_model:
        raise model.make_unsupported_error(
            "is a subclassed model, whose computation is Python code that the file does not have",
            "Save it with model.save_weights(), and pass its activations as an option.",
        )
    chain: list[KerasLayer] = []
    stack = _list_direct_chain(model, _select_output(model, context))[::-1]
    for _ in range(MAX_LAYERS):
        if not stack:
            return chain
        layer = stack.pop()
        if not layer.is_model:
            chain.append(layer)
        elif len(outputs := _list_outputs(layer)) > 1:
            raise layer.make_unsupported_error(f"is a nested model with {len(outputs)} outputs")
        else:
            stack += reversed(_list_direct_chain(layer, next(iter(outputs), None)))
    message = f"the model has over {MAX_LAYERS:,} layers"
    raise InvalidError.from_problem("too-large", "$", message, "Save a smaller model.")


def _list_outputs(model: KerasLayer) -> list[_TensorReference]:
    return list(_find_references(model.config.get("output_layers")))


def _select_output(model: KerasLayer, context: ImportContext) -> _TensorReference | None:
    """Return the output to read from a Functional `model`, or None for a Sequential."""
    outputs = _list_outputs(model)
    names = [output.layer_name for output in outputs]
    name = context.options.get("output")
    if name is not None and name not in names:
        hint = suggest_name(name, names) if names else "A Sequential has only one."
        raise UsageError(f"the model has no output {name!r}. {hint}")
    if name is not None and names.count(name) > 1:
        raise model.make_unsupported_error(
            f"has {names.count(name)} outputs from the layer {name!r}"
        )
    if name is None and len(outputs) > 1:
        listing = ", ".join(repr(sanitize_name(name)) for name in names[:8])
        context.record_guess(
            f"the model's outputs are {listing}, and a network has one row of numbers",
            "Name the one to read with --option output=NAME.",
            output=sanitize_name(names[0]),
        )
    return outputs[0 if name is None else names.index(name)] if outputs else None


def _list_direct_chain(model: KerasLayer, output: _TensorReference | None) -> list[KerasLayer]:
    """Return the sublayers of `model` that lead to `output`, in order."""
    if model.class_name == "Sequential":
        return model.sublayers
    if output is None:
        raise ValueError("a Functional model has no output_layers")
    layer_by_name = {layer.name: layer for layer in model.sublayers}
    chain, reference = [], output
    for _ in range(MAX_LAYERS):
        layer = layer_by_name[reference.layer_name]
        chain.append(layer)
        if not layer.calls:
            if (input_count := len(list(_find_references(model.config["input_layers"])))) != 1:
                raise model.make_unsupported_error(f"has {input_count} inputs, expected 1")
            return chain[::-1]
        # Releases disagree on whether the construction of a nested model counts as its first call.
        if layer.is_model and len(layer.calls) > 1:
            raise layer.make_unsupported_error(
                f"is a nested model that is called {len(layer.calls)} times"
            )
        call = layer.calls[reference.call_index if len(layer.calls) > 1 else 0]
        if any(isinstance(x, dict) and x.get("training") for x in _walk_json(call)):
            raise layer.make_unsupported_error(
                "is called with training=True, so it has no fixed outputs"
            )
        reference, *others = _find_references(call)
        if others:
            raise layer.make_unsupported_error(f"joins {len(others) + 1} branches")
    raise ValueError(f"the layers form a cycle, or a chain of over {MAX_LAYERS:,}")


def _find_references(value: Any) -> Iterator[_TensorReference]:
    """Yield each `[layer name, call index, tensor index]`, however a release nests them."""
    for item in _walk_json(value):
        match item:
            case [str(layer_name), int(call_index), int(), *_]:
                yield _TensorReference(layer_name, call_index)


def _walk_json(value: Any) -> Iterator[Any]:
    stack = [value]
    while stack:
        yield (value := stack.pop())
        if isinstance(value, dict | list):
            stack += reversed(value.values() if isinstance(value, dict) else value)
