"""Print results to standard output, and notices and errors to standard error."""

import json
import sys
from typing import TextIO

from genomekit.errors import GenomekitError

# Control characters from a file must not reach the terminal.
_CONTROL_ESCAPES = {
    code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if code not in (9, 10)
}


def _escape_text(text: str, stream: TextIO) -> str:
    encoding = stream.encoding or "utf-8"
    return text.translate(_CONTROL_ESCAPES).encode(encoding, "backslashreplace").decode(encoding)


def print_result(text: str) -> None:
    print(_escape_text(text, sys.stdout))


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2, allow_nan=False))


def print_notice(text: str) -> None:
    print(_escape_text(text, sys.stderr), file=sys.stderr, flush=True)


def print_error(error: GenomekitError) -> None:
    print_notice(f"error: {error}")
