"""The file that `NeatReporter` writes, and the protection of what was at its path before."""

import warnings
from contextlib import suppress
from pathlib import Path

from genomekit.errors import GenomekitError, GenomekitWarning
from genomekit.formats.containers.source import Source
from genomekit.formats.readers.native import is_native
from genomekit.outputs import SharedOutput, find_unused_path
from genomekit.training.imported_run import ImportedRun
from genomekit.training.run_files import load_run, save_run


def emit_warning(message: str) -> None:
    """Emit `message` as a `GenomekitWarning` that no filter can turn into an exception."""
    try:
        warnings.warn(f"NeatReporter: {message}", GenomekitWarning, stacklevel=2)
    except GenomekitWarning as warning:
        warnings.showwarning(warning, GenomekitWarning, __file__, 0)


class RunFile:
    """The output at `path`. Unless `overwrite` is set, no existing content is lost."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        self._overwrite = overwrite
        self.saved_run = _load_reported_run(path)
        """The neat-python run that was at `path`."""
        if self.saved_run is None and not overwrite and path.is_file() and path.stat().st_size:
            old_path, path = path, find_unused_path(path)
            emit_warning(f"{old_path} exists and is not a neat-python run, so this writes {path}")
        with suppress(OSError):  # Writing reports the cause.
            path.parent.mkdir(parents=True, exist_ok=True)
        self._output = SharedOutput(path)

    def back_up_run(self, reason: str) -> None:
        """Copy the file to an unused name, and warn with `reason`."""
        path = self._output.path
        if not self._overwrite and path.is_file():
            backup_path = path.copy(find_unused_path(path))
            emit_warning(f"{path} {reason}; it is kept as {backup_path.name}")

    def write_run(self, run: ImportedRun) -> None:
        """Write `run` atomically. Raises `FileError`."""
        with self._output.reserve_path() as path:
            save_run(run, path)


def _load_reported_run(path: Path) -> ImportedRun | None:
    try:
        run = path.is_file() and is_native(Source.from_file(path)) and load_run(path)
    except GenomekitError:
        return None
    return run if isinstance(run, ImportedRun) else None
