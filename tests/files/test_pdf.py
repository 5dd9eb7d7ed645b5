"""PDF files."""

import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, RectangleObject, StreamObject, TextStringObject

from cince_index import InputError


def names(**values):
    objects = {key: NameObject(value) if type(value) is str else value for key, value in values.items()}
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in objects.items()})


def at(x, y, text, size=10):
    return f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET "


def raised(before, text, after=""):
    return f"BT /F1 10 Tf 50 600 Td ({before}) Tj /F1 6 Tf 4 Ts ({text}) Tj /F1 10 Tf 0 Ts ({after}) Tj ET"


def paragraph(*lines):
    return [at(50, 600 - 12 * number, line) for number, line in enumerate(lines)]


def write_pdf(path, pages, password=None, field=None, letters=None):
    """`letters` is the code point that the font's "a" stands for, with the other letters following it."""
    writer = PdfWriter()
    for drawing in pages:
        page = writer.add_blank_page(600, 800)
        content = StreamObject()
        content.set_data(drawing.encode())
        font = names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
        if letters:
            mapping = StreamObject()
            mapping.set_data(
                f"begincmap 1 beginbfrange <61> <7A> <{letters:04X}> endbfrange endcmap".encode()
            )
            font[NameObject("/ToUnicode")] = writer._add_object(mapping)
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
            paragraph("Run apt-", "get on pre-", "and post-war Kjif-", "ten, as Kjiften does."),
            "Run apt-get on pre- and post-war Kjiften, as Kjiften does.",
        ),
        (paragraph("We re-", "sign, and re-sign."), "We re-sign, and re-sign."),
        ([raised("It cost 450", "2", " euros.")], "It cost 450^2 euros."),
        ([raised("On the 21", "st", " of May")], "On the 21st of May"),
        ([raised("There are 2", "n+1", " ways")], "There are 2^(n+1) ways"),
        ([raised("", "3", "The note")], "3 The note"),
        ([at(50, 600, r"A di\016cult \016ce")], "A difficult \ufffdce"),
        ([at(50, 600, r"A di\000cult \014le")], "A difficult file"),
        ([at(50, 600, "1."), at(86, 600, "Pay the"), at(86, 588, "rent.")], "1. Pay the rent."),
        (
            [
                at(200, 600, "2023") + at(300, 600, "2024"),
                at(50, 588, "Bean") + at(200, 588, "4") + at(300, 588, "5"),
                at(50, 576, "Rose") + at(300, 576, "6"),
            ],
            "| 2023 | 2024\nBean | 4 | 5\nRose |  | 6",
        ),
        (
            [
                at(50, 600, "Plant") + at(200, 600, "Height in cm") + at(266, 600, "Width"),
                at(50, 588, "Bean") + at(200, 588, "40") + at(266, 588, "15"),
            ],
            "Plant | Height in cm | Width\nBean | 40 | 15",
        ),
        ([at(50, 500, "Last."), at(50, 600, "First.")], "First.\n\nLast."),
    ],
    ids=[
        *("columns", "columns by row", "table", "hyphens", "unknown words", "hyphen elsewhere"),
        *("footnote", "ordinal", "exponent", "footnote's text", "unknown glyphs", "ligatures"),
        *("list", "empty cells", "full cells", "drawn from the foot"),
    ],
)
def test_a_pdf_is_read_as_a_person_reads_it(read_texts, tmp_path, drawing, text):
    write_pdf(tmp_path / "a.pdf", ["".join(drawing)])
    assert read_texts("a.pdf") == [text]


def test_running_headers_and_footers_go_but_rows_that_reach_the_margin_stay(read_texts, notes, tmp_path):
    def rows(page):
        return [f"Part {page}{row} weighs {row} kg." for row in range(3)]

    pages = [
        at(50, 770, "Garden handbook")
        + "".join(at(50, 104 - 12 * row, text) for row, text in enumerate(rows(page)))
        + at(50, 30, f"Draft, page {page} of 3")
        for page in range(1, 4)
    ]
    write_pdf(tmp_path / "a.pdf", pages)
    first, *others = (" ".join(rows(page)) for page in range(1, 4))
    assert read_texts("a.pdf") == [f"Garden handbook\n\n{first}", *others]
    assert notes == ["Left out the footer 'Draft, page 1 of 3'."]


