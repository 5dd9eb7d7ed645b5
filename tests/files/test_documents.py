"""Text files, and how blocks become passages. The other formats have files of their own."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cince_index import InputError
from cince_index.ingest import readers
from cince_index.ingest.documents.text import plain_document
from cince_index.ingest.entry import DEFAULT_PASSAGE_SIZE
from cince_index.ingest.passages import document_entries

PARAGRAPHS = [" ".join([f"The {animal} sleeps in the barn."] * 20) for animal in ("cat", "dog", "hen")]
PIECES = ["word ", "x" * 900, "Stop. ", "。", "\n", "\n\n", " \n", "# Title\n\n", "a long run " * 40]


def passages(text):
    return [(entry.metadata["line"], entry.texts[0]) for entry in document_entries(plain_document(text))]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_passages_are_bounded_lose_no_character_and_know_their_line(text):
    placed_passages = passages(text)
    joined = "".join(passage for _, passage in placed_passages)
    assert "".join(joined.split()) == "".join(text.split())
    for line, passage in placed_passages:
        assert 0 < len(passage) <= DEFAULT_PASSAGE_SIZE
        assert passage.split("\n")[0] in text.split("\n")[line - 1]


@pytest.mark.parametrize(("width", "gap"), [(10_000, "\n\n"), (10_000, "\n"), (72, "\n \n")])
def test_each_paragraph_is_a_passage(width, gap):
    text = gap.join(textwrap.fill(paragraph, width) for paragraph in PARAGRAPHS)
    assert [" ".join(passage.split()) for _, passage in passages(text)] == PARAGRAPHS


def test_a_long_paragraph_is_cut_between_sentences():
    texts = [passage for _, passage in passages(" ".join(PARAGRAPHS * 3))]
    assert len(texts) > 2
    assert all(passage.startswith("The") and passage.endswith("barn.") for passage in texts)


def test_every_passage_has_its_title_and_headings(read_file):
    text = (
        f"# Pets\r\n\r\n## Cats\r\n\r\n{PARAGRAPHS[0]}\r\n\r\nThey purr.\r\n## Fish\r\n## Dogs\r\nThey bark."
    )
    entries = read_file("a.md", text)
    assert [(entry.texts[0], entry.metadata["line"]) for entry in entries] == [
        (f"Pets > Cats\n\n{PARAGRAPHS[0]}\n\nThey purr.", 1),
        ("Pets > Fish", 8),
        ("Pets > Dogs\n\nThey bark.", 9),
    ]
    assert entries[1].metadata == {"title": "Pets", "headings": ["Pets", "Fish"], "line": 8, "passage": 2}


def test_a_long_section_is_cut_between_paragraphs(read_texts):
    cat, dog, hen = PARAGRAPHS
    texts = read_texts("a.md", f"# Barn\n{cat}\n\n{dog}\n\n{hen}")
    assert texts == [f"Barn\n\n{cat}\n\n{dog}", f"Barn\n\n{hen}"]


def test_deep_and_long_headings_leave_room_for_the_text(read_file):
    headings = "".join(f"{'#' * level} {str(level) * 190}\n" for level in range(1, 7))
    entries = read_file("a.md", headings + " ".join(PARAGRAPHS * 2))
    assert all(len(entry.texts[0]) <= DEFAULT_PASSAGE_SIZE for entry in entries)
    assert all(entry.texts[0].startswith(f"{'1' * 190} > {'6' * 190}\n\n") for entry in entries)
    assert "3" * 190 in entries[0].texts[0]
    assert len(entries[0].metadata["headings"]) == 6


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.rst",
            "====\nShop\n====\n\nBackups\n-------\nRun this::\n\n"
            "  tar c\n\n  = not a title\n\nHours\n-----\n\nAt nine.",
        ),
        (
            "a.adoc",
            "= Shop\n:toc:\n\n\n== Backups\n\nRun this::\n"
            "----\n  tar c\n\n  = not a title\n----\n== Hours\n// old\nAt nine.",
        ),
    ],
)
def test_rst_and_asciidoc_have_headings_and_code(read_file, name, text):
    assert [(entry.texts[0], entry.metadata["line"]) for entry in read_file(name, text)] == [
        ("Shop > Backups\n\nRun this::\n\n  tar c\n\n  = not a title", 2 if name == "a.rst" else 1),
        ("Shop > Hours\n\nAt nine.", 13),
    ]


def test_what_stands_above_an_rst_title_makes_no_passage(read_file):
    top = ".. _install:\n\n.. A comment\n\n   goes on.\n\n.. currentmodule:: a\n\n.. image:: logo.png\n\n"
    [entry] = read_file("a.rst", f"{top}Install\n=======\n\n.. note:: Care.\n\n..\n\n  Quoted")
    assert entry.texts == ["Install\n\n.. image:: logo.png\n\n.. note:: Care.\n\n  Quoted"]
    assert (entry.metadata["title"], entry.metadata["line"]) == ("Install", 11)


def test_a_short_underline_makes_a_heading_in_rst(read_texts):
    assert read_texts("a.rst", "Go\n--\nA\n~~~\n>>> def f():\n...") == ["Go > A\n\n>>> def f():\n..."]


@pytest.mark.parametrize(
    ("asciidoc", "text"),
    [
        ("[source code] is free.\n[#warn]#Never# do it.", "[source code] is free.\n[#warn]#Never# do it."),
        ("[#intro]\n[source,sh]\n----\nls {x}\n----", "ls {x}"),
        ("Setup\n-----\n\nRun it.\n\n=== Next\nStop.", "Setup\n\nRun it.\nSetup > Next\n\nStop."),
        (":v: 3\n:name: Acme {v}\n= {name}\n{name} has {other}.", "Acme 3\n\nAcme 3 has {other}."),
        (":toc: left\n:description: All about fees\n\n////\nold\n////", "All about fees"),
    ],
    ids=["brackets", "code", "underlined title", "attributes", "description"],
)
def test_asciidoc_loses_only_its_markup(read_texts, asciidoc, text):
    assert "\n".join(read_texts("a.adoc", asciidoc)) == text


def test_a_short_line_joins_the_next_as_it_is_written(read_texts):
    text = f"{'word ' * 50}end.\nNext."
    assert read_texts("a.txt", text) == [text]


def test_a_log_is_read_without_its_colour_codes(read_file):
    assert read_file("a.txt", "Tests\n\x1b[1;31mFAIL\x1b[0m twice")[0].texts == ["Tests\nFAIL twice"]
    assert read_file("b.txt", "\u5b1b\u4e6d".encode("utf-16"))[0].texts == ["\u5b1b\u4e6d"]


def test_lines_become_records_on_request(read_file):
    entries = read_file("questions.txt", "Why?\n\n How?\n", lines=True)
    assert [(entry.texts, entry.metadata) for entry in entries] == [
        (["Why?"], {"line": 1}),
        (["How?"], {"line": 3}),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Write it as encoding: latin-1 – not as “ISO”.",
        "Pass ~{ and ~} as they are.",
        "word " * 50_000 + "café",
        "1+AOk-x",
    ],
    ids=["names an encoding", "looks like an escape", "ASCII until its end", "looks like UTF-7"],
)
def test_utf8_is_never_taken_for_another_encoding(read_file, notes, text):
    assert " ".join(entry.texts[0] for entry in read_file("a.txt", text)) == text
    assert not notes


@pytest.mark.parametrize("actual", ["utf-8", "utf-16", "cp1251"])
def test_a_named_encoding_leaves_unicode_files_alone(read_file, actual):
    assert read_file("a.txt", "Да".encode(actual), encoding="cp1251")[0].texts == ["Да"]


def test_bytes_that_are_not_text_are_refused(read_file):
    with pytest.raises(InputError, match="binary"):
        read_file("a.txt", b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    with pytest.raises(InputError, match="byte 3 is not utf-8"):
        read_file("a.txt", "café au lait".encode("cp1252"), encoding="utf-8")


def test_a_file_past_the_limit_is_refused(read_file, monkeypatch):
    monkeypatch.setattr(readers, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="limit of 10 bytes"):
        read_file("a.txt", "Eleven byte")
