"""The size of passages."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cince_index.ingest.documents.blocks import Block, Document, Kind
from cince_index.ingest.entry import DEFAULT_PASSAGE_SIZE, LARGEST_PASSAGE_SIZE, SMALLEST_PASSAGE_SIZE
from cince_index.ingest.passages import document_entries, row_texts

SIZES = st.integers(SMALLEST_PASSAGE_SIZE, 2_000) | st.just(LARGEST_PASSAGE_SIZE)
# A text's shape: how often to repeat a few words, each with its length and the gap after it.
SHAPES = st.tuples(
    st.sampled_from([1, 1, 5, 60]),
    st.lists(
        st.tuples(st.sampled_from([1, 5, 80]), st.sampled_from([" ", ". ", ": ", "\n", "\n\n", "\n    "])),
        min_size=1,
        max_size=4,
    ),
)
BLOCKS = st.tuples(st.sampled_from(Kind), SHAPES, st.integers(1, 6), st.integers(0, 500))


def text_of(shape, name):
    """Return a text in which no word comes twice, nor in a text with another name."""
    repeats, words = shape
    numbered = enumerate(words * repeats)
    return "".join(f"{name}-{number}{'w' * length}{gap}" for number, (length, gap) in numbered).strip()


@given(st.lists(BLOCKS, min_size=1, max_size=10), st.none() | SHAPES, SIZES)
def test_no_word_is_lost_and_no_passage_is_over_the_size(shapes, title_shape, size):
    blocks = [
        Block(kind, text_of(shape, number), level=level, header="h" * header if kind is Kind.ROW else "")
        for number, (kind, shape, level, header) in enumerate(shapes)
    ]
    title = text_of(title_shape, "title") if title_shape else ""
    texts = [entry.texts[0] for entry in document_entries(Document(blocks, title), size)]
    assert all(0 < len(text) <= size for text in texts)
    found = Counter(" ".join(texts).split())
    assert set(title.split()) <= found.keys()
    for block in blocks:
        counts = {found[word] for word in block.text.split()}
        assert 0 not in counts
        assert block.kind is Kind.HEADING or counts == {1}


def test_a_long_title_is_shortened_in_the_metadata_but_not_lost():
    first, last = document_entries(Document([Block(Kind.PARAGRAPH, "Text")], "word " * 60 + "end"))
    assert last.metadata["title"] == "word " * 39 + "word…"
    assert first.texts[0].endswith("word " * 60 + "end")


@given(SHAPES, SIZES)
def test_a_row_is_split_at_a_chosen_size(shape, size):
    text = text_of(shape, "row")
    texts = row_texts(text, size)
    assert " ".join(texts).split() == text.split()
    assert size == DEFAULT_PASSAGE_SIZE or all(len(piece) <= size for piece in texts)
    assert len(text) > size or texts == [text]


def test_by_default_a_row_stays_whole_until_it_is_as_long_as_an_article():
    text = "word " * 1_000
    assert row_texts(text, None) == [text]
    assert max(map(len, row_texts(f"{text}more", None))) <= DEFAULT_PASSAGE_SIZE


@pytest.mark.parametrize("choices", [{}, {"lines": True}])
def test_the_size_applies_to_files(read_file, choices):
    entries = read_file("a.md", "One more word. " * 100, passage_size=200, **choices)
    assert 100 < max(len(text) for entry in entries for text in entry.texts) <= 200
