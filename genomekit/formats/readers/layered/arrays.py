"""Collection of the numeric arrays in nested containers, and their roles by name."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from genomekit.errors import InvalidError
from genomekit.files import MAX_BYTES
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.readers.layered.training_names import is_training_name

_MAX_ARRAYS = 10_000
_MAX_ELEMENTS = MAX_BYTES // 8
_MAX_DEPTH = 12
_MAX_VISITS = 200_000

_WORD = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{})(?![a-z])"
_ROLES = {
    "bias": re.compile(_WORD.format("bias(?:es)?|intercepts?|b[sho]?")),
    "weight": re.compile(_WORD.format("weights?|kernel|coefs?|theta|w(?:s|ih|xh|ho|hy|h|o)?")),
}


class NamedArray(NamedTuple):
    name: str
    """The dotted path of the array in its file."""
    values: np.ndarray

    @property
    def role(self) -> str | None:
        """`weight` or `bias`, by the last word of the name that indicates either, or None."""
        return self._split_name()[0]

    @property
    def layer_name(self) -> str:
        """The name without the role's word, which a layer's weights and biases share."""
        return self._split_name()[1]

    def _split_name(self) -> tuple[str | None, str]:
        name = self.name
        matches = [(m.span(), role) for role in _ROLES for m in _ROLES[role].finditer(name)]
        if not matches:
            return None, name
        (start, end), role = max(matches)
        return role, (name[:start] + name[end:]).strip("._/ ")


@dataclass
class ArrayCollection:
    """The arrays and related values of a file that was saved by `tool`."""

    tool: str
    arrays: list[NamedArray] = field(default_factory=list)
    activations: dict[str, str] = field(default_factory=dict)
    """The strings whose path contains "activation", by path."""
    fitness: float | None = None
    is_ordered: bool = True
    """Whether the container preserves the order in which the arrays were saved."""
    is_torch: bool = False
    scalars: list[NamedArray] = field(default_factory=list)
    """Single numbers that are neither a bias nor the fitness."""
    state_dict_names: set[str] = field(default_factory=set)
    """The names of the tensors in a model's own state_dict, all of which `forward` may use."""
    record: str | None = None
    """In a file that genomekit wrote, the model's JSON without its arrays."""

    def add_array(self, array: NamedArray, *, is_from_list: bool) -> None:
        """Store `array` as the fitness, a scalar, one array, or one array per leading index."""
        name, values = array
        if values.ndim == 0 and array.role != "bias":
            if name.lower() == "fitness" and math.isfinite(values):
                self.fitness = float(values)
            else:
                self.scalars.append(array)
        elif 0 < len(np.atleast_1d(values)) <= _MAX_ARRAYS and (
            (values.ndim == 3 and (is_from_list or name.lower() in ("weights", "biases")))
            or (values.ndim == 2 and name.lower().endswith("biases") and 1 not in values.shape)
        ):
            # A list of arrays with equal shapes is indistinguishable from a single array.
            for index, item in enumerate(values):
                self.arrays.append(NamedArray(f"{name}.{index}".lstrip("."), item))
        else:
            self.arrays.append(array)


