"""Loading of networks from a file of any format. `open_file` lists the steps."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from genomekit.errors import GenomekitWarning, InvalidError, Problem, UsageError
from genomekit.files import StrPath, read_bytes
from genomekit.formats.containers.compression import decompress_data
from genomekit.formats.containers.source import Source
from genomekit.formats.custom_functions import (
    Functions,
    MissingFormulaError,
    list_unused_functions,
    parse_functions,
)
from genomekit.formats.detection import select_reader
from genomekit.formats.plugin import Contents, Entry, Format, ImportContext, parse_format_options
from genomekit.model import Genome, Model, Population
from genomekit.model.population import MINIMIZE_KEY

BASE_NODE_LIMIT = 500_000
"""The networks built from one file may have this many nodes in total, plus one per byte.

A few bytes can declare many inputs, and a file can repeat that declaration.
"""


def load(
    path: StrPath,
    *,
    config: StrPath | None = None,
    select: int | None = None,
    format: str | None = None,
    functions: Functions | None = None,
    structure_only: bool = False,
    **options: Any,
) -> Model:
    """Read one network from a file of any format. No code in the file is run.

    Each default of the saving tool that is assumed emits a `GenomekitWarning`.

    Args:
        path: The file.
        config: The saving tool's config file, for formats that have one.
        select: The key or index of a network in a file of many. The default is the fittest.
        format: The name of the format. By default it is detected from the content.
        functions: The formula in `x` of each custom activation, by the name in the file, such as
            `{"swish": "x / (1 + exp(-x))"}`. It overrides a built-in function of that name. A
            value may also be a Python function that is plain arithmetic.
        structure_only: Use guesses and placeholders for what is missing or unsupported. The
            result can then be drawn, but not run.
        **options: The format's read options, which supply what the file does not store.

    Raises:
        UnsettledError: The outputs depend on an option that was not supplied.
        UnsupportedError: The file contains something that the model cannot express, or an
            activation that is neither built in nor in `functions`.
        InvalidError: The file has defects. The error lists all of them.
        FileError: The file cannot be read.
        UsageError: An argument or an option is invalid.
    """
    file = open_file(
        path,
        config=config,
        format=format,
        functions=functions,
        structure_only=structure_only,
        **options,
    )
    return file.load_model(select)


def load_population(
    path: StrPath,
    *,
    config: StrPath | None = None,
    format: str | None = None,
    functions: Functions | None = None,
    **options: Any,
) -> Population:
    """Read every network in a file. The arguments and errors are those of `load`."""
    return open_file(
        path, config=config, format=format, functions=functions, **options
    ).load_population()


def open_file(
    path: StrPath,
    *,
    config: StrPath | None = None,
    format: str | None = None,
    functions: Functions | None = None,
    structure_only: bool = False,
    **options: Any,
) -> ParsedFile:
    """Parse a file and defer building its networks. The arguments are those of `load`."""
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"path must be a str or a Path, got {type(path).__name__}")
    if not isinstance(config, str | os.PathLike | None):
        raise UsageError(
            f"config must be a str or a Path, got {type(config).__name__}. "
            "`from_neat_python` takes a live genome with its neat.Config."
        )
    config_path = None if config is None else Path(config)
    activations = parse_functions(functions)
    with _attach_file_name(path):
        # 1. Read the bytes. `source` unpacks JSON, archives and pickles once, on demand.
        source = Source(decompress_data(read_bytes(path)), Path(path))
        # 2. Detect the format.
        options = {name: value for name, value in options.items() if value is not None}
        reader = select_reader(source, format, options)
        options = parse_format_options(reader.read_options, options, f"the format {reader.name}")
        file_context = ImportContext(options, config_path, structure_only, functions=activations)
        # 3. Read the list of networks.
        contents = _read_contents(reader, source, file_context)
    remaining_nodes = BASE_NODE_LIMIT + len(source.data)

    def build_model(entry: Entry) -> tuple[Model, ImportContext]:
        nonlocal remaining_nodes
        context = replace(file_context, problems=list(file_context.problems), missing_functions=[])
        with _attach_file_name(path):
            if remaining_nodes < 0:
                message = f"the file's networks have over {BASE_NODE_LIMIT:,} nodes in total"
                raise InvalidError.from_problem("too-large", "$", message, "Use --select.")
            # 4. Build one network. The model validates its own fields and topology.
            model = entry.build(context)
            if isinstance(model, Genome):
                remaining_nodes -= len(model.nodes)
            # 5. Reject it if its outputs depend on a guess or on a missing formula.
            context.raise_unsettled()
        return model, context

    return ParsedFile(Path(path), reader, contents, file_context, build_model)


@dataclass(frozen=True)
class ParsedFile:
    """A parsed file, whose networks are built on demand."""

    path: Path
    format: Format
    contents: Contents
    context: ImportContext
    build_model: Callable[[Entry], tuple[Model, ImportContext]]
    """Returns an entry's network, and a copy of `context` with that network's problems added."""

    def load_model(self, select: int | None = None) -> Model:
        """Build the network that `select_entry` picks, and emit its warnings."""
        model, context = self.build_model(self.select_entry(select))
        emit_warnings([*context.notices, *self._describe_unused_functions([model])])
        return model

    def load_population(self) -> Population:
        """Build every network of the population, and emit their warnings."""
        if self.contents.population:
            emit_warnings(self._describe_unused_functions(self.contents.population.members))
            return self.contents.population
        models, contexts = zip(*self._build_all_models(), strict=True)
        emit_warnings(notice for context in contexts for notice in context.notices)
        emit_warnings(self._describe_unused_functions(models))
        if champion := self.contents.champion:
            message = f"the file's best network, {champion.key}, is not in its last population"
            emit_warnings([message])
        minimize = self.contents.minimize
        metadata: dict[str, Any] = {} if minimize is False else {MINIMIZE_KEY: minimize}
        return Population(members=models, generation=self.contents.generation, metadata=metadata)

    def select_entry(self, select: int | None) -> Entry:
        """Return the entry with the key `select`, or by default the only or the fittest one.

        Raises `InvalidError` if no entry has that key.
        """
        entries = self.contents.selectable
        keys = ", ".join(str(entry.key) for entry in entries[:8]) + ", ..." * (len(entries) > 8)
        hint = f"Pass one of {keys} to --select; `genomekit info` lists all keys."
        if select is not None:
            return self._find_entry(str(select), hint)
        if len(entries) == 1:
            return entries[0]
        scored = [entry for entry in entries if entry.fitness is not None]
        if not scored:
            message = f"the file contains {len(entries)} networks and no fitness"
            return self._guess_entry(entries[0], message, hint)
        lowest = min(scored, key=lambda entry: entry.fitness or 0.0)
        highest = max(scored, key=lambda entry: entry.fitness or 0.0)
        if self.contents.minimize is None and lowest is not highest:
            message = "the file does not specify whether a lower or a higher fitness is better"
            hint = f"Pass --select {lowest.key} for the lowest, or {highest.key} for the highest."
            return self._guess_entry(lowest, message, hint)
        return lowest if self.contents.minimize else highest

    def _build_all_models(self) -> Iterator[tuple[Model, ImportContext]]:
        """Build every entry. One error names the missing formulas of all of them."""
        errors = []
        for entry in self.contents.entries:
            try:
                yield self.build_model(entry)
            except MissingFormulaError as error:
                errors.append(error)
        if errors:
            raise MissingFormulaError.merge_errors(errors)

    def _describe_unused_functions(self, models: Iterable[Model]) -> list[str]:
        """Return a notice for each function that had no effect, since its name may be misspelt."""
        return [
            f"the function {name!r} was not applied to any node that was read from {self.path}"
            for name in list_unused_functions(self.context.functions, models)
        ]

    def _find_entry(self, key: str, hint: str) -> Entry:
        entries = self.contents.selectable
        match = next((entry for entry in entries if str(entry.key) == key), None)
        stored_match = next((entry for entry in entries if str(entry.stored_key) == key), match)
        if stored_match and stored_match is not match:
            hint = f"--select is a position here, and the key {key} is at {stored_match.key}."
        if match is None:
            problem = Problem("no-such-network", "$", f"select={key} matches no network", hint)
            raise InvalidError([problem], str(self.path))
        if stored_match is not match:
            emit_warnings([hint])
        return match

    def _guess_entry(self, entry: Entry, message: str, hint: str) -> Entry:
        """Return `entry` for display, or otherwise a copy whose `build` records the guess."""
        if self.context.structure_only:
            emit_warnings([f"{message}; showing network {entry.key}. {hint}"])
            return entry

        def build_with_guess(context: ImportContext) -> Model:
            context.record_guess(message, hint, select=entry.key)
            return entry.build(context)

        return replace(entry, build=build_with_guess)


def emit_warnings(messages: Iterable[str]) -> None:
    """Emit each distinct message as a `GenomekitWarning`."""
    for message in dict.fromkeys(messages):
        warnings.warn(message, GenomekitWarning, stacklevel=4)


def _read_contents(reader: Format, source: Source, context: ImportContext) -> Contents:
    """Run `reader`, and report duplicate JSON keys together with the reader's own errors."""
    assert reader.read is not None
    duplicates = source.find_duplicate_keys()
    try:
        contents = reader.read(source, context)
    except InvalidError as error:
        raise type(error)([*duplicates, *error.problems]) if duplicates else error from None
    if duplicates:
        raise InvalidError(duplicates)
    if not contents.entries:
        message = "the file contains no network"
        raise InvalidError.from_problem("no-network", "$", message, "Check what was saved.")
    return contents


@contextmanager
def _attach_file_name(path: StrPath) -> Iterator[None]:
    try:
        yield
    except InvalidError as error:
        error.file = str(path)
        raise
