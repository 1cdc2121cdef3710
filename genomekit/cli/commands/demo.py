import shlex
from itertools import count
from pathlib import Path
from typing import Annotated

import genomekit as gk
from genomekit.cli import arguments, console
from genomekit.cli.arguments import define_option
from genomekit.cli.batch import create_directory
from genomekit.cli.progress import show_progress, show_training_progress
from genomekit.files import check_writable

_ANIMATION_SECONDS = 8
# A champion is upright and still within a second, so the animation disturbs it at these steps.
_PULSES = {120: 0.6, 240: -0.8, 360: 1.0}


def run_command(
    directory: Annotated[
        Path | None,
        define_option("-o --output", "DIRECTORY", "The output directory; by default a new one."),
    ] = None,
    seed: Annotated[int, define_option("--seed", "N", "The seed of the training.")] = 0,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Train a pendulum, and write its genome, diagram and GIF to a directory.

    \b
    Examples:
      genomekit demo
      genomekit demo -o demo --seed 7
    """
    from genomekit.training.setup import prepare_training

    directory = directory or _find_unused_paths(Path("genomekit-demo"), "")[0]
    create_directory(directory)
    stem, suffixes = directory / "pendulum", (".json", ".png", ".gif")
    paths = map(stem.with_suffix, suffixes) if overwrite else _find_unused_paths(stem, *suffixes)
    genome_path, diagram_path, gif_path = paths
    for path in (genome_path, diagram_path, gif_path):
        check_writable(path)

    loop = prepare_training("pendulum", seed=seed)
    with show_training_progress(loop) as on_generation:
        run = loop.run(on_generation)
    gk.save(run.best, genome_path)
    gk.draw(run.best, diagram_path)
    with show_progress("rendering") as progress:
        gk.animate(
            run.best, gif_path, seconds=_ANIMATION_SECONDS, pulses=_PULSES, progress=progress
        )
    console.print_result(
        f"The champion scores {run.score:.2f} of 100. It is in {directory.resolve()}:\n"
        f"  {genome_path.name}  the genome\n"
        f"  {diagram_path.name}   its diagram\n"
        f"  {gif_path.name}   the swing-up, and three pushes\n"
        f"Push it yourself: genomekit play {shlex.quote(str(genome_path))}"
    )


def _find_unused_paths(stem: Path, *suffixes: str) -> list[Path]:
    """Return a path for each of `suffixes`, with the lowest number at which none exists."""
    stems = (f"{stem}-{number}".removesuffix("-1") for number in count(1))
    candidates = ([Path(name + suffix) for suffix in suffixes] for name in stems)
    return next(paths for paths in candidates if not any(map(Path.exists, paths)))
