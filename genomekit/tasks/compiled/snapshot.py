"""Copies of a user's functions that hold the current values of everything that they read.

numba freezes a function's globals when it compiles it, and accepts only numbers, tuples, arrays,
library modules and other compiled functions. A snapshot converts the rest, and identifies it all.
"""

import builtins
import dis
import enum
import hashlib
import inspect
import math
import pickle
import random
import sys
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from numbers import Real
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from genomekit.tasks.compiled.diagnostics import create_name_error

_LIBRARIES = sys.stdlib_module_names | {"numpy", "numba", "scipy"}
_MAX_TUPLE_LENGTH = 100
"""Longer sequences of numbers become arrays, since numba compiles each item of a tuple."""
_PARTIAL_FUNCTIONS = (
    *(math.sqrt, math.pow, math.exp, math.expm1, math.log, math.log1p, math.log2, math.log10),
    *(math.sin, math.cos, math.tan, math.asin, math.acos),
    *(math.sinh, math.cosh, math.acosh, math.atanh),
)
"""Where these raise in Python, numba returns NaN or an infinity, which `min` or `max` can hide."""


class Snapshot:
    """Captures values recursively. `wrap_function` is applied to the copy of each function.

    Attributes:
        key: Equal for two snapshots only if they captured the same code and the same constants.
        code_objects: The code of each captured function.
    """

    def __init__(self, wrap_function: Callable[[FunctionType], Any]) -> None:
        self._wrap_function = wrap_function
        self._copies: dict[Hashable, Any] = {}
        self.key: list[Hashable] = []
        self.code_objects: list[CodeType] = []

    def capture_value(self, value: Any, attribute_names: tuple[str, ...] = ()) -> Any:
        """Return `value` as numba accepts it. An object keeps only its `attribute_names`."""
        value = inspect.getattr_static(value, "py_func", value)  # Undoes `numba.njit`.
        if isinstance(value, np.ndarray | np.generic):
            self.key.append(hashlib.sha256(pickle.dumps(value)).digest())
            return value.copy()
        if value is None or type(value) in (bool, int, float, complex, str):
            self.key.append(repr(value))  # Unlike equality, this separates 1 from 1.0.
            return value
        if isinstance(value, tuple | list):
            if len(value) > _MAX_TUPLE_LENGTH and set(map(type, value)) <= {int, float}:
                return self.capture_value(np.array(value))
            self.key.append((type(value), len(value)))
            items = [self.capture_value(item, attribute_names) for item in value]
            # A tuple of numbers may be a record, whose integers must stay integers.
            is_table = isinstance(value, list) or all(isinstance(item, tuple) for item in items)
            return getattr(value, "_make", tuple)(_unify_types(items) if is_table else items)
        if isinstance(value, dict) and value and all(map(_is_record_field, value.items())):
            record_type = [(name, np.result_type(item)) for name, item in value.items()]
            return self.capture_value(np.array(tuple(value.values()), record_type)[()])
        if _is_opaque(value) and value is not math:
            self.key.append(_Identity(value))
            if any(value is function for function in _PARTIAL_FUNCTIONS):
                return self._wrap_function(_add_range_check(value))
            return value
        if isinstance(value, FunctionType):
            return self._capture_function(value)
        return self._capture_namespace(value, attribute_names)

    def _capture_function(self, function: FunctionType) -> Any:
        if function in self._copies:
            return self._reuse_copy(function)
        code = function.__code__
        global_names, attribute_names = _list_loaded_names(code)
        cells = tuple(CellType() for _ in code.co_freevars)
        scope = {"__name__": __name__}
        defaults = self.capture_value(function.__defaults__, attribute_names)
        copy = FunctionType(code, scope, function.__name__, defaults, cells)
        wrapped = self._copies[function] = self._wrap_function(copy)
        self.code_objects.append(code)
        self.key.append(code)
        for name in global_names:
            if name in function.__globals__:
                _reject_random_source(code, name, function.__globals__[name])
                self.key.append(name)
                scope[name] = self.capture_value(function.__globals__[name], attribute_names)
            elif not hasattr(builtins, name):
                raise create_name_error(code, name, f"The name {name!r} is not defined.")
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self.capture_value(original.cell_contents, attribute_names)
        return wrapped

    def _capture_namespace(self, value: Any, attribute_names: tuple[str, ...]) -> Any:
        """Return a module, class or object as a module, whose attributes numba can read."""
        identity = _Identity(value), attribute_names
        if identity in self._copies:
            return self._reuse_copy(identity)
        name = getattr(value, "__name__", type(value).__name__)
        module = self._copies[identity] = ModuleType(name)
        names = [name for name in attribute_names if hasattr(value, name)]
        self.key.append(tuple(names))
        for name in names:
            setattr(module, name, self.capture_value(getattr(value, name), attribute_names))
        return module

    def _reuse_copy(self, identity: Hashable) -> Any:
        self.key.append(list(self._copies).index(identity))
        return self._copies[identity]


