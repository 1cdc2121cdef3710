import json
import zipfile
from functools import cache
from pathlib import Path

import pytest

pytest.importorskip("h5py")


@pytest.fixture(scope="session")
def get_saved_files(tmp_path_factory):
    """Return a function from a release to its directory of files, and Keras's outputs by model."""

    @cache
    def extract_archive(release):
        directory = tmp_path_factory.mktemp(f"keras-{release}")
        with zipfile.ZipFile(Path(__file__).parent / "saved" / f"keras-{release}.zip") as archive:
            archive.extractall(directory)
        return directory, json.loads((directory / "cases.txt").read_text())

    return extract_archive
