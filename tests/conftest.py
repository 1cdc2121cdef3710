from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from genomekit.cli.app import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--update-baselines", action="store_true", help="Rewrite the baseline images.")


class CommandResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(capsys):
    """Run the command in this process: `cli("validate", path)`."""

    def run_command(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            main(list(map(str, arguments)))
        return CommandResult(exit_info.value.code, *capsys.readouterr())

    return run_command
