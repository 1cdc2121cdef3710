"""Parse neat-python's config files, and search a genome's directory for them."""

import configparser
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from genomekit.errors import GenomekitError, InvalidError
from genomekit.formats.containers.source import Source
from genomekit.formats.fields import FieldValidator, parse_integer, parse_token
from genomekit.formats.plugin import MAX_IO_COUNT
from genomekit.formats.readers.neat_python.records import ConfigRecord, make_io_ids

_MAX_CONFIG_BYTES = 256 * 2**10
_MAX_DIRECTORIES, _MAX_NESTED_FILES = 50, 500
# A config can have any name, so the search skips only suffixes that imply another content.
_SKIPPED_SUFFIXES = (".pkl", ".pickle", ".joblib", ".json", ".gz", ".npz", ".png", ".svg", ".py")
_HINT = "Pass the text file that the script passed to neat.Config."


def read_config_file(path: Path | None) -> list[ConfigRecord]:
    """Return a record for each genome section of the file `path`, or none if `path` is None.

    Raises `InvalidError` if the file is not a valid config.
    """
    if path is None:
        return []
    parser = _parse_ini(path)
    validator, configs = FieldValidator(), []
    has_min_criterion = parser.get("NEAT", "fitness_criterion", fallback="").strip() == "min"
    for section in parser.sections():
        fields = {key: parse_token(value) for key, value in parser[section].items()}
        if "num_inputs" not in fields:
            continue
        section_path = f"{path.name}, [{section[:60]}]"
        input_count = validator.read_count(fields, "num_inputs", section_path, MAX_IO_COUNT)
        output_count = validator.read_count(fields, "num_outputs", section_path, MAX_IO_COUNT)
        feed_forward = None
        if "feed_forward" in fields:
            feed_forward = validator.read_boolean(fields, "feed_forward", section_path)
        hidden_count = parse_integer(fields.get("num_hidden")) or 0
        is_full = str(fields.get("initial_connection")).startswith("full")
        configs.append(
            ConfigRecord(
                *make_io_ids(input_count or 1, output_count or 1),
                feed_forward,
                origin=path.name,
                section=section,
                has_min_criterion=has_min_criterion,
                hidden_count=hidden_count,
                is_fully_connected=is_full and not hidden_count,
            )
        )
    if not configs:
        message = "no section of the config has num_inputs"
        validator.add_error("bad-config", path.name, message, _HINT)
    validator.raise_problems()
    return configs


def find_sibling_configs(source: Source) -> list[ConfigRecord]:
    """Return the valid configs in the directory of `source`."""
    return _read_valid_configs(_list_directory(source.path.parent)[0]) if source.path else []


def find_nested_configs(source: Source) -> list[ConfigRecord]:
    """Return the valid configs up to two directories below `source`, with paths as `origin`."""
    if source.path is None:
        return []
    files: list[Path] = []
    directories = _list_directory(source.path.parent)[1]
    for _ in range(2):
        listings = [_list_directory(directory) for directory in directories[:_MAX_DIRECTORIES]]
        files += [file for listed_files, _ in listings for file in listed_files]
        directories = [directory for _, subdirectories in listings for directory in subdirectories]
    return [
        config._replace(origin=str(file))
        for file in files[:_MAX_NESTED_FILES]
        for config in _read_valid_configs([file])
    ]


def _parse_ini(path: Path) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    # `configparser` takes quadratic time in the length of a line and in the number of bad lines.
    lines = [line[:200] for line in Source.from_file(path).text[:_MAX_CONFIG_BYTES].splitlines()]
    try:
        parser.read_file(lines[:5000], path.name)
    except (configparser.Error, AttributeError) as error:  # The line "=x" raises AttributeError.
        line_number = getattr(error, "lineno", None) or getattr(error, "errors", [("1",)])[0][0]
        is_duplicate = isinstance(error, configparser.DuplicateOptionError)
        cause = "has a duplicate key" if is_duplicate else "is not a valid INI file"
        line_path, message = f"{path.name}, line {line_number}", f"the config {cause}"
        raise InvalidError.from_problem("bad-config", line_path, message, _HINT) from None
    return parser


def _read_valid_configs(paths: Iterable[Path]) -> list[ConfigRecord]:
    configs = []
    for path in paths:
        with suppress(GenomekitError, OSError):
            with path.open("rb") as file:
                head = file.read(_MAX_CONFIG_BYTES).replace(b"\0", b"").lower()
            if b"num_inputs" in head:
                configs += read_config_file(path)
    return configs


def _list_directory(directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the files that may be configs, and the subdirectories except hidden ones and links."""
    files, subdirectories = [], []
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if not entry.name.startswith("."):
                    subdirectories.append(Path(entry.path))
            elif (
                not entry.name.lower().endswith(_SKIPPED_SUFFIXES)
                and entry.is_file()
                and entry.stat().st_size <= _MAX_CONFIG_BYTES
            ):
                files.append(Path(entry.path))
    return sorted(files), sorted(subdirectories)
