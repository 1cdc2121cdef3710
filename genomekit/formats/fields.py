"""Typed access to the fields of a foreign file that collects every error."""

import math
import numbers
import reprlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from genomekit.errors import InvalidError, Problem, ProblemCode
from genomekit.model.base import MAX_INTEGER

MAX_PROBLEMS = 1000
_MAX_SEARCH_DEPTH = 8

Fields = Mapping[Any, Any]

_SHORT_REPR = reprlib.Repr(maxlevel=2, maxstring=60)


def truncate_repr(value: object) -> str:
    """Return a `repr` of an untrusted `value` with bounded length and depth."""
    return _SHORT_REPR.repr(value)


def join_field_path(path: str, name: str) -> str:
    """Append the field `name` to `path`: `$.nodes[2].bias` in JSON, `line 3, bias` in text."""
    return f"{path}.{name}" if path.startswith("$") else f"{path}, {name}"


def find_objects(
    document: Any, is_match: Callable[[Fields], bool]
) -> Iterator[tuple[Fields, tuple[int | str, ...]]]:
    """Yield each outermost object of the JSON `document` that matches, with its location."""
    stack: list[tuple[Any, tuple[int | str, ...]]] = [(document, ())]
    while stack:
        value, location = stack.pop()
        if isinstance(value, dict) and is_match(value):
            yield value, location
        elif isinstance(value, dict | list) and len(location) < _MAX_SEARCH_DEPTH:
            items = list(value.items() if isinstance(value, dict) else enumerate(value))
            stack += [
                (child, (*location, key))
                for key, child in reversed(items)
                if isinstance(child, dict | list)
            ]


def parse_integer(value: object) -> int | None:
    """Return `value` as an int if it is integral and within the range of ids, otherwise None."""
    if type(value) is not int:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, numbers.Integral):
            return None
    return int(value) if abs(int(value)) <= MAX_INTEGER else None


def parse_float(value: object) -> float | None:
    """Return `value` as a float, possibly not finite, or None if it is not a real number."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return None
    try:
        return float(value)
    except OverflowError:
        return math.inf


def parse_fitness(value: object) -> float | None:
    """Return `value` as a finite fitness: None for NaN, -inf or a non-number; +inf is clamped."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    number = parse_float(value)
    if number is None or math.isnan(number) or number == -math.inf:
        return None
    return min(number, float(np.finfo(float).max))


def parse_token(token: str) -> Any:
    """Return the int, float or bool that `token` denotes, or otherwise `token` itself."""
    if token.isascii() and "_" not in token:
        try:
            return int(token) if token.lstrip("+-").isdigit() else float(token)
        except ValueError:
            pass
    return {"true": True, "false": False}.get(token.lower(), token)


