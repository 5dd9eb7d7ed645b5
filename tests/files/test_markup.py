"""HTML, Markdown and notebooks."""

import json

import pytest

from cince_index.ingest.passages import LONGEST_PASSAGE

SENTENCE = "Wipe the bolt and oil its thread before you turn it in."


def test_html_gives_the_text_that_a_reader_sees(read_file):
    page = """<html><head><title>Pets</title><style>p {}</style><script>let a = "<p>";</script></head>
    <div role="navigation"><div>Home</div> About</div><nav>Menu</nav>
    <p>Fish &amp; <b>ch</b>ips
       <i>for</i> <i>two</i><br>please
    <h2>Code<a class="headerlink">¶</a></h2>
    <pre>if a:\n    b()</pre><ol start=3><li>Cut<li><p>Fry</ol><footer>Imprint</footer>"""
    assert [(entry.texts[0], entry.metadata["line"]) for entry in read_file("a.html", page)] == [
        ("Pets\n\nFish & chips for two\nplease", 3),
        ("Pets > Code\n\nif a:\n    b()\n\n3. Cut\n4. Fry", 5),
    ]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "Open<p hidden>a</p><i style='color: red; DISPLAY: none'>b</i><noscript>c</noscript><!-- d -->",
            "Open",
        ),
        ("<p hidden=until-found>Folded</p>", "Folded"),
        ("<div><nav><a>Start</a></div><p>Kept", "Kept"),
        ("<body hidden><nav><a>Up</a><p>All the rest", "Up\n\nAll the rest"),
        ("<div><header>Pro plan</header><math><msup><mn>10</mn><mn>3</mn></msup></math>", "Pro plan\n\n10^3"),
        ("<nav><h1>Fees</h1><p>None", "Fees\n\nNone"),
        ("<article>Text<footer>By us</footer></article>", "Text\n\nBy us"),
        ("5<sup>4</sup> on the 2<sup>nd</sup><sup>[7]</sup> in H<sub>2</sub>O", "5^4 on the 2nd[7] in H2O"),
        ("<p>See<img alt='a red lamp' src='data:image/png;base64,AAAA'>here", "See a red lamp here"),
        ("<div>" * 3000 + "Deep", "Deep"),
        ("<table><tr><td><h2>Fees</h2><p>None</table>", "Fees\n\nNone"),
        (
            "<table><tr><th>Day<th colspan=2>Hours<th>Who"
            "<tr><td rowspan=2>Mon<td>9<td><td>Cook<tr><td>14<td>18</table>",
            "Day | Hours |  | Who\nMon | 9 |  | Cook\nMon | 14 | 18",
        ),
    ],
    ids=range(12),
)
def test_html_keeps_the_content_and_nothing_else(read_texts, html, text):
    assert read_texts("a.html", html) == [text]


@pytest.mark.parametrize("name", ["a.html", "a.md"])
def test_each_piece_of_a_long_paragraph_knows_its_line(read_file, name):
    lines = ["<p>" * (name == "a.html"), *(f"Step {number}. {SENTENCE}" for number in range(2, 90))]
    entries = read_file(name, "\n".join(lines))
    assert len(entries) > 2
    for entry in entries:
        assert entry.texts[0][:20] in " ".join(lines[entry.metadata["line"] - 1 :])[:90]


def test_a_table_is_cut_between_rows_and_each_piece_has_the_header(read_file):
    rows = [f"bolt {number} | {SENTENCE} | {number} Nm" for number in range(60)]
    entries = read_file("a.md", "\n".join(["Part | Care | Torque", "---|---|---", *rows]))
    pieces = [entry.texts[0].split("\n") for entry in entries]
    assert len(pieces) > 2
    assert {piece[0] for piece in pieces} == {"Part | Care | Torque"}
    assert [row for piece in pieces for row in piece[1:]] == rows
    assert entries[1].metadata["line"] == 3 + rows.index(pieces[1][1])


