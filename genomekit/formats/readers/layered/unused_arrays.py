"""The arrays and scalars that belong to no layer: which are dropped, and which need an option."""

from collections.abc import Collection
from dataclasses import replace

from genomekit.errors import InvalidError, suggest_name
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.layered.arrays import ArrayCollection, NamedArray
from genomekit.formats.readers.layered.training_names import (
    is_optimizer_name,
    is_scaling_name,
    is_statistic_name,
    is_training_name,
)


def drop_training_state(collection: ArrayCollection) -> ArrayCollection:
    """Return `collection` without the arrays and scalars that only describe the training run.

    The name decides this only outside a state_dict, and never for a layer's own arrays, so that a
    layer named `history` is kept.
    """
    weights = [array for array in collection.arrays if array.role == "weight"]
    layer_names = {array.layer_name for array in weights if array.values.ndim > 1}

    def is_training_array(array: NamedArray) -> bool:
        is_in_layer = array.role and array.layer_name in layer_names
        return is_training_name(array.name) and (is_optimizer_name(array.name) or not is_in_layer)

    def is_training_scalar(scalar: NamedArray) -> bool:
        is_unnamed = scalar.name.replace(".", "").isdigit()
        return is_unnamed or is_statistic_name(scalar.name)

    protected = collection.state_dict_names
    return replace(
        collection,
        arrays=[a for a in collection.arrays if a.name in protected or not is_training_array(a)],
        scalars=[s for s in collection.scalars if s.name in protected or not is_training_scalar(s)],
    )


def drop_ignored(collection: ArrayCollection, names: Collection[str]) -> ArrayCollection:
    """Return `collection` without the arrays in `names`. Raises `InvalidError` if one is absent."""
    stored_names = [array.name for array in (*collection.arrays, *collection.scalars)]
    for name in sorted(set(names).difference(stored_names)):
        message = f"the option ignore names {name!r}, which is not in the file"
        hint = suggest_name(name, stored_names)
        raise InvalidError.from_problem("no-such-layer", "$", message, hint)
    return replace(
        collection,
        arrays=[array for array in collection.arrays if array.name not in names],
        scalars=[scalar for scalar in collection.scalars if scalar.name not in names],
    )


def check_unused(
    collection: ArrayCollection, used_names: Collection[str], context: ImportContext
) -> None:
    """Record a guess if an array or a scalar outside `used_names` could affect the outputs."""
    # Outside a state_dict, integers are sizes and counts unless their name indicates scaling.
    unused_names = []
    for name, values in (*collection.arrays, *collection.scalars):
        is_parameter = values.dtype.kind == "f" or name in collection.state_dict_names
        if name not in used_names and (is_parameter or is_scaling_name(name)):
            unused_names.append(name)
    if unused_names:
        listing = ", ".join(unused_names[:12]) + ", ..." * (len(unused_names) > 12)
        context.record_guess(
            f"{listing} belongs to no dense layer, and may affect the outputs",
            "If the model does not use it, or you apply it yourself, exclude it with "
            "--option ignore=NAME,NAME, or name the layers to use with --option layers=A,B.",
            unused_names[0],
            ignore=",".join([*context.options.get("ignore", ()), *unused_names]),
        )