def test_a_field_that_some_pages_share_is_no_header_or_footer(read_texts, tmp_path):
    bills = [("Acme", 100), ("Globex", 250), ("Acme", 100), ("Initech", 90)]
    pages = [
        at(50, 770, f"Customer: {name}")
        + at(50, 500, "Thanks.")
        + at(50, 46, f"Total due: {total} EUR")
        + at(50, 30, "Bolts Ltd")
        for name, total in bills
    ]
    write_pdf(tmp_path / "a.pdf", pages)
    texts = [f"Customer: {name}\n\nThanks.\n\nTotal due: {total} EUR" for name, total in bills]
    assert read_texts("a.pdf") == texts


def test_a_table_of_contents_has_no_dots_and_makes_no_headings(read_file, tmp_path):
    entries = (
        at(50, 650, f"Soil {'. ' * 30}1", 14)
        + at(50, 630, f"Clay{'.' * 60}2")
        + at(50, 618, "See 0x......: more.")
    )
    write_pdf(tmp_path / "a.pdf", [entries])
    [entry] = read_file("a.pdf")
    assert entry.texts == ["Soil … 1\nClay … 2\n\nSee 0x......: more."]
    assert "headings" not in entry.metadata


def test_a_journal_s_page_numbers_are_left_out(read_texts, tmp_path):
    pages = [at(50, 770, f"{n} Beans Today") + at(50, 500, "Text.") + at(300, 30, n) for n in (345, 346, 347)]
    write_pdf(tmp_path / "a.pdf", pages)
    assert read_texts("a.pdf") == ["345 Beans Today\n\nText.", "Text.", "Text."]


def test_each_chapter_s_header_is_kept_once(read_texts, tmp_path):
    headers = [f"{name} | {number}" for number, name in enumerate(["Soil"] * 2 + ["Seeds"] * 4, 1)]
    pages = [at(50, 770, header) + at(50, 500, "Text.") for header in headers]
    write_pdf(tmp_path / "a.pdf", [at(50, 500, "Cover."), *pages])
    texts = ["Cover.", "Soil | 1\n\nText.", "Text.", "Seeds | 3\n\nText.", "Text.", "Text.", "Text."]
    assert read_texts("a.pdf") == texts


def test_a_line_from_right_to_left_is_no_row(read_texts, tmp_path):
    write_pdf(tmp_path / "a.pdf", [at(50, 600, "abcdeg hbcdea ghabcd")], letters=ord("א"))
    [text] = read_texts("a.pdf")
    assert sorted(text.split()) == sorted(["דגבאחז", "אהדגבח", "זהדגבא"])


def test_a_stamp_in_the_margin_is_no_heading_and_an_unknown_glyph_is_named(read_file, notes, tmp_path):
    stamp = "BT /F1 20 Tf 0 1 -1 0 30 300 Tm (Preprint) Tj ET "
    write_pdf(tmp_path / "a.pdf", [stamp + at(50, 600, r"Beans like the sun \000 and rain.")])
    [entry] = read_file("a.pdf")
    assert entry.metadata == {"page": 1, "passage": 1}
    assert "\0" not in entry.texts[0]
    assert "on page 1 can't be read" in notes[0]


def test_numbers_in_the_margins_stay_unless_they_count_the_pages(read_texts, tmp_path):
    pages = [at(50, 770, f"Order {n}") + at(50, 500, "Thanks.") + at(50, 30, n) for n in (1, 2, 3)]
    write_pdf(tmp_path / "a.pdf", [*pages, at(50, 500, "Your code:") + at(50, 30, 8150)])
    assert read_texts("a.pdf") == [*(f"Order {n}\n\nThanks." for n in (1, 2, 3)), "Your code:\n\n8150"]


@pytest.mark.parametrize(("subtype", "key"), [("/Widget", "V"), ("/FreeText", "Contents")])
def test_what_was_filled_in_stands_after_its_label(read_texts, tmp_path, subtype, key):
    box = RectangleObject([120, 595, 300, 612])
    field = names(Type="/Annot", Subtype=subtype, FT="/Tx", Rect=box, **{key: TextStringObject("Blue")})
    write_pdf(tmp_path / "a.pdf", [at(50, 600, "Colour:") + at(50, 560, "Sign below.")], field=field)
    assert read_texts("a.pdf") == ["Colour: | Blue\n\nSign below."]


@pytest.mark.parametrize(
    ("pages", "password", "cause"), [([""], None, "OCR"), ([at(9, 9, "Hi")], "key", "password")]
)
def test_a_pdf_without_readable_text_is_refused(read_file, tmp_path, pages, password, cause):
    write_pdf(tmp_path / "a.pdf", pages, password)
    with pytest.raises(InputError, match=cause):
        read_file("a.pdf")
