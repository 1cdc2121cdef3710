"""Train, draw and animate the whole gallery, and write its README.

The commands run in a temporary directory, and the gallery changes only when all have succeeded.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from exhibits import EXHIBITS, Exhibit

GALLERY = Path(__file__).parent
MAX_BYTES = 12_000_000
PROGRAMS = {"genomekit": [sys.executable, "-m", "genomekit"], "python": [sys.executable]}
INTRODUCTION = """\
# Gallery

Networks trained with the commands shown, run in this order in one directory. `make gallery` runs
them all and writes this page, and a test replays each genome to its stated score.
"""


def run_command(command: str, directory: Path) -> str:
    print(f"$ {command}", flush=True)
    program, *arguments = shlex.split(command)
    environment = os.environ | {"SDL_VIDEODRIVER": "dummy"}
    return subprocess.check_output(
        [*PROGRAMS[program], *arguments], cwd=directory, env=environment, text=True
    )


def build_exhibit(exhibit: Exhibit, directory: Path) -> str:
    """Make the exhibit's files, and return its section of the README."""
    name, commands = exhibit.genome, exhibit.commands
    if name:
        commands = [*commands, f"genomekit draw {name}.json -o {name}.svg"]
    outputs = [run_command(command, directory) for command in commands]
    parts = [f"## {exhibit.title}", exhibit.text]
    for picture in exhibit.pictures:
        is_page = picture.endswith(".html")
        parts.append(f"[{picture}]({picture})" if is_page else f"![{exhibit.title}]({picture})")
    if name:
        task_flag = f" --task {exhibit.task}" if exhibit.task else ""
        score_command = f"genomekit score {name}.json{task_flag}"
        score = float(run_command(score_command, directory))
        if score < exhibit.min_score:
            sys.exit(f"{name} scores {score:g}, under {exhibit.min_score:g}: give it another seed")
        parts.append(f"Score **{score:.2f}** · [genome]({name}.json) · [diagram]({name}.svg)")
        commands = [*commands, score_command]
    parts.append("\n".join(["```sh", *commands, "```"]))
    if commands[0].startswith("genomekit robustness"):
        parts.append(f"```text\n{outputs[0]}```")
    return "\n\n".join(parts) + "\n"


def main() -> None:
    with TemporaryDirectory() as temporary_path:
        directory = Path(temporary_path)
        for source in GALLERY.glob("neat_python_run.*"):
            shutil.copy(source, directory)
        shutil.copytree(GALLERY.parent / "examples" / "canyon", directory / "canyon")
        sections = [build_exhibit(exhibit, directory) for exhibit in EXHIBITS]
        (directory / "README.md").write_text("\n".join([INTRODUCTION, *sections]), encoding="utf-8")
        file_names = ["README.md"]
        for exhibit in EXHIBITS:
            file_names += exhibit.pictures
            if exhibit.genome:
                file_names += f"{exhibit.genome}.json", f"{exhibit.genome}.svg"
        for name in file_names:
            shutil.copyfile(directory / name, GALLERY / name)
    size = sum(path.stat().st_size for path in GALLERY.iterdir() if path.is_file())
    print(f"the gallery takes {size / 1e6:.1f} MB")
    if size >= MAX_BYTES:
        sys.exit(f"that is over {MAX_BYTES / 1e6:g} MB: shorten an animation in exhibits.py")


if __name__ == "__main__":
    main()
