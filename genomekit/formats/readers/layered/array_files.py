"""Extraction of the arrays from NumPy, safetensors, JSON and pickle files."""

import json
import re
from operator import itemgetter
from typing import Any

import numpy as np

from genomekit.errors import InvalidError
from genomekit.formats.containers import archives
from genomekit.formats.containers.compression import make_corruption_error
from genomekit.formats.containers.pickles import peek_pickle, read_pickles, unpickle
from genomekit.formats.containers.source import Source
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.readers.layered.arrays import ArrayCollection, collect_arrays, decode_strings
from genomekit.formats.readers.layered.training_names import is_optimizer_name
from genomekit.formats.readers.layered.unused_arrays import drop_training_state
from genomekit.formats.readers.neat_python.objects import has_neat_python_networks
from genomekit.formats.signatures import has_sklearn_mlp

RECORD_KEY = "genomekit"
"""The key under which genomekit's own files store the model's JSON without its arrays."""

_OBJECT_ARRAY_HEADER = re.compile(rb"(?s)\x93NUMPY\x01...\{'descr': '\|O',[^\n]*\n")
_SAFETENSORS_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}


def get_array_names(layer_index: int, is_torch: bool) -> tuple[str, str]:
    """Return the names under which genomekit saves a layer's weights and biases."""
    if is_torch:  # In a `Sequential`, the activations have the odd indexes.
        return f"{2 * layer_index}.weight", f"{2 * layer_index}.bias"
    return f"W{layer_index}", f"b{layer_index}"


def convert_bfloat16(bits: np.ndarray) -> np.ndarray:
    """Return the float32 values of bfloat16 `bits`, which have the dtype uint16."""
    return (bits.astype(np.uint32) << 16).view(np.float32)


def is_npz(source: Source) -> bool:
    """Return whether `source` is an `.npz` file other than TensorNEAT's."""
    names = set(archives.list_arrays(source))
    return bool(names) and not {"nodes", "conns"} <= names


def read_npz(source: Source) -> ArrayCollection:
    """Collect the arrays of an `.npz` file. Raises `InvalidError` if it is corrupt."""
    arrays = {
        name: _parse_array(archives.read_member(source, f"{name}.npy"), name)
        for name in archives.list_arrays(source)
    }
    record = arrays.pop(RECORD_KEY, None)
    collection = collect_arrays(arrays, "NumPy")
    if isinstance(record, np.ndarray):
        collection.record = "".join(decode_strings(record.ravel()[:1]))
    return collection


def is_safetensors(source: Source) -> bool:
    """Return whether `source` starts with a 64-bit header size and a JSON object."""
    return source.data[4:10] == b'\0\0\0\0{"'


def read_safetensors(source: Source) -> ArrayCollection:
    """Collect the tensors of a safetensors file. Raises `InvalidError` if it is corrupt."""
    from safetensors import SafetensorError, deserialize

    try:
        tensors: Any = deserialize(source.data)  # type: ignore[no-untyped-call]
        arrays = {name: _decode_tensor(item) for name, item in sorted(tensors, key=itemgetter(0))}
    except (SafetensorError, ValueError) as error:
        message = f"the safetensors file is corrupt or truncated ({error})"
        raise make_corruption_error(message) from None
    collection = collect_arrays(arrays, "safetensors")
    collection.is_ordered, collection.is_torch = False, True
    collection.state_dict_names = {name for name in arrays if not is_optimizer_name(name)}
    header = json.loads(source.data[8 : 8 + int.from_bytes(source.data[:8], "little")])
    collection.record = (header.get("__metadata__") or {}).get(RECORD_KEY)
    return collection


def has_weight_lists(source: Source) -> bool:
    """Return whether `source` has a matrix that is named as weights or nested in lists only."""
    if _OBJECT_ARRAY_HEADER.match(source.data):
        return True
    if source.json is None:
        if has_sklearn_mlp(source) or (value := peek_pickle(source)) is None:
            return False
        if _is_pygad_run(value) or has_neat_python_networks(source):
            return False
    elif not re.search(r"\[\s*\[", source.text):
        return False
    try:
        arrays = drop_training_state(source.parse_once(read_weight_lists)).arrays
    except InvalidError:
        return False
    return any(
        array.values.ndim == 2 and (array.role == "weight" or array.name.replace(".", "").isdigit())
        for array in arrays
    )


def read_weight_lists(source: Source) -> ArrayCollection:
    """Collect the arrays of a JSON document, an `.npy` object array or a pickle file."""
    if source.json is not None:
        return collect_arrays(source.json, "JSON")
    if _OBJECT_ARRAY_HEADER.match(source.data):
        return collect_arrays(_parse_array(source.data, "$"), "NumPy")
    values = read_pickles(source)
    return collect_arrays(values[0] if len(values) == 1 else values, "pickle")


def _is_pygad_run(value: object) -> bool:
    """Return whether `value` is a PyGAD `GA`, whose matrices are only the initial weights."""
    return isinstance(value, PickleStub) and value.module.startswith("pygad") and value.name == "GA"


def _parse_array(data: bytes, path: str) -> Any:
    """Parse `.npy` content. NumPy saves a ragged list of arrays as a pickle after the header."""
    if header := _OBJECT_ARRAY_HEADER.match(data):
        return unpickle(data, header.end()).value
    return archives.parse_npy(data, path)


def _decode_tensor(tensor: dict[str, Any]) -> np.ndarray:
    if tensor["dtype"] not in _SAFETENSORS_DTYPES:
        return np.zeros(0)  # Quantised weights are meaningless without their scales.
    values = np.frombuffer(tensor["data"], _SAFETENSORS_DTYPES[tensor["dtype"]])
    values = convert_bfloat16(values) if tensor["dtype"] == "BF16" else values
    return values.reshape(tensor["shape"])
