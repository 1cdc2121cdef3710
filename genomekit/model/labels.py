"""The labels and display names of a network's inputs and outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from genomekit.errors import UsageError
from genomekit.model.genome import Genome
from genomekit.model.layered import LayeredModel
from genomekit.model.population import Model


def apply_labels[M: Model](
    model: M, inputs: Sequence[str] | None = None, outputs: Sequence[str] | None = None
) -> M:
    """Return `model` with the labels `inputs` and `outputs`; None keeps the existing ones.

    Raises `UsageError` unless there is one label for each input or output.
    """
    sides = ("input", inputs, model.input_count), ("output", outputs, model.output_count)
    for side, names, count in sides:
        if isinstance(names, str | Mapping):
            raise UsageError(f"{side}_names must be a list of names in order, got {names!r}")
        if names is not None and len(names) != count:
            raise UsageError(f"expected {count} {side} names, got {len(names)}")
    changes: dict[str, object] = {}
    if isinstance(model, LayeredModel):
        changes = {f"{side}_labels": tuple(names) for side, names, _ in sides if names is not None}
    elif isinstance(model, Genome) and (inputs is not None or outputs is not None):
        labels = dict(zip(model.inputs, inputs or (), strict=False))
        labels |= zip(model.outputs, outputs or (), strict=False)
        changes["nodes"] = [
            replace(node, label=labels[node.id]) if node.id in labels else node
            for node in model.nodes
        ]
    return model.replace(**changes) if changes else model  # type: ignore[return-value]


def get_input_names(model: Model) -> list[str]:
    """Return the label of each input of `model`, or `in 0`, `in 1`, ... where it has none."""
    labels = model.input_labels or (None,) * model.input_count
    return [label or f"in {index}" for index, label in enumerate(labels)]


def get_class_names(model: Model) -> list[str]:
    """Return the class of each output of `model`. Raises `UsageError` if it has no classes."""
    options = model.task.options if model.task and model.task.data else {}
    has_targets = "outputs" in options and "classes" not in options
    if has_targets or (model.task and model.task.fitness == "r2"):
        raise UsageError("the network was trained for regression, so it has no classes")
    if model.output_count == 1:
        raise UsageError(
            "expected one output for each class, but the network has one output. Omit --labels to "
            "print it. For a binary classifier with a sigmoid, a value above 0.5 means class 1."
        )
    if not (model.output_labels and all(model.output_labels)):
        raise UsageError(
            "the network's outputs have no class names. Print their index with --argmax, or name "
            "them with `genomekit convert --output-names`."
        )
    return get_output_names(model)


def get_output_names(model: Model) -> list[str]:
    """Return the label of each output of `model`, or `out 0`, `out 1`, ... where it has none."""
    labels = model.output_labels or (None,) * model.output_count
    return [label or f"out {index}" for index, label in enumerate(labels)]
