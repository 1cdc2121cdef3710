import gzip
import os
from pathlib import Path

import pytest

import genomekit as gk
from genomekit import files
from genomekit.errors import FileError
from genomekit.formats.containers import compression
from tests.networks import make_xor_genome


def write_and_raise(path, error):
    with files.write_atomically(path) as temporary_path:
        temporary_path.write_text("half")
        raise error


@pytest.mark.parametrize(
    ("error", "expected_type"),
    [(OSError(28, "No space left on device"), FileError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_failed_write_keeps_the_old_file_and_removes_the_temporary_file(
    error, expected_type, tmp_path
):
    (tmp_path / "best.json").write_text("old")
    with pytest.raises(expected_type):
        write_and_raise(tmp_path / "best.json", error)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"best.json": "old"}


def test_write_keeps_symlinks_and_permissions(tmp_path):
    (tmp_path / "real").touch(mode=0o600)
    (tmp_path / "link").symlink_to("real")
    files.write_bytes(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert ((tmp_path / "real").read_bytes(), (tmp_path / "real").stat().st_mode & 0o777) == (
        b"new",
        0o600,
    )


def test_check_writable_reports_the_cause(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in (("no/x.json", "does not exist"), (".", "a directory"), ("pipe", "regular")):
        with pytest.raises(FileError, match=cause):
            files.check_writable(tmp_path / path)


def test_size_limit_applies_before_and_after_decompression(monkeypatch, tmp_path):
    gk.save(make_xor_genome(), tmp_path / "x.json")
    text = (tmp_path / "x.json").read_bytes()
    (tmp_path / "x.gz").write_bytes(gzip.compress(text + b" " * 2**21))
    assert gk.load(tmp_path / "x.gz") == make_xor_genome()
    monkeypatch.setattr(compression, "MAX_BYTES", 2**20)
    assert [problem.code for problem in gk.validate(tmp_path / "x.gz").problems] == ["too-large"]
    monkeypatch.setattr(files, "MAX_BYTES", 2**23)
    with pytest.raises(FileError, match="over 8 MiB"):
        gk.load(Path("/dev/zero"))
