import pytest


@pytest.fixture
def write_file(tmp_path):
    """A function that writes bytes or text to `name` in `tmp_path` and returns the path."""

    def write_content(content, name="network"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content
