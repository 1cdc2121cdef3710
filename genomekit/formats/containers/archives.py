"""Zip archives and NumPy array files, read in memory within the size limit.

A member's name is only a key. It is never used as a path.
"""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from genomekit.errors import InvalidError
from genomekit.formats.containers.compression import check_decompressed_size, make_corruption_error
from genomekit.formats.containers.source import Source

if TYPE_CHECKING:
    from zipfile import ZipFile

NPY_MAGIC = b"\x93NUMPY"


def list_members(source: Source) -> list[str]:
    """Return the file names in archive order, or an empty list if `source` is not a zip archive.

    Raises `InvalidError` if the archive is corrupt or exceeds the size limit.
    """
    if not source.data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return []
    return [name for name in source.parse_once(_open_archive).namelist() if not name.endswith("/")]


def read_member(source: Source, name: str) -> bytes:
    """Return the content of the member `name`. Raises `InvalidError` if it is corrupt."""
    archive = source.parse_once(_open_archive)
    with _translate_errors(name), archive.open(name) as member:
        # Reading only the declared size bounds the work even if the actual size is larger.
        return member.read(archive.getinfo(name).file_size)


def list_arrays(source: Source) -> list[str]:
    """Return the array names of an `.npz` file in order, or an empty list for any other file."""
    return [name.removesuffix(".npy") for name in list_members(source) if name.endswith(".npy")]


def read_array(source: Source, name: str) -> np.ndarray:
    """Return the array `name` of an `.npz` file. The errors are those of `parse_npy`."""
    return parse_npy(read_member(source, f"{name}.npy"), name)


def parse_npy(data: bytes, path: str = "$") -> np.ndarray:
    """Parse `.npy` content. Raises `InvalidError` at `path` if it is corrupt or has objects."""
    file, npy = io.BytesIO(data), np.lib.format
    with _translate_errors(path):
        is_version_1 = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
        if dtype.hasobject:
            message = "expected an array of numbers, got an array of Python objects"
            raise InvalidError.from_problem("not-a-number", path, message, "Save numeric arrays.")
        if not dtype.itemsize or not 0 <= math.prod(size or 1 for size in shape) < 2**31:
            raise ValueError(f"invalid array shape {shape} or dtype {dtype}")
        # Unlike `np.load`, this allocates no memory based on the header alone.
        values = np.frombuffer(data, dtype, math.prod(shape), file.tell())
        return values.reshape(shape, order="F" if is_fortran else "C")


def _open_archive(source: Source) -> ZipFile:
    import zipfile

    with _translate_errors("$"):
        archive = zipfile.ZipFile(io.BytesIO(source.data))
        members = archive.infolist()
        if len(set(archive.namelist())) < len(members):
            raise ValueError("two members have the same name")
        # `zipfile` cannot bound the output size of its other compression methods.
        methods = {member.compress_type for member in members}
        if not methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise ValueError("a member is compressed by a method other than deflate")
    check_decompressed_size(sum(member.file_size for member in members), len(source.data))
    return archive


@contextmanager
def _translate_errors(path: str) -> Iterator[None]:
    try:
        yield
    except InvalidError:
        raise
    except Exception as error:  # zipfile and NumPy raise a dozen types for corrupt input.
        message = f"the archive is corrupt or truncated ({str(error)[:200]})"
        raise make_corruption_error(message, path) from None