class _Identity:
    """Compares `value` by identity, and keeps it alive so that its id stays unique."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


def _add_range_check(function: Callable[..., float]) -> Any:
    """Return `function`, but raising for a result that is not finite, so that Python decides."""

    def call_checked(*arguments: float) -> float:
        result = function(*arguments)
        if not math.isfinite(result):
            raise ValueError("the result is not finite")
        return result

    return call_checked


def _reject_random_source(code: CodeType, name: str, value: Any) -> None:
    """Raise `UsageError` if `code` draws from the global `name`, which no episode would seed."""
    generator_types = random.Random, np.random.RandomState, np.random.Generator
    is_source = value is random or value is np.random
    if value is np and "random" in _list_loaded_names(code)[1]:
        name, is_source = "random", True
    if is_source or isinstance(getattr(value, "__self__", value), generator_types):
        reason = (
            "Its random numbers would not be seeded. Draw them in get_initial_state, or index a "
            "constant array of noise with `step`."
        )
        raise create_name_error(code, name, reason)


def _unify_types(items: Sequence[Any]) -> Sequence[Any]:
    """Convert integers to floats where `items` mix both: numba iterates over one type only."""
    item_types = set(map(type, items))
    if item_types == {int, float}:
        return list(map(float, items))
    is_uniform = len(item_types) == 1 and isinstance(items[0], tuple)
    if not (is_uniform and len(set(map(len, items))) == 1 and items[0]):
        return items
    columns = map(_unify_types, zip(*items, strict=True))
    return list(map(getattr(items[0], "_make", tuple), zip(*columns, strict=True)))


def _is_record_field(item: tuple[Any, Any]) -> bool:
    return isinstance(item[0], str) and isinstance(item[1], Real)


def _is_opaque(value: Any) -> bool:
    """Return whether `value` goes to numba as it is, to be implemented or rejected there."""
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] in _LIBRARIES
    if isinstance(value, SimpleNamespace) or type(value).__name__ == "Namespace":
        return False
    definition = value if isinstance(value, type | FunctionType) else type(value)
    if isinstance(definition, type) and issubclass(definition, tuple | enum.Enum):
        return True
    return str(definition.__module__).partition(".")[0] in _LIBRARIES


@lru_cache(maxsize=1024)
def _list_loaded_names(code: CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the global names and the attribute names that `code` and its inner functions load."""
    global_names, attribute_names = set[str](), set[str]()
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            global_names.add(instruction.argval)
        elif instruction.opname == "LOAD_ATTR":
            attribute_names.add(instruction.argval)
        elif isinstance(instruction.argval, CodeType):
            inner_globals, inner_attributes = _list_loaded_names(instruction.argval)
            global_names.update(inner_globals)
            attribute_names.update(inner_attributes)
    return tuple(sorted(global_names)), tuple(sorted(attribute_names))
