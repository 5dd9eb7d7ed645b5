"""Word files."""

from zipfile import ZipFile

import pytest

SCHEMAS = "http://schemas.openxmlformats.org"
NAMESPACES = f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:m="{SCHEMAS}/officeDocument/2006/math"'


def setting(name, value):
    return f'<w:{name} w:val="{value}"/>'


def run(text, formats=""):
    return f"<w:r><w:rPr>{formats}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(text, settings=""):
    return f"<w:p><w:pPr>{settings}</w:pPr>{run(text)}</w:p>"


def in_list(list_id, depth=0):
    return f"<w:numPr>{setting('ilvl', depth)}{setting('numId', list_id)}</w:numPr>"


def style(style_id, name, settings="", base=""):
    content = f"{setting('name', name)}{setting('basedOn', base)}<w:pPr>{settings}</w:pPr>"
    return f'<w:style w:type="paragraph" w:styleId="{style_id}">{content}</w:style>'


def level(depth, form, label):
    return f'<w:lvl w:ilvl="{depth}">{setting("numFmt", form)}{setting("lvlText", label)}</w:lvl>'


STYLES = style("Titel", "Title") + style("H1", "heading 1") + style("H2", "heading 2", in_list(1))
STYLES += style("Own", "Acme", base="H1") + style("Clause", "Clause", setting("outlineLvl", 1))
STYLES += style("Contents", "TOC Heading", setting("outlineLvl", 9), base="H1")
LEVELS = level(0, "decimal", "%1.") + level(1, "lowerLetter", "%1(%2)") + level(2, "bullet", "o")
NUMBERING = (
    f'<w:abstractNum w:abstractNumId="0">{LEVELS}</w:abstractNum>'
    f'<w:num w:numId="1">{setting("abstractNumId", 0)}</w:num>'
    f'<w:num w:numId="2">{setting("abstractNumId", 0)}'
    f'<w:lvlOverride w:ilvl="0">{setting("startOverride", 7)}</w:lvlOverride></w:num>'
)


@pytest.fixture
def read_word(read_file, tmp_path):
    def read_word(*parts):
        contents = {
            "document": f"<w:body>{''.join(parts)}</w:body>",
            "styles": STYLES,
            "numbering": NUMBERING,
        }
        with ZipFile(tmp_path / "a.docx", "w") as archive:
            for name, content in contents.items():
                archive.writestr(f"word/{name}.xml", f"<w:{name} {NAMESPACES}>{content}</w:{name}>")
        return read_file("a.docx")

    return read_word


def test_word_gives_paragraphs_and_tables_in_order(read_word):
    cell = f"<w:tc>{paragraph('Cell')}</w:tc>"
    [entry] = read_word(paragraph("a &lt;b&gt;"), f"<w:tbl><w:tr>{cell * 2}</w:tr></w:tbl>", paragraph("End"))
    assert (entry.texts, entry.metadata) == (["a <b>\n\nCell | Cell\n\nEnd"], {"passage": 1})


def test_the_title_goes_with_every_heading(read_word):
    title = paragraph("Manual", setting("pStyle", "Titel"))
    [entry] = read_word(title, paragraph("Brakes", setting("pStyle", "H1")), paragraph("Text"))
    assert entry.texts == ["Manual > Brakes\n\nText"]
    assert entry.metadata == {"title": "Manual", "headings": ["Brakes"], "passage": 1}


def test_fields_are_read_but_hidden_and_deleted_text_is_not(read_word):
    field = f'<w:fldSimple w:instr="DATE">{run("3 May")}</w:fldSimple>'
    unseen = run(" hidden", "<w:vanish/>") + f"<w:del>{run(' deleted')}</w:del>"
    [entry] = read_word(f"<w:p>{run('Due ')}{field}{unseen}{run('.', setting('vanish', 0))}</w:p>")
    assert entry.texts == ["Due 3 May."]


