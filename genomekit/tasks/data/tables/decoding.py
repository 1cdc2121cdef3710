"""Decoding the bytes of a CSV file to text, chunk by chunk."""

import codecs
import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain

from genomekit.errors import InputError, UsageError
from genomekit.files import MAX_BYTES


def decode_lines(chunks: Iterable[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """Yield the text of `chunks` in whole lines, with a line feed for every kind of line break.

    The first chunk must have the file's first four bytes. `encoding` defaults to UTF-8 or UTF-16,
    and an undecodable byte becomes a surrogate. Raises `InputError` if the file `name` is not text.
    """
    chunks = filter(None, chunks)
    first_chunk = next(chunks, b"")
    decoder = io.IncrementalNewlineDecoder(_create_decoder(first_chunk, encoding), translate=True)
    partial_line = ""
    for index, chunk in enumerate(chain([first_chunk], chunks, [b""])):
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeError as error:
            cause = getattr(error, "reason", error)
            raise InputError(f"{name}: {cause}. Name its encoding with --encoding.") from None
        if "\0" in text:
            raise InputError(f"{name} is not text. If it is a spreadsheet, save it as CSV.")
        text = partial_line + text if index else text.removeprefix("\ufeff")
        end = text.rfind("\n") + 1 if chunk else len(text)
        partial_line = text[end:]
        if len(partial_line) > MAX_BYTES:
            raise InputError(f"{name} has a line of over {MAX_BYTES >> 20} MiB")
        if end:
            yield text[:end]


def _create_decoder(first_chunk: bytes, encoding: str | None) -> codecs.IncrementalDecoder:
    encoding = encoding or json.detect_encoding(first_chunk)
    try:
        byte_order_mark = "".encode(encoding)  # Unlike `lookup`, this rejects codecs such as hex.
    except LookupError, UnicodeError:
        raise UsageError(f"there is no encoding {encoding!r}; try cp1252 or utf-8") from None
    codec_name = codecs.lookup(encoding).name
    has_mark = first_chunk.startswith((byte_order_mark, byte_order_mark[::-1]))
    if codec_name in ("utf-16", "utf-32") and not has_mark:
        codec_name += "-le"  # Their incremental decoders have no default byte order.
    return codecs.getincrementaldecoder(codec_name)("surrogateescape")
