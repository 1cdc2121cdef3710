"""Conversion of Pydantic validation errors to problems with codes and hints."""

import dataclasses
import reprlib
import typing
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from genomekit.errors import InvalidError, Problem, ProblemCode, suggest_name

_EXPECTED_TYPES = {
    "bool_type": "true or false",
    "dataclass_type": "an object",
    "dict_type": "an object",
    "float_type": "a number",
    "int_type": "an integer",
    "list_type": "a list",
    "model_attributes_type": "an object",
    "model_type": "an object",
    "string_type": "a string",
    "tuple_type": "a list",
}


def format_json_path(location: Iterable[int | str]) -> str:
    """Return the keys and indexes in `location` as a JSON path, such as `$.nodes[2].bias`."""
    return "$" + "".join(
        f".{key}" if isinstance(key, str) and key.isidentifier() else f"[{key!r}]"
        for key in location
    )


def convert_validation_error(error: ValidationError, root_type: type) -> list[Problem]:
    """Return every problem in `error`, which was raised by validating a `root_type`."""
    # Pydantic also reports a list as too short when all of its items are invalid.
    return [
        problem
        for detail in error.errors(include_url=False)
        if not (detail["type"] == "too_short" and detail["input"])
        for problem in _convert_detail(detail, root_type)
    ]


def _convert_detail(detail: ErrorDetails, root_type: type) -> Iterator[Problem]:
    location, error_type = detail["loc"], detail["type"]
    path, actual = format_json_path(location), reprlib.repr(detail["input"])
    cause = detail.get("ctx", {}).get("error")
    if isinstance(cause, InvalidError):
        for problem in cause.problems:
            yield dataclasses.replace(problem, path=path + problem.path.removeprefix("$"))
    elif error_type in ("extra_forbidden", "unexpected_keyword_argument"):
        hint = suggest_name(location[-1], _list_field_names(root_type, location[:-1]))
        yield Problem("unknown-field", path, f"there is no field {location[-1]!r}", hint)
    elif error_type in ("missing", "missing_argument"):
        yield Problem("missing-field", path, f"{location[-1]!r} is missing", "Add it.")
    elif error_type == "finite_number":
        yield Problem("not-finite", path, f"{actual} is not finite", "Use a finite number.")
    elif expected := _EXPECTED_TYPES.get(error_type):
        code: ProblemCode = "not-a-number" if error_type == "float_type" else "wrong-type"
        yield Problem(code, path, f"expected {expected}, got {actual}", f"Write {expected} here.")
    else:
        yield Problem("bad-value", path, f"{actual} is not allowed here", f"{detail['msg']}.")


def _list_field_names(annotation: Any, location: tuple[int | str, ...]) -> list[str]:
    """Return the field names of every type that may occur at `location` inside `annotation`."""
    keys = [key for key in location if isinstance(key, str)]
    fields = getattr(annotation, "__pydantic_fields__", None)
    if fields is None:
        arguments = typing.get_args(annotation)
        return [name for argument in arguments for name in _list_field_names(argument, location)]
    if not keys:
        return list(fields)
    if keys[0] not in fields:
        return []
    return _list_field_names(fields[keys[0]].annotation, tuple(keys[1:]))
