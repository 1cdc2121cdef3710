"""The replacements for a pickle's objects: inert stubs, and validated NumPy arrays."""

import math
import re
from typing import Any

import numpy as np


class PickleStub:
    """An inert record of a global that a pickle names, or of the result of calling one.

    Attributes:
        module: The module of the global, or of the instance's class.
        name: The name of the global, or of the instance's class.
        args: The arguments of the call, or None for a global that was not called.
        state: The argument that `__setstate__` would receive.
        items: The values that were appended, as to a list or a set.
        entries: The values that were assigned by key, as in an `OrderedDict`.
    """

    __slots__ = ("args", "entries", "items", "module", "name", "state")

    def __init__(self, module: str, name: str, args: tuple[Any, ...] | None = None) -> None:
        self.module = module
        self.name = name
        self.args = args
        self.state: Any = None
        self.items: list[Any] | None = None
        self.entries: dict[Any, Any] | None = None

    @property
    def attributes(self) -> dict[Any, Any]:
        """The instance's attributes, including its slots."""
        if type(self.state) is dict:
            return self.state
        if type(self.state) is tuple and len(self.state) == 2:
            parts = [part for part in self.state if type(part) is dict and len(part) < 1000]
            return {name: value for part in parts for name, value in part.items()}
        return {}

    def __repr__(self) -> str:
        return f"<{self.module[:80]}.{self.name[:80]}>"


def parse_dtype(stub: object) -> np.dtype[Any] | None:
    """Return the boolean, integer or float dtype that `stub` stands for, otherwise None."""
    if not isinstance(stub, PickleStub) or stub.name != "dtype" or not stub.args:
        return None
    code = stub.args[0]
    if not isinstance(code, str) or not re.fullmatch("b1|[iu][1248]|f[248]", code):
        return None
    match stub.state:
        case tuple((_, str(">"), *_)):
            return np.dtype(f">{code}")
    return np.dtype(f"<{code}")


def get_item_size(stub: object) -> int | None:
    """Return the bytes per element of any dtype `stub`, or None if its elements are objects."""
    match stub:
        case PickleStub(state=tuple((_, _, _, _, _, _, _, int() as flags, *_))) if flags & 1:
            return None  # A record with an object field.
        case PickleStub(name="dtype", args=(str() as code, *_)):
            if match := re.fullmatch(r"([biufcmMSUV])([0-9]{1,9})", code):
                return int(match[2]) * (4 if match[1] == "U" else 1)
    return None


def list_array_items(value: object) -> list[Any] | None:
    """Return the items of a list, a tuple, or an array of numbers, strings or objects, else None.

    An array is flattened in its storage order.
    """
    match value:
        case list() | tuple():
            return list(value)
        case np.ndarray() if value.dtype.kind in "SU":
            data = value.astype(value.dtype.newbyteorder("<")).tobytes()
            return _decode_strings(data, value.itemsize, value.dtype.kind)
        case np.ndarray():
            return list(value.ravel().tolist())
        case (
            PickleStub(name="_reconstruct", state=(_, _, dtype_stub, _, raw))
            | PickleStub(name="_frombuffer", args=(raw, dtype_stub, *_))
            | PickleStub(name="_create_array", args=(_, _, (_, _, dtype_stub, _, raw), *_))
        ):
            if type(raw) is list:
                return raw
            item_size = get_item_size(dtype_stub)
            if item_size and (kind := dtype_stub.args[0][0]) in "SU" and type(raw) in (bytes, str):
                data = raw if type(raw) is bytes else raw.encode("latin-1", "replace")
                return _decode_strings(data, item_size, kind)
    return None


def _decode_strings(data: bytes, item_size: int, kind: str) -> list[str]:
    encoding = "utf-32-le" if kind == "U" else "utf-8"
    items = (data[start : start + item_size] for start in range(0, len(data), item_size))
    return [item.decode(encoding, "replace").rstrip("\0") for item in items]


def count_elements(shape: Any) -> int:
    """Return the size of an array. Raises `ValueError` if `shape` is invalid or huge."""
    if type(shape) is not tuple or len(shape) > 32:
        raise ValueError("shape must be a tuple of at most 32 sizes")
    if not all(type(size) is int and 0 <= size < 2**31 for size in shape):
        raise ValueError("each size in shape must be an integer from 0 to 2**31 - 1")
    if math.prod(size or 1 for size in shape) >= 2**31:
        raise ValueError("shape must have fewer than 2**31 elements")
    return int(math.prod(shape))


def view_array(data: Any, dtype: np.dtype[Any], shape: Any, order: Any) -> np.ndarray:
    """Return a read-only view of `data`. Raises `ValueError` unless its size matches `shape`."""
    if not isinstance(data, bytes) or len(data) != count_elements(shape) * dtype.itemsize:
        raise ValueError("the size of data does not match shape")
    is_fortran = order is True or (isinstance(order, str) and order == "F")
    return np.frombuffer(data, dtype).reshape(shape, order="F" if is_fortran else "C")
