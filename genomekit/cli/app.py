"""The `genomekit` entry point. Command modules import heavy libraries only when they run."""

import os
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from genomekit.cli.argument_groups import expand_groups
from genomekit.cli.arguments import define_option
from genomekit.cli.console import print_error, print_notice
from genomekit.errors import GenomekitError, GenomekitWarning, UnsettledError, UsageError
from genomekit.interrupts import allow_interrupts

# Each is a module of `commands` with a function named `run_command`.
COMMANDS = (
    "validate",
    "score",
    "info",
    "convert",
    "eval",
    "draw",
    "diff",
    "train",
    "plot",
    "animate",
    "play",
    "demo",
    "rollout",
    "robustness",
    "importance",
    "prune",
    "formats",
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"genomekit {version('genomekit-neat')}")
        raise typer.Exit


def _parse_global_options(
    version: Annotated[
        bool,
        define_option("--version", None, "Show the version and exit.", callback=_print_version),
    ] = False,
) -> None:
    """Convert, validate, draw, train and animate evolved neural networks.

    \b
    Examples:
      genomekit demo
      genomekit convert winner.pkl --config config.txt -o winner.json
      genomekit draw winner.json -o winner.png
    """


def _build_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_parse_global_options)
    for name in COMMANDS:
        module = import_module(f"genomekit.cli.commands.{name}")
        app.command(name)(expand_groups(module.run_command))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command line `arguments`, by default `sys.argv[1:]`, and exit."""
    with warnings.catch_warnings(), allow_interrupts():
        warnings.simplefilter("always", GenomekitWarning)
        warnings.showwarning = lambda message, *_, **__: print_notice(f"note: {message}")
        try:
            try:
                _build_app()(arguments, prog_name="genomekit")
            finally:
                sys.stdout.flush()
        except GenomekitError as error:
            if isinstance(error, UnsettledError):
                error.command = ["genomekit", *(sys.argv[1:] if arguments is None else arguments)]
            print_error(error)
            sys.exit(2 if isinstance(error, UsageError) else 1)
        except BrokenPipeError:
            # Python flushes standard output again at exit, which would raise a second time.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
