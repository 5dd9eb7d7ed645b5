"""PDF and Word files."""

from zipfile import ZipFile

import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, RectangleObject, StreamObject, TextStringObject

from cince_index import InputError


def names(**values):
    objects = {key: NameObject(value) if type(value) is str else value for key, value in values.items()}
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in objects.items()})


def at(x, y, text, size=10):
    return f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET "


def write_pdf(path, pages, password=None, field=None):
    writer = PdfWriter()
    for drawing in pages:
        page = writer.add_blank_page(600, 800)
        content = StreamObject()
        content.set_data(drawing.encode())
        font = names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        page.replace_contents(content)
    if field:
        writer.add_annotation(0, field)
    if password:
        writer.encrypt(password)
    writer.write(path)


def test_a_pdf_passage_names_its_page_and_its_heading(read_file, notes, tmp_path):
    write_pdf(
        tmp_path / "a.pdf",
        [at(50, 650, "Pets", 18) + at(50, 620, "Cats purr."), "", at(50, 650, "Dogs bark.")],
    )
    entries = [(entry.texts, entry.metadata["page"]) for entry in read_file("a.pdf")]
    assert entries == [(["Pets\n\nCats purr."], 1), (["Pets\n\nDogs bark."], 3)]
    assert "page 2" in notes[0]


LEFT = [at(50, 600, "Sow the beans when the"), at(50, 588, "last frost has long gone.")]
RIGHT = [at(320, 600, "Prune the roses in the"), at(320, 588, "first mild days of March.")]
COLUMNS = (
    "Sow the beans when the last frost has long gone.\n\nPrune the roses in the first mild days of March."
)


@pytest.mark.parametrize(
    ("drawing", "text"),
    [
        ([*LEFT, *RIGHT], COLUMNS),
        ([LEFT[0], RIGHT[0], LEFT[1], RIGHT[1]], COLUMNS),
        (
            [at(50, 600, "Bean"), at(320, 600, "May"), at(50, 588, "Rose"), at(320, 588, "March")],
            "Bean | May\nRose | March",
        ),
        (
            [at(50, 600, "Our main-"), at(50, 588, "tenance is fault-"), at(50, 576, "tolerant work.")],
            "Our maintenance is fault-tolerant work.",
        ),
        (
            ["BT /F1 10 Tf 50 600 Td (It cost 450) Tj /F1 6 Tf 4 Ts (2) Tj /F1 10 Tf 0 Ts ( euros.) Tj ET"],
            "It cost 450^2 euros.",
        ),
        ([at(50, 600, r"A di\016cult \016ce")], "A difficult \ufffdce"),
    ],
    ids=["columns", "columns by row", "table", "hyphens", "footnote", "unknown glyphs"],
)
def test_a_pdf_is_read_as_a_person_reads_it(read_texts, tmp_path, drawing, text):
    write_pdf(tmp_path / "a.pdf", ["".join(drawing)])
    assert read_texts("a.pdf") == [text]


def test_running_headers_and_footers_are_left_out_but_rows_that_reach_the_margin_are_not(
    read_texts, tmp_path
):
    def rows(page):
        return [f"Part {page}{row} weighs {row} kg." for row in range(3)]

    pages = [
        at(50, 770, "Garden handbook")
        + "".join(at(50, 104 - 12 * row, text) for row, text in enumerate(rows(page)))
        + at(50, 30, f"Draft, page {page} of 3")
        for page in range(1, 4)
    ]
    write_pdf(tmp_path / "a.pdf", pages)
    assert read_texts("a.pdf") == [" ".join(rows(page)) for page in range(1, 4)]


def test_a_stamp_in_the_margin_is_no_heading_and_an_unknown_glyph_is_named(read_file, notes, tmp_path):
    stamp = "BT /F1 20 Tf 0 1 -1 0 30 300 Tm (Preprint) Tj ET "
    write_pdf(tmp_path / "a.pdf", [stamp + at(50, 600, r"Beans like the sun \000 and rain.")])
    [entry] = read_file("a.pdf")
    assert entry.metadata == {"page": 1, "passage": 1}
    assert "\0" not in entry.texts[0]
    assert "on page 1 can't be read" in notes[0]


def test_numbers_in_the_margins_stay_unless_they_count_the_pages(read_texts, tmp_path):
    pages = [at(50, 770, f"Order {900 + n}") + at(50, 500, "Thanks.") + at(50, 30, n) for n in (1, 2, 3)]
    write_pdf(tmp_path / "a.pdf", [*pages, at(50, 500, "Your code:") + at(50, 30, 8150)])
    assert read_texts("a.pdf") == [*(f"Order {900 + n}\n\nThanks." for n in (1, 2, 3)), "Your code:\n\n8150"]


def test_a_form_s_value_stands_after_its_label(read_texts, tmp_path):
    box = RectangleObject([120, 595, 300, 612])
    field = names(Type="/Annot", Subtype="/Widget", FT="/Tx", V=TextStringObject("Blue"), Rect=box)
    write_pdf(tmp_path / "a.pdf", [at(50, 600, "Colour:") + at(50, 560, "Sign below.")], field=field)
    assert read_texts("a.pdf") == ["Colour: | Blue\n\nSign below."]


@pytest.mark.parametrize(
    ("pages", "password", "cause"), [([""], None, "OCR"), ([at(9, 9, "Hi")], "key", "password")]
)
def test_a_pdf_without_readable_text_is_refused(read_file, tmp_path, pages, password, cause):
    write_pdf(tmp_path / "a.pdf", pages, password)
    with pytest.raises(InputError, match=cause):
        read_file("a.pdf")


def write_word(path, body):
    spaces = "http://schemas.openxmlformats.org"
    names = f'xmlns:w="{spaces}/wordprocessingml/2006/main" xmlns:m="{spaces}/officeDocument/2006/math"'
    with ZipFile(path, "w") as archive:
        archive.writestr("word/document.xml", f"<w:document {names}><w:body>{body}</w:body></w:document>")


def test_word_gives_paragraphs_and_tables_in_order(read_file, tmp_path):
    first, cell, last = (
        f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in ("a &lt;b&gt;", "Cell", "End")
    )
    write_word(tmp_path / "a.docx", f"{first}<w:tbl><w:tr>{f'<w:tc>{cell}</w:tc>' * 2}</w:tr></w:tbl>{last}")
    [entry] = read_file("a.docx")
    assert (entry.texts, entry.metadata) == (["a <b>\n\nCell | Cell\n\nEnd"], {"passage": 1})


def test_word_s_equations_are_written_on_one_line(read_texts, tmp_path):
    def part(tag, text):
        return f"<m:{tag}><m:r><m:t>{text}</m:t></m:r></m:{tag}>"

    fraction = f"<m:f>{part('num', 'a+b')}{part('den', '2')}</m:f>"
    power = f"<m:sSup>{part('e', '=x')}{part('sup', '3')}</m:sSup>"
    write_word(
        tmp_path / "a.docx", f"<w:p><w:r><w:t>So </w:t></w:r><m:oMath>{fraction}{power}</m:oMath></w:p>"
    )
    assert read_texts("a.docx") == ["So (a+b)/2 =x^3"]
