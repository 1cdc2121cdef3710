"""Removal of gzip, zlib, bzip2, xz, LZMA and LZ4 compression, with a limit on the result's size."""

import io
import re
import zlib
from importlib import import_module

from genomekit.errors import InvalidError, import_extra
from genomekit.files import MAX_BYTES

_MIN_SIZE_LIMIT = 16 * 2**20
_MAX_COMPRESSION_RATIO = 200
_SIGNATURE = re.compile(
    rb"(?s)(?P<gzip>\x1f\x8b\x08)|(?P<lzma>\xfd7zXZ\0|\x5d\0\0..\xff{8})|(?P<bz2>BZh[1-9]1AY&SY)"
    rb"|(?P<lz4>\x04\x22\x4d\x18)"
)
# Before 0.10, joblib wrote the decompressed size in front of a zlib stream.
_JOBLIB_HEADER = re.compile(rb"ZF0x[0-9a-f]{1,16}L? +(?=\x78)")
_ZLIB_SIGNATURES = (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")


def decompress_data(data: bytes) -> bytes:
    """Return `data` decompressed, or unchanged if it is not compressed.

    Raises `InvalidError` if the stream is corrupt or exceeds the size limit.
    """
    if header := _JOBLIB_HEADER.match(data):
        data = data[header.end() :]
    module = None
    if signature := _SIGNATURE.match(data):
        name = str(signature.lastgroup)
        module = import_extra("lz4.frame", "lz4") if name == "lz4" else import_module(name)
    # Two bytes are a weak signature: a binary file that starts with the int32 376 also has it.
    if module is None and (not data.startswith(_ZLIB_SIGNATURES) or data[2:4] == b"\0\0"):
        return data
    limit = _compute_size_limit(len(data))
    try:
        if module is None:
            stream = zlib.decompressobj()
            decompressed = stream.decompress(data, limit + 1)
            if not stream.eof and len(decompressed) <= limit:
                raise EOFError
        else:
            with module.open(io.BytesIO(data)) as file:
                decompressed = file.read(limit + 1)
    except Exception as error:  # The modules' errors have no common base class.
        if module is None and re.fullmatch(rb"x\^[^\0-\x08\x0e-\x1f]*", data[:1000]):
            return data  # Text that starts with "x^", which is a zlib signature.
        cause = "truncated" if isinstance(error, EOFError) else f"corrupt ({error})"
        raise make_corruption_error(f"the compressed data is {cause}") from None
    check_decompressed_size(len(decompressed), len(data))
    return decompressed


def check_decompressed_size(size: int, compressed_size: int) -> None:
    """Raise `InvalidError` if `size` bytes exceed the limit for `compressed_size` bytes."""
    limit = _compute_size_limit(compressed_size)
    if size > limit:
        message = f"the file decompresses to over {limit >> 20} MiB, the limit for its size"
        hint = "If you trust it, save it uncompressed or with fewer networks."
        raise InvalidError.from_problem("too-large", "$", message, hint)


def make_corruption_error(message: str, path: str = "$") -> InvalidError:
    """Return the error for a file that is truncated or corrupt at `path`."""
    return InvalidError.from_problem("damaged", path, message, "Copy the file again.")


def _compute_size_limit(compressed_size: int) -> int:
    return min(MAX_BYTES, max(_MIN_SIZE_LIMIT, _MAX_COMPRESSION_RATIO * compressed_size))
