"""Translation of numba's errors to messages that point at the user's line."""

import dis
import linecache
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from types import CodeType

from genomekit.errors import UsageError

_ANSI_ESCAPE = re.compile(r"\x1b\[[0-9;]*m")
_BOILERPLATE = re.compile(r"Failed in nopython mode|During:|$")
_HINT = (
    "Compiled functions can use numbers, tuples, arrays, math, most of NumPy, constants and other "
    "such functions. For any other code, subclass ControlTask or write a fitness function."
)


@contextmanager
def translate_compiler_errors(code_objects: Sequence[CodeType]) -> Iterator[None]:
    """Convert any exception to a `UsageError` with the innermost line of `code_objects` in it."""
    try:
        yield
    except Exception as error:  # Unsupported code raises many types, not only `NumbaError`.
        text = _ANSI_ESCAPE.sub("", str(error))
        message = f"cannot compile {_locate_error(text, code_objects)}\n{_extract_reason(text)}"
        raise UsageError(f"{message}\n{_HINT}") from error


def create_name_error(code: CodeType, name: str, reason: str) -> UsageError:
    """Return the error that `code` cannot be compiled for `reason`, at its first use of `name`."""
    line_numbers = (item.line_number for item in dis.get_instructions(code) if item.argval == name)
    line_number = next(line_numbers, None) or code.co_firstlineno
    return UsageError(f"cannot compile {_format_location(code, line_number)}\n{reason}")


def _locate_error(text: str, code_objects: Sequence[CodeType]) -> str:
    """Return the first location in `text` that lies in one of `code_objects`."""
    matches = []
    for code in code_objects:
        if code.co_filename == "<genomekit>":
            continue
        line_numbers = [line for *_, line in code.co_lines() if line]
        file_name = re.escape(PurePath(code.co_filename).name)
        for match in re.finditer(rf'(?<![\w.]){file_name}(?:", line | \()(\d+)', text):
            if code.co_firstlineno <= int(match[1]) <= max(line_numbers):
                matches.append((match.start(), int(match[1]), code))
    if not matches:
        return "the task's functions:"
    _, line_number, code = min(matches, key=lambda match: match[0])
    return _format_location(code, line_number)


def _format_location(code: CodeType, line_number: int) -> str:
    source = linecache.getline(code.co_filename, line_number).strip()
    location = f"{code.co_qualname} ({code.co_filename}, line {line_number}):"
    return f"{location}\n    {source}" if source else location


def _extract_reason(text: str) -> str:
    """Return the first line of `text` that is not boilerplate, with the call that it refers to."""
    lines = [line.strip() for line in text.splitlines()]
    reason = next((line for line in lines if not _BOILERPLATE.match(line)), "")
    call = next((line for line in lines if line.startswith(">>> ")), None)
    if call and reason.startswith("No implementation of function"):
        return f"numba has no implementation of {call.removeprefix('>>> ')}"
    return f"numba reports: {reason}"
