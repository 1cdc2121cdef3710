"""Format detection by content, and the diagnosis of files that no format recognises."""

import re
from collections.abc import Collection

from genomekit.errors import InvalidError
from genomekit.formats.containers.pickles import has_pickle_signature, read_pickles
from genomekit.formats.containers.source import Source
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.plugin import Format
from genomekit.formats.readers.native import NATIVE, is_native
from genomekit.formats.registry import get_reader, get_readers, list_candidate_readers

# Logs and INI files also start with a bracket, as in [INFO] or [2024-05-01].
_JSON_START = re.compile(r'\{|\[\s*(?:[\[{"]|-?[\d.e]+\s*,|$)')


def select_reader(
    source: Source, name: str | None = None, option_names: Collection[str] = ()
) -> Format:
    """Return the format called `name`, or else the one for `source` and the supplied options.

    Raises `UsageError` for an unknown `name`, and `InvalidError` unless exactly one format matches.
    """
    if name is not None:
        return get_reader(name)
    if is_native(source):
        return NATIVE  # Avoids importing the other readers.
    reader = _detect_reader(source)
    if unknown_names := set(option_names).difference(
        reader.read_options.model_fields if reader else ()
    ):
        readers = get_readers().values()
        reader = next((item for item in readers if item.selecting_option in unknown_names), reader)
    if reader is None:
        diagnose = _diagnose_pickle if has_pickle_signature(source.data) else _diagnose_content
        raise InvalidError.from_problem("unknown-format", "$", *diagnose(source))
    return reader


def _detect_reader(source: Source) -> Format | None:
    readers = list_candidate_readers(source)
    matches = [reader for reader in readers if reader.detect and reader.detect(source)]
    if len(matches) > 1:
        message = f"the content matches {' and '.join(reader.name for reader in matches)}"
        raise InvalidError.from_problem("ambiguous-format", "$", message, "Select one with --from.")
    fallbacks = (reader for reader in readers if reader.resembles and reader.resembles(source))
    return matches[0] if matches else next(fallbacks, None)


def _diagnose_pickle(source: Source) -> tuple[str, str]:
    """Return a message and a hint. A corrupt pickle raises its own, more specific, error."""
    value = read_pickles(source)[0]
    content = repr(value) if isinstance(value, PickleStub) else f"a {type(value).__name__}"
    return (
        f"the pickle contains {content} and no network in a supported format",
        "Save the genome, the network or the list of weights itself.",
    )


def _diagnose_content(source: Source) -> tuple[str, str]:
    """Return a message and a hint. Malformed JSON raises its own, more specific, error."""
    head = source.head.lower()
    if not head and not source.text.strip():
        return "the file is empty", "Save or copy it again."
    if head.startswith("version https://git-lfs"):
        return "the file is a Git LFS pointer", "Run `git lfs pull`."
    if head.startswith("<") and ("<!doctype html" in head or "<html" in head):
        return "the file is a saved web page", "Download the raw file instead."
    if "num_inputs" in head and "[neat]" in head:
        return "the file is a neat-python config", "Pass the genome, and this file with --config."
    if re.match(r'(```|//|/\*|var |let |const |module\.)(?s:.){0,500}?\{\s*"', head):
        message = "the JSON is wrapped in other text, such as a comment or a code fence"
        return message, "Keep only the JSON."
    if head.startswith("<") and "<graphml" in head:
        hint = "In Python, pass networkx.read_graphml(path) to genomekit.from_networkx."
        return "the file is GraphML, which is a write-only format", hint
    if _JSON_START.match(head):
        source.parse_json()
    return (
        "the file is not a saved network in any supported format",
        "Run `genomekit formats` for the list; --from forces a format and reports its errors.",
    )
