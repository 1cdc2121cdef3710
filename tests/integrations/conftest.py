import random

import pytest


@pytest.fixture(autouse=True)
def isolate_script(tmp_path, monkeypatch):
    """Run in an empty directory, and restore the global random state that neat-python seeds."""
    monkeypatch.chdir(tmp_path)
    state = random.getstate()
    yield
    random.setstate(state)
