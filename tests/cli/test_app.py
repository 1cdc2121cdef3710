import os
import subprocess
import sys

import pytest

import genomekit as gk
from genomekit.cli.app import COMMANDS
from tests.networks import make_xor_genome

COMMAND = [sys.executable, "-m", "genomekit"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_plain_help_with_an_example(command, cli):
    result = cli(command, "--help")
    assert result.exit_code == 0
    assert f"  genomekit {command}" in result.stdout
    assert "\x1b" not in result.stdout
    assert "<Any>" not in result.stdout
    assert cli(command, "--no-such-flag").exit_code == 2


def test_closed_pipe_prints_no_traceback(tmp_path):
    gk.save(make_xor_genome(), tmp_path / "x.json")
    (tmp_path / "rows.csv").write_text("0.5,1\n" * 40_000)
    arguments = [*COMMAND, "eval", "x.json", "--inputs", "rows.csv"]
    with subprocess.Popen(
        arguments, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline().strip() == b"0.5"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_shell_completes_commands_and_formats():
    def complete_line(line):
        variables = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        environment = os.environ | variables | {"_GENOMEKIT_COMPLETE": "complete_bash"}
        return subprocess.run(
            COMMAND, env=environment, capture_output=True, text=True
        ).stdout.split()

    assert complete_line("genomekit conv") == ["convert"]
    assert complete_line("genomekit info --from wa") == ["wann"]


def test_train_lists_task_options_and_trainer_settings(cli):
    result = cli("train", "--list-options")
    assert result.exit_code == 0
    assert "--task-option episodes=...  " in result.stdout
    assert "--set population=...  " in result.stdout