def collect_arrays(
    root: Any, tool: str, load_tensor: Callable[[PickleStub], np.ndarray | None] | None = None
) -> ArrayCollection:
    """Collect the arrays, activation names and fitness under `root`, in depth-first order.

    `load_tensor` converts the stubs that stand for tensors. Raises `InvalidError` over a limit.
    """
    collection = ArrayCollection(tool)
    element_count = 0
    tensor_names_by_parent: dict[tuple[int, ...], list[str]] = defaultdict(list)
    stack: list[tuple[str, Any, tuple[int, ...]]] = [("", root, ())]
    for _ in range(_MAX_VISITS):
        if not stack:
            for names in tensor_names_by_parent.values():
                if any(name.endswith("weight") or "_buffers." in name for name in names):
                    collection.state_dict_names.update(names)
            return collection
        name, value, ancestor_ids = stack.pop()
        if isinstance(value, np.ndarray) and value.dtype.kind == "U" and value.size < _MAX_ARRAYS:
            value = decode_strings(value)
        tensor = load_tensor(value) if load_tensor and isinstance(value, PickleStub) else None
        if tensor is not None:
            value = tensor
            tensor_names_by_parent[ancestor_ids].append(name)
        if (values := _convert_to_array(value)) is not None:
            element_count += values.size
            is_from_list = isinstance(value, list | tuple)
            collection.add_array(NamedArray(name, values), is_from_list=is_from_list)
        elif isinstance(value, str) and "activation" in name.lower():
            collection.activations[name] = value[:100]
        elif len(ancestor_ids) < _MAX_DEPTH and id(value) not in ancestor_ids:
            children = [
                (".".join(filter(None, (name, key))), child, (*ancestor_ids, id(value)))
                for key, child in _iterate_children(value)
                if not _is_training_log(key, child)
            ]
            stack += reversed(children)
        is_over_limit = len(collection.arrays) > _MAX_ARRAYS or element_count > _MAX_ELEMENTS
        if is_over_limit or len(stack) > _MAX_VISITS:
            break
    message = "the file exceeds the size limits of a layered model"
    raise InvalidError.from_problem("too-large", "$", message, "Save only the weights and biases.")


def decode_strings(array: np.ndarray) -> list[str]:
    """Return the strings of a Unicode `array`. NumPy's own conversion keeps invalid code points."""
    code_units = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).view(np.uint8)
    rows = code_units.reshape(array.size, array.itemsize)
    return [row.tobytes().decode("utf-32-le", "replace").rstrip("\0") for row in rows]


def _is_training_log(key: str, value: Any) -> bool:
    """Return whether `value` is a list of per-epoch records, which can be long and has no layer."""
    is_records = isinstance(value, list) and all(type(item) in (dict, tuple) for item in value)
    return is_records and is_training_name(key)


def _convert_to_array(value: Any) -> np.ndarray | None:
    if type(value) in (list, tuple):
        if not _is_numeric_list(value):
            return None
    elif not isinstance(value, np.ndarray) and type(value) not in (int, float):
        return None
    try:
        values = np.asarray(value)
    except ValueError, OverflowError:
        return None
    return values if values.dtype.kind in "fiu" else None


def _is_numeric_list(value: Any) -> bool:
    """Return whether `value` is a rectangular list of numbers with at most three dimensions."""
    level = [value]
    for _ in range(3):
        if len(set(map(len, level))) > 1 or len(level) * len(level[0]) > _MAX_ELEMENTS:
            return False
        level = [item for items in level for item in items]
        item_types = set(map(type, level))
        if not item_types or not item_types <= {list, tuple}:
            return bool(item_types) and item_types <= {int, float}
    return False


def _iterate_children(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, PickleStub) and value.name == "_reconstruct":  # A NumPy object array.
        if type(value.state) is tuple and value.state:
            yield from _iterate_children(value.state[-1])
    elif isinstance(value, PickleStub):
        arguments = value.args if value.name == "OrderedDict" and value.args else ()
        if len(arguments) == 1 and isinstance(arguments[0], list):  # Python 2's representation.
            pairs = (pair for pair in arguments[0] if type(pair) is list and len(pair) == 2)
            yield from ((key, child) for key, child in pairs if isinstance(key, str))
        for container in (value.entries, value.items, value.attributes):
            yield from _iterate_children(container)
    elif isinstance(value, dict):
        for key, child in value.items():
            if isinstance(key, str | int):
                # Omitting these two gives a pickled torch module the names of its state_dict.
                yield "" if key in ("_modules", "_parameters") else str(key)[:200], child
    elif isinstance(value, list | tuple):
        yield from ((str(index), child) for index, child in enumerate(value))
