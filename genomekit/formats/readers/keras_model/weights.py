"""The arrays of each layer, in the two HDF5 layouts of Keras.

The legacy layout, of `.h5` files, lists `layer_names`, and `weight_names` in each layer's group.
That of `.keras` and `.weights.h5` files has paths such as `layers/dense_1/vars/0`, in which a
layer is named after its class and its index among the layers of that class.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np

from genomekit.formats.containers.hdf5 import Hdf5Contents, read_hdf5
from genomekit.formats.readers.keras_model.architecture import KerasLayer

_ATTRIBUTE_NAMES = re.compile(r"model_config|keras_version|(layer|weight)_names\d*")
_OPTIMIZER_PATHS = re.compile(r"optimizer(_weights)?|_?(compile_)?metrics")
# The attribute that holds a model's layers has had these names.
_LAYER_CONTAINERS = ("layers", "_layers", "_layer_checkpoint_dependencies", "_operations")
_VARIABLE_PATH = re.compile(r"(?:(.*)/)?vars/(\d{1,4})")
_NUMBERED_NAME = re.compile(r"(.*?)(?:_(\d{1,9}))?", re.DOTALL)


class StoredLayer(NamedTuple):
    """A group of the file, and the name and value of each of its arrays in order."""

    name: str
    weights: list[tuple[str, np.ndarray | None]]


class WeightsFile:
    """The HDF5 file `data`. Its errors are those of `read_hdf5`.

    Attributes:
        is_legacy: Whether `layers` has the model's own layer names, in order, rather than paths.
    """

    def __init__(self, data: bytes) -> None:
        contents = read_hdf5(data, _ATTRIBUTE_NAMES, _OPTIMIZER_PATHS)
        attributes = contents.groups[""]
        self.model_config = "".join(attributes.get("model_config", ()))
        self.release = "".join(attributes.get("keras_version", ())) or None
        root = "model_weights" if "model_weights" in contents.groups else ""
        self.is_legacy = bool({"layer_names", "layer_names0"} & contents.groups[root].keys())
        self.layers = _list_legacy(contents, root) if self.is_legacy else _list_by_path(contents)

    def assign_weights(self, model: KerasLayer) -> None:
        """Set the `weights` of the layers in `model`. Raises `ValueError` if they do not fit."""
        if self.is_legacy:
            _assign_legacy(model, self.layers)
        else:
            _assign_by_path(model, self.layers)


def split_numbered_name(name: str) -> tuple[str, int]:
    """Return the stem and the index of a name such as `dense_2`. `dense` has the index 0."""
    match = _NUMBERED_NAME.fullmatch(name)
    assert match is not None
    return match[1], int(match[2] or 0)


def remove_container(path: str) -> str | None:
    """Return the rest of a `path` that starts in a model's list of layers, or else None."""
    container, _, rest = path.partition("/")
    return rest if container in _LAYER_CONTAINERS and rest else None


def _read_names(attributes: dict[str, list[str]], key: str) -> list[str]:
    """Return the list `key`, which Keras splits into numbered attributes if it is long."""
    chunk_keys = takewhile(attributes.__contains__, (f"{key}{index}" for index in count()))
    return attributes.get(key) or [name for chunk in chunk_keys for name in attributes[chunk]]


def _list_legacy(contents: Hdf5Contents, root: str) -> list[StoredLayer]:
    layers = []
    for name in _read_names(contents.groups[root], "layer_names"):
        path = f"{root}/{name}".removeprefix("/")
        weight_names = _read_names(contents.groups[path], "weight_names")
        layers.append(
            StoredLayer(name, [(x, contents.arrays[f"{path}/{x}"]) for x in weight_names])
        )
    return layers


def _list_by_path(contents: Hdf5Contents) -> list[StoredLayer]:
    # Keras 2 on Windows joined paths with backslashes.
    groups = (path.replace("\\", "/") for path in contents.groups)
    variables: dict[str, dict[int, np.ndarray | None]] = {
        path.removesuffix("/vars"): {} for path in groups if path.endswith("/vars")
    }
    for path, array in contents.arrays.items():
        if match := _VARIABLE_PATH.fullmatch(path.replace("\\", "/")):
            variables.setdefault(match[1] or "", {})[int(match[2])] = array
    return [
        StoredLayer(
            path, [(str(index), variables[path][index]) for index in sorted(variables[path])]
        )
        for path in sorted(
            variables, key=lambda path: list(map(split_numbered_name, path.split("/")))
        )
    ]


