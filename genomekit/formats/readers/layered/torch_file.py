"""A reader of `torch.save` files, zip or legacy (before 1.6), that does not import torch."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from genomekit.errors import InvalidError
from genomekit.formats.containers import archives
from genomekit.formats.containers.compression import make_corruption_error
from genomekit.formats.containers.pickles import unpickle
from genomekit.formats.containers.source import Source
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.readers.layered.array_files import convert_bfloat16
from genomekit.formats.readers.layered.arrays import ArrayCollection, collect_arrays

_LEGACY_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")
_STORAGE_DTYPES = {
    "DoubleStorage": "f8",
    "FloatStorage": "f4",
    "HalfStorage": "f2",
    "BFloat16Storage": "u2",
    "LongStorage": "i8",
    "IntStorage": "i4",
    "ByteStorage": "u1",
    "BoolStorage": "u1",
}


class _Storage(NamedTuple):
    key: str
    dtype: str

    def decode_values(self, data: bytes | memoryview, byte_order: str = "<") -> np.ndarray:
        values = np.frombuffer(data, byte_order + self.dtype)
        return convert_bfloat16(values) if self.dtype == "u2" else values


type _StorageLoader = Callable[[_Storage], np.ndarray]


def is_torch_file(source: Source) -> bool:
    """Return whether `source` has the legacy magic number or is an archive with `data.pkl`."""
    return _LEGACY_MAGIC in source.data[:32] or _find_root_directory(source) is not None


def read_torch_file(source: Source) -> ArrayCollection:
    """Collect the tensors in `source`. Raises `InvalidError` if it is corrupt or not dense."""
    try:
        directory = _find_root_directory(source)
        root, load_storage = (
            _read_legacy(source.data) if directory is None else _read_archive(source, directory)
        )
        collection = collect_arrays(root, "PyTorch", partial(_load_tensor, cache(load_storage)))
    except InvalidError:
        raise
    except LookupError, TypeError, ValueError, OverflowError:
        raise make_corruption_error("the PyTorch file is corrupt or truncated") from None
    collection.is_torch = True
    return collection


def _find_root_directory(source: Source) -> str | None:
    names = (name for name in archives.list_members(source) if name.endswith("/data.pkl"))
    return next((name.removesuffix("data.pkl") for name in names), None)


def _read_archive(source: Source, directory: str) -> tuple[Any, _StorageLoader]:
    def read_member(name: str) -> bytes:
        return archives.read_member(source, directory + name)

    has_byte_order = f"{directory}byteorder" in archives.list_members(source)
    order = ">" if has_byte_order and read_member("byteorder") == b"big" else "<"
    root = unpickle(read_member("data.pkl"), persistent_load=_parse_persistent_id).value
    return root, lambda storage: storage.decode_values(read_member(f"data/{storage.key}"), order)


def _read_legacy(data: bytes) -> tuple[Any, _StorageLoader]:
    """Read five pickles (three of header, the object, the storage keys) and then each storage."""
    storages: dict[str, _Storage] = {}

    def register_storage(persistent_id: Any) -> Any:
        storage = _parse_persistent_id(persistent_id)
        return storages.setdefault(storage.key, storage) if type(storage) is _Storage else storage

    values, offset = [], 0
    for _ in range(5):
        value, offset = unpickle(data, offset, persistent_load=register_storage)
        values.append(value)
    *_, root, storage_keys = values
    buffers = {}
    for key in storage_keys:
        storage = storages[key if isinstance(key, str) else ""]
        element_count = int.from_bytes(data[offset : offset + 8], "little")
        end = offset + 8 + element_count * np.dtype(storage.dtype).itemsize
        buffers[storage], offset = memoryview(data)[offset + 8 : end], end
    if offset > len(data):
        raise ValueError("the storages extend past the end of the file")
    return root, lambda storage: storage.decode_values(buffers[storage])


def _parse_persistent_id(persistent_id: Any) -> Any:
    match persistent_id:
        case (str("storage"), PickleStub(name=storage_type), str() as key, *_):
            if storage_type not in _STORAGE_DTYPES:
                message = f"the storage type {storage_type[:50]} is not supported"
                hint = "Save unquantised floats."
                raise InvalidError.from_problem("unsupported", "$", message, hint)
            return _Storage(key, _STORAGE_DTYPES[storage_type])
        case (str("module"), PickleStub() as module_class, *_):
            return module_class
    raise ValueError("the persistent id is neither a storage nor a module")


def _load_tensor(load_storage: _StorageLoader, call: PickleStub) -> np.ndarray | None:
    """Return the tensor that `call` would rebuild, or None if it rebuilds something else."""
    match call.name, call.args:
        case "_rebuild_parameter" | "_rebuild_parameter_with_state", (PickleStub() as inner, *_):
            call = inner
    match call.name, call.args:
        case "_rebuild_tensor" | "_rebuild_tensor_v2", (
            _Storage() as storage,
            int() as offset,
            tuple() as shape,
            tuple() as strides,
            *_,
        ) if len(shape) <= 8 and all(type(n) is int and n >= 0 for n in (offset, *shape, *strides)):
            values = load_storage(storage)
            if math.prod(shape) > len(values) or math.prod(n or 1 for n in shape) >= 2**31:
                raise ValueError("the tensor has more elements than its storage")
            extent = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
            if 0 not in shape and offset + extent >= len(values):
                raise ValueError("the tensor extends past the end of its storage")
            byte_strides = [stride * values.itemsize for stride in strides]
            return np.lib.stride_tricks.as_strided(
                values[offset:], shape, byte_strides, writeable=False
            )
        case name, tuple() if name.startswith("_rebuild"):
            message = f"a tensor is not dense ({name[:50]})"
            raise InvalidError.from_problem("unsupported", "$", message, "Save dense tensors.")
    return None