def test_runs_join_unless_one_is_raised(read_word):
    runs = run("It ho") + run("lds 10", "<w:b/>") + run("3", setting("vertAlign", "superscript")) + run(" l.")
    [entry] = read_word(f"<w:p>{runs}</w:p>")
    assert entry.texts == ["It holds 10^3 l."]


def test_lists_have_the_labels_that_word_shows(read_word):
    [entry] = read_word(
        paragraph("Rent", in_list(1)),
        paragraph("Day", in_list(1, 1)),
        paragraph("Pay monthly."),
        paragraph("Sum", in_list(1, 1)),
        paragraph("Notice", in_list(1)),
        paragraph("Form", in_list(1, 1)),
        paragraph("Post", in_list(1, 2)),
        paragraph("Annex", in_list(2)),
        paragraph("Plan", in_list(2)),
    )
    later = "  1(b) Sum\n2. Notice\n  2(a) Form\n    - Post\n7. Annex\n8. Plan"
    assert entry.texts == [f"1. Rent\n  1(a) Day\n\nPay monthly.\n\n{later}"]


def test_a_heading_has_the_number_that_its_style_gives(read_word):
    entries = read_word(*(paragraph(name, setting("pStyle", "H2")) + paragraph("Text") for name in "AB"))
    assert [entry.metadata["headings"] for entry in entries] == [["1. A"], ["2. B"]]


def test_a_heading_may_have_its_level_from_a_base_style_or_the_outline(read_word):
    [entry] = read_word(
        paragraph("Terms", setting("pStyle", "Own")),
        paragraph("Payment", setting("pStyle", "Clause")),
        paragraph("Delay", setting("outlineLvl", 2)),
        paragraph("Text", setting("pStyle", "Contents")),
    )
    assert entry.texts == ["Terms > Payment > Delay\n\nText"]


CHOICES = setting("result", 1) + setting("listEntry", "No") + setting("listEntry", "Yes")
RUNS = {
    "breaks": ("<w:r><w:t>3</w:t><w:cr/><w:t>400</w:t><w:ptab/><w:t>EUR</w:t></w:r>", "3\n400 EUR"),
    "ruby": (
        f"<w:r><w:ruby><w:rt>{run('かんじ')}</w:rt><w:rubyBase>{run('漢字')}</w:rubyBase></w:ruby></w:r>",
        "漢字(かんじ)",
    ),
    "struck out twice": (run("10", "<w:dstrike/>") + run("8", setting("dstrike", 0)), "~~10~~8"),
    "drop-down list": (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:ddList>{CHOICES}</w:ddList></w:ffData>'
        '</w:fldChar></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>',
        "Yes",
    ),
    "symbols": (run("\uf0b15 \uf06dW", '<w:rFonts w:ascii="Symbol"/>') + run("m"), "±5 μΩm"),
}


@pytest.mark.parametrize(("runs", "text"), RUNS.values(), ids=RUNS)
def test_a_run_is_read_as_word_shows_it(read_word, runs, text):
    [entry] = read_word(f"<w:p>{runs}</w:p>")
    assert entry.texts == [text]


def math(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


def structure(tag, **parts):
    content = "".join(f"<m:{name}>{math(text)}</m:{name}>" for name, text in parts.items())
    return f"<m:{tag}>{content}</m:{tag}>"


@pytest.mark.parametrize(
    ("equation", "text"),
    [
        (structure("f", num="a+b", den="2") + structure("sSup", e="=x", sup="3"), "(a+b)/2 =x^3"),
        (math(2) + structure("f", num="1", den="2x"), "2 1/(2x)"),
        (structure("sSup", e="x", sup="2") + math("y"), "x^2 y"),
        (structure("acc", e="x"), "x\N{COMBINING CIRCUMFLEX ACCENT}"),
        (f"{math('F=')}<w:del>{math(200)}</w:del><w:ins>{math(250)}</w:ins>", "F=250"),
    ],
)
def test_equations_are_written_on_one_line(read_word, equation, text):
    [entry] = read_word(f"<w:p>{run('So ')}<m:oMath>{equation}</m:oMath></w:p>")
    assert entry.texts == [f"So {text}"]