class FieldValidator:
    """Reads typed fields and collects their problems, to be raised together.

    Each `read_` method reads `fields[name]`, where `path` locates `fields` in the file. If the
    field is missing or invalid, it records a problem and returns None or a placeholder.
    """

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def add_error(self, code: ProblemCode, path: str, message: str, hint: str) -> None:
        """Record an error, and raise all errors once there are `MAX_PROBLEMS`."""
        self.problems.append(Problem(code, path, message, hint))
        if len(self.problems) >= MAX_PROBLEMS:
            self.raise_problems()

    def add_type_error(self, path: str, expected: str, actual: object) -> None:
        """Record that `actual` is not of the type that `expected` describes, such as "a list"."""
        code: ProblemCode = "not-a-number" if expected == "a number" else "wrong-type"
        message = f"expected {expected}, got {truncate_repr(actual)}"
        self.add_error(code, path, message, f"Replace it with {expected}.")

    def raise_problems(self) -> None:
        """Raise `InvalidError` with the distinct errors, if there are any."""
        if self.problems:
            raise InvalidError(dict.fromkeys(self.problems))

    def read_number(
        self, fields: Fields, name: str, path: str, default: float | None = None
    ) -> float:
        """Read a finite number, which is required unless there is a `default`."""
        value = fields.get(name, default)
        number = value if type(value) is float else parse_float(value)
        if number is None:
            self._reject_field(fields, name, path, "a number")
        elif not math.isfinite(number):
            hint = "Use a finite number; the run that saved the file may have diverged."
            path = join_field_path(path, name)
            self.add_error("not-finite", path, f"{number} is not finite", hint)
        else:
            return number
        return 1.0

    def read_integer(self, fields: Fields, name: str, path: str) -> int | None:
        integer = parse_integer(fields.get(name))
        if integer is None:
            self._reject_field(fields, name, path, "an integer")
        return integer

    def read_count(self, fields: Fields, name: str, path: str, maximum: int) -> int | None:
        """Read an integer from 1 to `maximum`."""
        count = self.read_integer(fields, name, path)
        if count is None or 1 <= count <= maximum:
            return count
        message, hint = f"{name}={count} is out of range", f"Use a value from 1 to {maximum:,}."
        self.add_error("bad-value", join_field_path(path, name), message, hint)
        return None

    def read_boolean(
        self, fields: Fields, name: str, path: str, default: bool | None = None
    ) -> bool:
        """Read a bool, 0 or 1, which is required unless there is a `default`."""
        value = fields.get(name, default)
        if isinstance(value, int | np.bool_) and value in (0, 1):
            return bool(value)
        self._reject_field(fields, name, path, "true or false")
        return False

    def read_string(self, fields: Fields, name: str, path: str) -> str | None:
        if isinstance(value := fields.get(name), str):
            return value
        self._reject_field(fields, name, path, "a string")
        return None

    def read_mapping(self, fields: Fields, name: str, path: str) -> Fields | None:
        if isinstance(value := fields.get(name), dict):
            return value
        self._reject_field(fields, name, path, "an object")
        return None

    def read_list(self, fields: Fields, name: str, path: str) -> list[tuple[Any, str]]:
        """Read a list, and return each item with its path."""
        if isinstance(value := fields.get(name), list | tuple):
            return [(item, f"{path}.{name}[{index}]") for index, item in enumerate(value)]
        self._reject_field(fields, name, path, "a list")
        return []

    def read_objects(self, fields: Fields, name: str, path: str) -> list[tuple[Fields, str]]:
        """Read a list of objects, and return each with its path."""
        items = self.read_list(fields, name, path)
        for item, item_path in items:
            if not isinstance(item, dict):
                self.add_type_error(item_path, "an object", item)
        return [(item, item_path) for item, item_path in items if isinstance(item, dict)]

    def read_ids(self, fields: Fields, name: str, path: str) -> list[int]:
        """Read a non-empty list of distinct integers."""
        if isinstance(fields.get(name), list | tuple) and not fields[name]:
            list_path = join_field_path(path, name)
            self.add_error("bad-value", list_path, "the list is empty", "Add a node.")
        node_ids: dict[int, None] = {}
        for item, item_path in self.read_list(fields, name, path):
            node_id = parse_integer(item)
            if node_id is None:
                self.add_type_error(item_path, "an integer", item)
            elif node_id in node_ids:
                self.add_error("duplicate-id", item_path, f"{node_id} is listed twice", "Keep one.")
            else:
                node_ids[node_id] = None
        return list(node_ids)

    def check_count(self, fields: Fields, name: str, path: str, actual: int, noun: str) -> None:
        """Check that the integer field equals `actual`, the number of items called `noun`."""
        declared = self.read_integer(fields, name, path)
        if declared is not None and declared != actual:
            message = f"{name} is {declared}, but there are {actual} {noun}"
            self.add_error("count-mismatch", join_field_path(path, name), message, "Correct it.")

    def parse_tokens(self, tokens: list[str], names: str, path: str) -> Fields:
        """Parse a line's `tokens` into fields with the space-separated `names`."""
        field_names = names.split()
        if len(tokens) != len(field_names):
            message = f"expected {len(field_names)} fields, got {len(tokens)}"
            self.add_error("count-mismatch", path, message, f"The fields are: {names}.")
            return {}
        return dict(zip(field_names, map(parse_token, tokens), strict=True))

    def _reject_field(self, fields: Fields, name: str, path: str, expected: str) -> None:
        field_path = join_field_path(path, name)
        if name in fields:
            self.add_type_error(field_path, expected, fields[name])
        else:
            self.add_error("missing-field", field_path, f"{name!r} is missing", "Add it.")
