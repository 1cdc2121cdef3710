"""The available formats: the modules in `readers` and `writers`, and other packages' plugins."""

import pkgutil
import warnings
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from genomekit.errors import GenomekitWarning, UsageError, suggest_name
from genomekit.formats import readers, writers
from genomekit.formats.containers.source import Source
from genomekit.formats.plugin import Format
from genomekit.formats.readers.native import NATIVE
from genomekit.formats.signatures import SIGNATURES
from genomekit.formats.writers.native import WRITABLE_NATIVE

ENTRY_POINT_GROUP = "genomekit.formats"


class _FormatModule(NamedTuple):
    name: str
    package_name: str


@cache
def get_formats() -> dict[str, Format]:
    """Return every format by name."""
    return _collect_formats(sorted([*_list_modules(readers), *_list_modules(writers)]))


@cache
def get_readers() -> dict[str, Format]:
    """Return the readable formats by name, without importing the writers."""
    formats = _collect_formats(_list_modules(readers))
    return {name: reader for name, reader in formats.items() if reader.read}


def list_candidate_readers(source: Source) -> list[Format]:
    """Return the plugins and the readers whose signature matches `source`. No other is imported."""
    modules = [
        module
        for module in _list_modules(readers)
        if module.name not in SIGNATURES or SIGNATURES[module.name](source)
    ]
    return [reader for reader in _collect_formats(modules).values() if reader.read]


def get_writers() -> dict[str, Format]:
    """Return the writable formats by name."""
    return {name: writer for name, writer in get_formats().items() if writer.write}


def get_reader(name: str) -> Format:
    """Return the readable format called `name`, or raise `UsageError`."""
    return _find_format(name, get_readers(), "read")


def select_writer(path: Path, name: str | None = None) -> Format:
    """Return the format called `name`, or else the one for `path`'s extension.

    Raises `UsageError` if there is none.
    """
    extension = path.suffix.lower()
    if name == NATIVE.name or (name is None and extension in WRITABLE_NATIVE.extensions):
        return WRITABLE_NATIVE  # Avoids importing the other formats.
    if name is not None:
        return _find_format(name, get_writers(), "write")
    by_extension = {key: writer for writer in get_writers().values() for key in writer.extensions}
    if extension not in by_extension:
        raise UsageError(
            f"the extension of {path.name!r} selects no format. Use one of "
            f"{', '.join(by_extension)}, or name the format with --to. "
            "For images, use `draw` or `animate`."
        )
    return by_extension[extension]


@cache
def load_plugins() -> list[Format]:
    """Return the formats of other packages, with a warning for each that fails to load."""
    from importlib.metadata import entry_points

    plugins = []
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            plugins.append(entry_point.load())
        except Exception as error:  # A broken plugin must not disable the other formats.
            message = f"the format plugin {entry_point.name!r} failed to load: {error}"
            warnings.warn(message, GenomekitWarning, stacklevel=1)
    return plugins


def check_read_arguments(format_name: str | None, option_names: Iterable[str]) -> None:
    """Raise `UsageError` if `format_name` or one of `option_names` is invalid for every file."""
    if format_name is not None:
        get_reader(format_name)
    for name in option_names:
        if not any(name in reader.read_options.model_fields for reader in get_readers().values()):
            names = [key for item in get_formats().values() for key in item.get_option_help()]
            hint = suggest_name(name, names)
            if name in names:
                hint = "It is a write option; `genomekit formats` lists each format's options."
            raise UsageError(f"no reader has the option {name!r}. {hint}")


@cache
def _list_modules(package: ModuleType) -> list[_FormatModule]:
    modules = pkgutil.iter_modules(package.__path__)
    return sorted(_FormatModule(module.name, package.__name__) for module in modules)


def _collect_formats(modules: Iterable[_FormatModule]) -> dict[str, Format]:
    """Index the formats of `modules` and plugins. A later one replaces an earlier namesake."""
    formats = [NATIVE]
    for module in modules:
        formats += import_module(f"{module.package_name}.{module.name}").FORMATS
    return {file_format.name: file_format for file_format in (*formats, *load_plugins())}


def _find_format(name: str, formats: dict[str, Format], action: str) -> Format:
    if name.lower() not in formats:
        raise UsageError(f"there is no format {name!r} to {action}. {suggest_name(name, formats)}")
    return formats[name.lower()]