def _assign_by_path(model: KerasLayer, stored_layers: list[StoredLayer]) -> None:
    """Assign `stored_layers`, whose paths are relative to `model`."""
    trees: dict[str, dict[int, list[StoredLayer]]] = defaultdict(dict)
    for path, weights in stored_layers:
        if rest := remove_container(path):
            name, _, subpath = rest.partition("/")
            stem, index = split_numbered_name(name)
            trees[stem.replace("_", "")].setdefault(index, []).append(StoredLayer(subpath, weights))
    layers_by_class = defaultdict(list)
    for layer in model.sublayers:
        layers_by_class[layer.class_name.lower()].append(layer)
    for class_name, layers in layers_by_class.items():
        # Keras 2.13 skipped every other index, and some releases omit a layer with no weights.
        tree_by_index = trees[class_name]
        indexes = sorted(tree_by_index) if len(tree_by_index) == len(layers) else range(len(layers))
        for layer, index in zip(layers, indexes, strict=True):
            tree = tree_by_index.get(index, [])
            if layer.is_model:
                _assign_by_path(layer, tree)
            else:
                layer.weights = [array for _, weights in tree for _, array in weights]


def _assign_legacy(model: KerasLayer, stored_layers: list[StoredLayer]) -> None:
    stored_layers = [stored for stored in stored_layers if stored.weights]
    layer_by_name = {layer.name: layer for layer in model.sublayers}
    if all(stored.name in layer_by_name for stored in stored_layers):
        layers = [layer_by_name[stored.name] for stored in stored_layers]
    else:  # A separate config may be of another instance. `load_weights` goes by order too.
        layers = [layer for layer in model.sublayers if any(_iterate_weighted_layers(layer))]
    if len(layers) != len(stored_layers):
        raise ValueError(f"{len(layers)} layers need weights, and {len(stored_layers)} have them")
    for layer, stored in zip(layers, stored_layers, strict=True):
        if layer.is_model:
            _assign_nested(layer, stored)
        else:
            layer.weights = [array for _, array in stored.weights]


def _assign_nested(model: KerasLayer, stored: StoredLayer) -> None:
    """Distribute the one list of a nested model, in which the trainable weights come first."""
    layers = list(_iterate_weighted_layers(model))
    layer_by_name = {layer.name: layer for layer in layers}
    # A weight's name is `owner/role:0`. The owner is the layer's name unless it was renamed.
    parts = [re.sub(r":\d+$", "", f"/{name}").split("/")[-2:] for name, _ in stored.weights]
    if len(layer_by_name) == len(layers) and {owner for owner, _ in parts} == layer_by_name.keys():
        for (owner, _), (_, array) in zip(parts, stored.weights, strict=True):
            layer_by_name[owner].weights.append(array)
        return
    if len({bool(layer.config.get("trainable", True)) for layer in layers}) > 1:
        raise model.make_unsupported_error(
            "is a nested, partly frozen model whose weights are not named after its layers",
            "Save it as a .keras file.",
        )
    arrays_by_role = defaultdict(list)
    for (_, role), (_, array) in zip(parts[::-1], stored.weights[::-1], strict=True):
        arrays_by_role[role].append(array)
    for layer in layers:
        roles = filter(arrays_by_role.get, list_weight_roles(layer))
        layer.weights = [arrays_by_role[role].pop() for role in roles]


def list_weight_roles(layer: KerasLayer) -> list[str]:
    """Return the names of the weights that the config of a supported `layer` calls for."""
    get = layer.config.get
    match layer.class_name:
        case "Dense":
            return ["kernel", "bias"] if get("use_bias", get("bias", True)) else ["kernel"]
        case "BatchNormalization" | "BatchNormalizationV1" | "BatchNormalizationV2":
            learned = ["gamma"] * bool(get("scale", True)) + ["beta"] * bool(get("center", True))
            return [*learned, "moving_mean", "moving_variance"]
        case "Normalization" if get("mean") is None:
            return ["mean", "variance", "count"]
        case "PReLU":
            return ["alpha"]
    return []


def _iterate_weighted_layers(layer: KerasLayer) -> Iterator[KerasLayer]:
    if list_weight_roles(layer):
        yield layer
    for sublayer in layer.sublayers:
        yield from _iterate_weighted_layers(sublayer)
