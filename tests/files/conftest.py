import pytest

from cince_index.ingest.entry import Reading
from cince_index.ingest.readers import read


@pytest.fixture
def notes():
    """Return the list that collects what `read_file` tells the user."""
    return []


@pytest.fixture
def read_file(tmp_path, notes):
    """Return a function that reads a file in tmp_path, after writing `content` to it if that is given."""

    def read_file(name, content=None, **choices):
        path = tmp_path / name
        if isinstance(content, str):
            content = content.encode()
        if content is not None:
            path.write_bytes(content)
        return list(read(path, Reading(note=notes.append, **choices)).entries)

    return read_file


@pytest.fixture
def read_texts(read_file):
    """Return a function like `read_file` that gives only each passage's text."""
    return lambda *arguments: [entry.texts[0] for entry in read_file(*arguments)]