def test_code_stays_whole_where_it_fits_and_its_comments_are_no_headings(read_file):
    code = "stop\n\n# unpack <all>\n  untar\n\n" * 20 + "start"
    long_code = "\n".join(f"    call({number})" for number in range(300))
    entries = read_file("a.md", f"# Restore\n{SENTENCE * 25}\n\n```sh\n{code}\n```\n\n```\n{long_code}\n```")
    _, whole, *pieces = (entry.texts[0].removeprefix("Restore\n\n") for entry in entries)
    assert whole == code
    assert "\n".join(pieces) == long_code
    assert entries[1].metadata["line"] == 5
    assert all(len(entry.texts[0]) <= LONGEST_PASSAGE for entry in entries)


@pytest.mark.parametrize(
    ("markdown", "texts"),
    [
        (
            "# Hours\nNine.\n## Yard\nBehind.\n\nVans\n----\nNoon.",
            ["Hours\n\nNine.", "Hours > Yard\n\nBehind.", "Hours > Vans\n\nNoon."],
        ),
        (
            "A ![map][m] <!-- old -->[here](/x)\n\n<!--\ngone\n-->\n[m]: <data:image/svg+xml;base64,AAAA>",
            ["A map here"],
        ),
        (
            "Use List<String> in a <title> or <b>not</b>\\.\n\n<your-name>",
            ["Use List<String> in a <title> or not.\n\n<your-name>"],
        ),
        ("Put a <nav> in <source>.\n\n<footer>\n\nStill here.", ["Put a <nav> in <source>.\n\nStill here."]),
        ("2*3*4 in __init__[^1]\n\n[^1]: Really", ["2*3*4 in __init__[^1]\n\n[^1]: Really"]),
        ("<details><summary>More</summary>\n\n- one\n- two\n\n</details>", ["More\n\n- one\n- two"]),
        ("---\nJust rules\n\n---\nand text", ["Just rules\n\nand text"]),
    ],
    ids=range(7),
)
def test_markdown_is_read_as_it_is_shown(read_texts, markdown, texts):
    assert read_texts("a.md", markdown) == texts


@pytest.mark.parametrize(
    "front",
    [
        "---\ntitle: Fees\ntags: [a, b]\nday: 2024-03-01\nsource: web\n---",
        '+++\ntitle = "Fees"\ntags = ["a", "b"]\nday = 2024-03-01\nsource = "web"\n+++',
    ],
)
def test_front_matter_becomes_metadata(read_file, front):
    [entry] = read_file("a.md", f"{front}\n# Cards\nNone.")
    assert entry.texts == ["Fees > Cards\n\nNone."]
    fields = {"tags": ["a", "b"], "day": "2024-03-01", "column_source": "web"}
    assert entry.metadata == fields | {"title": "Fees", "headings": ["Cards"], "line": 7, "passage": 1}


def test_malformed_front_matter_is_kept_as_text(read_texts, notes):
    assert "a: b: c" in read_texts("a.md", "---\na: b: c\n---\nText")[0]
    assert "front matter is malformed" in notes[0]


def test_mdx_is_read_without_its_code(read_texts):
    mdx = "import Tabs from '@theme/Tabs';\n\n# Setup\n\n"
    mdx += "<Tabs>\n    <Tab label='a'>\n\n    Run it.\n\n</Tab></Tabs>\n\n<Select />\n\nDone."
    assert read_texts("a.mdx", mdx) == ["Setup\n\nRun it.\n\nDone."]


def test_a_notebook_s_passages_name_their_cell(read_file, notes):
    cells = [
        {"cell_type": "markdown", "source": ["# Sales\n", "By month."]},
        {"cell_type": "code", "source": "# plot\nshow()", "outputs": [{"data": {"image/png": "AAAA"}}]},
    ]
    entries = read_file("a.ipynb", json.dumps({"cells": cells}))
    assert [(entry.texts[0], entry.metadata["cell"]) for entry in entries] == [
        ("Sales\n\nBy month.", 1),
        ("Sales\n\n# plot\nshow()", 2),
    ]
    assert notes == ["Left out the cells' output."]
