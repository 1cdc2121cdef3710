"""Redaction of the private text that version 1 files may hold, before anything is written."""

import hashlib
from collections.abc import Mapping
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from genomekit.model import Model, Population

FINGERPRINT_PREFIX = "fingerprint:"


def fingerprint_option(name: str, text: str) -> str:
    """Return `text`, the `repr` of the option `name`, if it has no string, or else a short digest.

    A string may be a secret or a path. Three bytes of a slow hash show that it has changed, and
    are too few to confirm a brute-force guess.
    """
    if "'" not in text and '"' not in text:
        return text
    digest = hashlib.scrypt(text.encode(errors="replace"), salt=name.encode(), n=2**14, r=8, p=1)
    return FINGERPRINT_PREFIX + digest[:3].hex()


def redact_options(options: Mapping[str, object]) -> dict[str, str]:
    """Return the stored task `options`, each passed through `fingerprint_option`."""
    return {name: fingerprint_option(name, str(text)) for name, text in options.items()}


def redact_document(document: Model | Population) -> Model | Population:
    """Return `document` without the absolute path of its CSV or the text options of its run."""
    changes: dict[str, Any] = {}
    task = document.task
    if task and task.data and (name := _remove_directory(task.name)) != task.name:
        changes["task"] = task.replace(name=name)
    if isinstance(document, Population):
        members = tuple(map(redact_document, document.members))
        if any(new is not old for new, old in zip(members, document.members, strict=True)):
            changes["members"] = members
        if (run := _redact_run(document.run)) != document.run:
            changes["run"] = run
    return document.replace(**changes) if changes else document


def _redact_run(run: dict[str, Any]) -> dict[str, Any]:
    match run:
        case {"setup": {"given": dict() as options} as setup}:
            run = run | {"setup": {**setup, "given": redact_options(options)}}
    match run:
        case {"champion": {"task": {"name": str() as name, "data": str()} as task} as champion}:
            task = {**task, "name": _remove_directory(name)}
            run = run | {"champion": {**champion, "task": task}}
    return run


def _remove_directory(name: str) -> str:
    paths = PurePosixPath(name), PureWindowsPath(name)
    return next((path.name for path in paths if path.is_absolute()), name)
