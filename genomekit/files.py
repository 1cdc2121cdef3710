"""Size-limited reads and atomic writes."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from genomekit.errors import FileError, GenomekitError

StrPath = str | os.PathLike[str]

MAX_BYTES = 512 * 2**20
"""The size limit of one file, before and after decompression."""

_CHUNK_SIZE = 2**22


def read_bytes(path: StrPath) -> bytes:
    """Return the content of `path`. Raises `FileError` if it is unreadable or over `MAX_BYTES`."""
    chunks: list[bytes] = []
    # The size of a pipe or a device is unknown in advance.
    for chunk in read_chunks(path, _CHUNK_SIZE):
        chunks.append(chunk)
        if len(chunks) * _CHUNK_SIZE > MAX_BYTES:
            raise FileError(f"cannot read {path}: it is over {MAX_BYTES >> 20} MiB")
    return b"".join(chunks)


def read_chunks(path: StrPath, chunk_size: int) -> Iterator[bytes]:
    """Yield the content of `path`, `chunk_size` bytes at a time. Raises `FileError`."""
    with _translate_os_errors("read", path), Path(path).open("rb") as file:
        while chunk := file.read(chunk_size):
            yield chunk


def check_writable(path: StrPath) -> None:
    """Raise `FileError` if `path` cannot be written, so that a long job can fail early."""
    with _translate_os_errors("write", path):
        _create_temporary_file(path).unlink()


@contextmanager
def write_atomically(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds. Raises `FileError`."""
    with _translate_os_errors("write", path):
        temporary_path = _create_temporary_file(path)
        try:
            yield temporary_path
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
            target = Path(path).resolve()
            if target.exists():
                shutil.copymode(target, temporary_path)
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)


def write_bytes(path: StrPath, data: bytes) -> None:
    """Write `data` to `path` atomically. Raises `FileError`."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(data)


def _create_temporary_file(path: StrPath) -> Path:
    target = Path(path).resolve()
    if target.is_dir():
        raise FileError(f"cannot write {path}: it is a directory")
    if target.exists() and not target.is_file():
        raise FileError(f"cannot write {path}: it is not a regular file")
    if not target.parent.is_dir():
        raise FileError(f"cannot write {path}: the directory {Path(path).parent} does not exist")
    # The suffix is kept because encoders choose their container by it.
    temporary_path = target.with_name(f".partial-{os.urandom(6).hex()}{target.suffix}")
    temporary_path.touch(exist_ok=False)
    return temporary_path


@contextmanager
def _translate_os_errors(operation: str, path: StrPath) -> Iterator[None]:
    try:
        yield
    except GenomekitError:
        raise
    except OSError as error:
        raise FileError(f"cannot {operation} {path}: {error.strerror or error}") from error
