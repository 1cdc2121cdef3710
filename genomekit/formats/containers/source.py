"""A file's bytes, with cached views that detection and the readers share."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from genomekit.errors import InvalidError, Problem
from genomekit.files import StrPath, read_bytes
from genomekit.formats.containers.compression import decompress_data
from genomekit.model.field_problems import format_json_path


class Source:
    """The input of a reader: a file's decompressed `data`, and its `path` if it has one."""

    def __init__(self, data: bytes, path: Path | None = None) -> None:
        self.data = data
        self.path = path
        self._cache: dict[Callable[[Self], Any], Any] = {}
        self._duplicate_keys: dict[int, tuple[object, list[str]]] = {}

    @classmethod
    def from_file(cls, path: StrPath) -> Self:
        """Read and decompress the file at `path`. Raises `FileError` or `InvalidError`."""
        return cls(decompress_data(read_bytes(path)), Path(path))

    def parse_once[T](self, parse: Callable[[Self], T]) -> T:
        """Return `parse(self)`, cached so that `detect` and `read` share the result."""
        if parse not in self._cache:
            self._cache[parse] = parse(self)
        result: T = self._cache[parse]
        return result

    @cached_property
    def text(self) -> str:
        """The content decoded as UTF-8, UTF-16 or UTF-32, with invalid bytes replaced."""
        return self.data.decode(json.detect_encoding(self.data), errors="replace")

    @cached_property
    def head(self) -> str:
        """The text of the first 8 KiB without leading whitespace; empty for a binary file."""
        start = self.data[:8192].decode(json.detect_encoding(self.data), errors="replace")
        return "" if "\0" in start else start.lstrip()

    @cached_property
    def json(self) -> Any:
        """The decoded document if the file is a JSON object or array, otherwise None."""
        if not self.head.startswith(("{", "[")):
            return None
        try:
            return self.parse_json()
        except InvalidError:
            return None

    def parse_json(self) -> Any:
        """Return the decoded document, or raise `InvalidError` with the error's location."""
        return self.parse_once(Source._decode_json)

    def find_duplicate_keys(self) -> list[Problem]:
        """Return a problem for each key that occurs twice in an object of the JSON document."""
        if self.json is None or not self._duplicate_keys:
            return []
        hint = "Keep one: JSON parsers disagree about which value applies."
        return [
            Problem("duplicate-key", format_json_path((*path, key)), f"{key!r} occurs twice", hint)
            for path, container in _walk_containers(self.json)
            for key in self._duplicate_keys.get(id(container), (None, []))[1]
        ]

    def _decode_json(self) -> Any:
        try:
            return json.loads(self.data, object_pairs_hook=self._build_object)
        except json.JSONDecodeError as error:
            path, cause = f"line {error.lineno}, column {error.colno}", error.msg
            hint = "Correct the syntax there. If the file is truncated, copy it again."
        except UnicodeDecodeError as error:
            path, cause, hint = f"byte {error.start}", "not UTF-8", "Save the file as UTF-8."
        except RecursionError, ValueError:
            path, cause = "$", "nested too deeply, or a number is too long"
            hint = "This is not a saved network."
        raise InvalidError.from_problem("bad-json", path, f"the JSON is invalid: {cause}", hint)

    def _build_object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) != len(pairs):
            counts = Counter(key for key, _ in pairs)
            # The reference to `members` keeps its id from being reused.
            self._duplicate_keys[id(members)] = members, [key for key in counts if counts[key] > 1]
        return members


def _walk_containers(document: Any) -> Iterator[tuple[tuple[int | str, ...], Any]]:
    """Yield the location and value of each object and array, in document order."""
    stack: list[tuple[tuple[int | str, ...], Any]] = [((), document)]
    while stack:
        location, value = stack.pop()
        yield location, value
        children = list(value.items() if isinstance(value, dict) else enumerate(value))
        stack += [
            ((*location, key), child)
            for key, child in reversed(children)
            if isinstance(child, dict | list)
        ]
