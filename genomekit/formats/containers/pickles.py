"""Pickles read as data. Nothing that a pickle names is imported or called.

Lists, tuples and dicts are returned as such, numeric NumPy arrays as read-only arrays, NumPy
scalars as Python values, and every other object as a `PickleStub`.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from genomekit.errors import InvalidError
from genomekit.formats.containers.source import Source
from genomekit.formats.containers.unpickler import RestrictedUnpickler

# A PROTO opcode; or, in protocols 0 and 1, any MARKs and then a class, list, dict or number.
_SIGNATURE = re.compile(
    rb"\x80[\x02-\x05]|\({0,9}(?:[ci][\w.]{1,200}\r?\n\w+\r?\n[pq(]|[dl]p\d+\r?\n|[\]}]q)"
    rb"|\({1,9}(?:[IFL]-?\d[\d.L]*\r?\n|(?s:K.|M..|G.{8})[c(\]}])"
)


class UnpickleResult(NamedTuple):
    value: Any
    end_offset: int


def unpickle(
    data: bytes, offset: int = 0, *, persistent_load: Callable[[Any], Any] | None = None
) -> UnpickleResult:
    """Read the pickle at `offset` in `data`. Raises `InvalidError` with the offset of a defect.

    The plain containers of the result are safe to traverse. Those inside a stub may not be, and
    stubs may form reference cycles.
    """
    unpickler = RestrictedUnpickler(data, offset, persistent_load)
    return UnpickleResult(unpickler.load(), unpickler.offset)


def has_pickle_signature(data: bytes, offset: int = 0) -> bool:
    """Return whether `data` at `offset` starts like the pickle of a container or an object."""
    return _SIGNATURE.match(data, offset) is not None


def read_pickles(source: Source) -> list[Any]:
    """Return the values of the consecutive pickles in `source`, cached.

    Raises `InvalidError` if one is corrupt, or if the file is not a pickle.
    """
    result = source.parse_once(_parse_pickles)
    if isinstance(result, InvalidError):
        raise result
    return result


def peek_pickle(source: Source) -> Any:
    """Return the value of the first pickle, or None if `source` is not a valid pickle file."""
    result = source.parse_once(_parse_pickles) if has_pickle_signature(source.data) else None
    return result[0] if isinstance(result, list) else None


def _parse_pickles(source: Source) -> list[Any] | InvalidError:
    """Return an error instead of raising it, so that a failed parse is also cached."""
    unpickler = RestrictedUnpickler(source.data)
    try:
        values = [unpickler.load()]
        while has_pickle_signature(source.data, unpickler.offset):
            values.append(unpickler.load())
    except InvalidError as error:
        return error
    return values
