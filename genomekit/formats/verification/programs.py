"""Execution of an export in another process, on probe rows."""

import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from genomekit.errors import ExportError, MissingDependencyError
from genomekit.model.arrays import FloatArray

_MAX_MESSAGE_LENGTH = 500


def find_executable(description: str, *names: str) -> str:
    """Return the absolute path of the first of `names` on the PATH.

    Raises `MissingDependencyError` with `description` if there is none.
    """
    for path in filter(None, map(shutil.which, names)):
        return str(Path(path).absolute())
    raise MissingDependencyError(f"there is no {description} ({', '.join(names)}) on the PATH")


def run_probe_program(
    subject: str,
    commands: Sequence[Sequence[str]],
    files: Mapping[str, bytes],
    empty_program: Mapping[str, bytes],
    rows: FloatArray,
    precision: str = "float64",
) -> FloatArray:
    """Run `commands` in a temporary directory that has `files`, and return the outputs for `rows`.

    The program reads the file `inputs` and writes `outputs`. Both are rows of numbers of the dtype
    `precision`, in native byte order.

    Args:
        subject: The export, as error messages name it.
        commands: The steps that build and run the program. An executable that is not an absolute
            path is in the temporary directory.
        files: The content of each source file, by name.
        empty_program: Replaces some of `files` after a failure, to test the tools themselves.
        rows: The inputs, shaped (row_count, input_count).
        precision: The name of a NumPy dtype.

    Raises:
        MissingDependencyError: `commands` fail on `empty_program` too.
        ExportError: They fail only on `files`.
    """
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        with np.errstate(over="ignore"):
            rows.astype(precision).tofile(directory / "inputs")
        if message := _run_commands(commands, files, directory):
            if tool_message := _run_commands(commands, empty_program, directory):
                raise MissingDependencyError(
                    f"{commands[0][0]} cannot build and run an empty program: "
                    f"{tool_message.splitlines()[-1][:_MAX_MESSAGE_LENGTH]}"
                )
            raise ExportError(f"{subject} fails to build or run: {message[:_MAX_MESSAGE_LENGTH]}")
        return np.fromfile(directory / "outputs", precision).astype(float).reshape(len(rows), -1)


def _run_commands(
    commands: Sequence[Sequence[str]], files: Mapping[str, bytes], directory: Path
) -> str | None:
    """Write `files` to `directory`, and return the error message if a command fails there."""
    for name, content in files.items():
        (directory / name).write_bytes(content)
    for executable, *arguments in commands:
        command = [str(directory / executable), *arguments]
        try:
            subprocess.run(
                command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, check=True
            )
        except subprocess.CalledProcessError as error:
            return error.stderr.decode(errors="replace").strip() or str(error)
        except OSError as error:
            return str(error)
    return None
