"""Overwrite protection for output files."""

import hashlib
import os
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from genomekit.errors import FileError, GenomekitWarning, UsageError
from genomekit.files import StrPath, read_bytes, write_atomically

_DIGEST_ATTRIBUTE = "user.genomekit.sha256"


def check_not_an_input(output: StrPath | None, inputs: Iterable[StrPath | None]) -> None:
    """Raise `UsageError` if `output` is the same file as one of `inputs`, under any name."""
    for path in inputs:
        with suppress(OSError):
            if path and output and Path(output).samefile(path):
                raise UsageError(f"the output {output} would replace the input {path}")


def check_replaceable(path: Path, data: bytes) -> None:
    """Raise `FileError` unless `path` is absent, holds `data`, or matches its stored digest."""
    if not path.is_file() or (existing := read_bytes(path)) == data:
        return
    with suppress(AttributeError, OSError):  # Not every system has extended attributes.
        if os.getxattr(path, _DIGEST_ATTRIBUTE) == hashlib.sha256(existing).digest():
            return
    raise FileError(
        f"{path} exists and is not genomekit's unedited output. Choose another output, or give "
        "--overwrite (overwrite=True in Python) to replace it."
    )


def write_with_digest(path: Path, data: bytes) -> None:
    """Write `data` atomically, with a digest that `check_replaceable` verifies later."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(data)
        with suppress(AttributeError, OSError):
            os.setxattr(temporary_path, _DIGEST_ATTRIBUTE, hashlib.sha256(data).digest())


class SharedOutput:
    """A path that a long job writes, and that another process may write in the meantime."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        """The current output path. It changes if another process writes the previous one."""
        self._signature = _get_signature(self.path)

    @contextmanager
    def reserve_path(self, *, keep_existing: bool = False) -> Iterator[Path]:
        """Yield the path to write now, holding a lock on its directory.

        That is an unused `.json` name beside `path` if the file has changed since this object
        last wrote or checked it, or if it exists and `keep_existing` is set.
        """
        with _lock_directory(self.path.resolve().parent):
            signature = _get_signature(self.path)
            if signature and (keep_existing or signature != self._signature):
                old_path, self.path = self.path, find_unused_path(self.path)
                if not keep_existing:
                    message = f"another process wrote {old_path}, so this run writes {self.path}"
                    warnings.warn(message, GenomekitWarning, stacklevel=3)
            try:
                yield self.path
            finally:
                self._signature = _get_signature(self.path)


def find_unused_path(path: Path) -> Path:
    """Return an unused `.json` path beside `path`, with a timestamp in its name."""
    stem = f"{path.name}.{time.strftime('%Y%m%d-%H%M%S')}"
    names = (f"{stem}{f'-{number}' * (number > 1)}.json" for number in count(1))
    return next(candidate for candidate in map(path.with_name, names) if not candidate.exists())


def _get_signature(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    """Hold an advisory lock if supported. Without it, only a simultaneous write is missed."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                descriptor = os.open(directory, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
