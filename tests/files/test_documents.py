import textwrap
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from cince_index import InputError
from cince_index.ingest import readers
from cince_index.ingest.passages import LONGEST_PASSAGE, passages

PARAGRAPHS = [" ".join([f"The {animal} sleeps in the barn."] * 20) for animal in ("cat", "dog", "hen")]
PIECES = ["word ", "x" * 900, "Stop. ", "。", "\n", "\n\n", " \n", "# Title\n\n", "a long run " * 40]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_passages_are_bounded_lose_no_character_and_know_their_line(text):
    placed_passages = list(passages(text))
    joined = "".join(passage for _, passage in placed_passages)
    assert "".join(joined.split()) == "".join(text.split())
    for line, passage in placed_passages:
        assert 0 < len(passage) <= LONGEST_PASSAGE
        assert passage.split("\n")[0] in text.split("\n")[line - 1]


@pytest.mark.parametrize(("width", "gap"), [(10_000, "\n\n"), (10_000, "\n"), (72, "\n \n")])
def test_each_paragraph_is_a_passage(width, gap):
    text = gap.join(textwrap.fill(paragraph, width) for paragraph in PARAGRAPHS)
    assert [" ".join(passage.split()) for _, passage in passages(text)] == PARAGRAPHS


def test_a_long_paragraph_is_cut_between_sentences():
    texts = [passage for _, passage in passages(" ".join(PARAGRAPHS * 3))]
    assert len(texts) > 2
    assert all(passage.startswith("The") and passage.endswith("barn.") for passage in texts)


def test_a_heading_stays_with_its_section(read_file):
    entries = read_file(
        "a.md", "# Pets\r\n\r\n## Cats\r\n\r\nThey purr.\r\n\r\n## Dogs\r\n\r\nThey bark.\r\n"
    )
    assert [(entry.texts, entry.metadata) for entry in entries] == [
        (["# Pets\n\n## Cats\n\nThey purr."], {"line": 1, "passage": 1}),
        (["## Dogs\n\nThey bark."], {"line": 7, "passage": 2}),
    ]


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


def test_html_gives_the_text_that_a_reader_sees(read_file):
    page = """<html><head><title>Pets</title><style>p {}</style><script>let a = "<p>";</script></head>
    <div role="navigation"><div>Home</div> About</div><nav>Menu</nav>
    <p>Fish &amp; <b>ch</b>ips
       <i>for</i> <i>two</i><br>please
    <h2>Code</h2>
    <pre>if a:\n    b()</pre><table><tr><td>1</td><td>2</td></tr></table>"""
    assert [(entry.texts[0], entry.metadata["line"]) for entry in read_file("a.html", page)] == [
        ("# Pets\n\nFish & chips for two\nplease", 1),
        ("## Code\n\nif a:\n    b()\n\n1 2", 5),
    ]


def write_pdf(path, pages, password=None):
    def names(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer = PdfWriter()
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page = writer.add_blank_page(200, 200)
        content = StreamObject()
        content.set_data(f"BT /F1 12 Tf 10 100 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(path)


def test_a_pdf_passage_names_its_page(read_file, notes, tmp_path):
    write_pdf(tmp_path / "a.pdf", ["Cats purr.", "", "Dogs bark."])
    entries = [(entry.texts, entry.metadata["page"]) for entry in read_file("a.pdf")]
    assert entries == [(["Cats purr."], 1), (["Dogs bark."], 3)]
    assert "page 2" in notes[0]


@pytest.mark.parametrize(("pages", "password", "cause"), [([""], None, "OCR"), (["Hi"], "key", "password")])
def test_a_pdf_without_readable_text_is_refused(read_file, tmp_path, pages, password, cause):
    write_pdf(tmp_path / "a.pdf", pages, password)
    with pytest.raises(InputError, match=cause):
        read_file("a.pdf")


def test_word_gives_paragraphs_and_tables_in_order(read_file, tmp_path):
    first, cell, last = (
        f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in ("a &lt;b&gt;", "Cell", "End")
    )
    body = f"<w:body>{first}<w:tbl><w:tr><w:tc>{cell}</w:tc></w:tr></w:tbl>{last}</w:body>"
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with ZipFile(tmp_path / "a.docx", "w") as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{namespace}">{body}</w:document>')
    assert [entry.texts for entry in read_file("a.docx")] == [["a <b>\n\nCell\n\nEnd"]]


def test_a_file_past_the_limit_is_refused(read_file, monkeypatch):
    monkeypatch.setattr(readers, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="limit of 10 bytes"):
        read_file("a.txt", "Eleven byte")
