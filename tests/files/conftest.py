import pytest

from cince_index.ingest.readers import Reading, read


@pytest.fixture
def notes():
    return []


@pytest.fixture
def entries(tmp_path, notes):
    """Reads a file in tmp_path, after writing `content` to it if that is given."""

    def entries(name, content=None, **choices):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(tmp_path / name, Reading(note=notes.append, **choices))

    return entries
