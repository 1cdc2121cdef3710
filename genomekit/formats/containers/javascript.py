"""The object literals of JavaScript source, read as data. Nothing is evaluated."""

import json
import re
from collections.abc import Iterator
from typing import Any

from genomekit.errors import InvalidError

_MAX_FAILURES = 200
"""Each failure costs a pass over the text, to compute its line number."""

# An unterminated comment or string also matches, so that no text is scanned twice.
_TOKEN = re.compile(
    r"""(?P<comment>//[^\r\n]*|/\*.*?(?:\*/|\Z)|^[ \t]*```[^\r\n]*)
    |(?P<string>"(?:[^"\\\r\n]|\\.)*+"?|'(?:[^'\\\r\n]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?)
    |(?P<word>[A-Za-z_$][\w$]*+)(?P<colon>\s*+:)?
    |(?P<fraction>(?<![\w.])\.\d)
    |(?P<negation>![01]\b)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_TRAILING_COMMA = re.compile(rf"({_JSON_STRING.pattern})|,(?=\s*+[]}}])")
_ESCAPE = re.compile(r"\\(\r\n|.)", re.DOTALL)
_JSON_START = re.compile(r'[\s\[]*+\{\s*+"')
_OBJECT_START = re.compile(r'\{\s*+"')


def normalize_literals(script: str) -> str:
    """Return `script` with its literals in JSON syntax, and with the same line numbers.

    Comments and trailing commas are removed, keys and strings get double quotes, and a string
    that contains a JSON object, as for `JSON.parse`, is replaced by its content.
    """
    text = _TOKEN.sub(_normalize_token, script)
    return _TRAILING_COMMA.sub(lambda match: match[1] or "", text)


def has_unclosed_bracket(text: str) -> bool:
    """Return whether the normalized `text` ends inside an array or an object."""
    code = _JSON_STRING.sub("", text)
    return code.count("[") + code.count("{") > code.count("]") + code.count("}")


def iterate_objects(text: str) -> Iterator[tuple[dict[str, Any] | InvalidError, str]]:
    """Yield each outermost object in the normalized `text`, with the text that was consumed.

    An object that is not plain data gives an error instead, and the search resumes at that error.
    Raises `InvalidError` if there are too many of those.
    """
    decoder, offset, failure_count = json.JSONDecoder(), 0, 0
    while match := _OBJECT_START.search(text, offset):
        if failure_count > _MAX_FAILURES:
            message = f"the script has over {_MAX_FAILURES} objects that are not plain data"
            hint = "Copy the data into a file of its own."
            raise InvalidError.from_problem("too-large", "$", message, hint)
        result: dict[str, Any] | InvalidError
        try:
            result, offset = decoder.raw_decode(text, match.start())
        except json.JSONDecodeError as error:
            offset, failure_count = max(error.pos, match.end()), failure_count + 1
            message = f"the object is not a literal of plain data: {error.msg}"
            hint = "Correct the syntax there. If the file is truncated, copy it again."
            result = InvalidError.from_problem("bad-json", f"line {error.lineno}", message, hint)
        except RecursionError, ValueError:
            message = "an object is nested too deeply, or a number is too long"
            hint = "This is not a saved network."
            raise InvalidError.from_problem("bad-json", "$", message, hint) from None
        yield result, text[match.start() : offset]


def _normalize_token(match: re.Match[str]) -> str:
    token = match[0]
    if match["comment"]:
        return "\n" * token.count("\n") or " "
    if match["colon"]:
        return f'"{match["word"]}"{match["colon"]}'
    if match["word"]:
        return "null" if token == "undefined" else token
    if match["fraction"]:
        return f"0{token}"
    if match["negation"]:
        return "true" if token == "!0" else "false"
    content = _ESCAPE.sub(_unescape_character, token[1:].removesuffix(token[0]))
    if _JSON_START.match(content):
        return content
    # The escape keeps a brace in a string from being taken for the start of an object.
    return json.dumps(content).replace("{", "\\u007b") + "\n" * token.count("\n")


def _unescape_character(match: re.Match[str]) -> str:
    """Return the escaped character. Escapes of whitespace all become a space."""
    return " " if match[1] in "nrt" else match[1]
