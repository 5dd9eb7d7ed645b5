"""Markdown, MDX and notebooks."""

import json

import pytest

from cince_index.ingest.entry import DEFAULT_PASSAGE_SIZE

SENTENCE = "Wipe the bolt and oil its thread before you turn it in."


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
    assert all(len(entry.texts[0]) <= DEFAULT_PASSAGE_SIZE for entry in entries)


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
        (
            "Put a <nav> in <source>.\n\n<div hidden>\n\nStill here.",
            ["Put a <nav> in <source>.\n\nStill here."],
        ),
        ("2*3*4 in __init__[^1]\n\n[^1]: Really", ["2*3*4 in __init__[^1]\n\n[^1]: Really"]),
        ("<details><summary>More</summary>\n\n- one\n- two\n\n</details>", ["More\n\n- one\n- two"]),
        ("---\nJust rules\n\n---\nand text", ["Just rules\n\nand text"]),
        ("---\n---\n# Care\n\nWarning: unplug it.\n\n---\nRest", ["Care\n\nWarning: unplug it.\n\nRest"]),
        ("---\n\nWarning: unplug it.\n\n---\nRest", ["Warning: unplug it.\n\nRest"]),
        ("<table>\n<tr><th>Part<th>Nm\n\n<tr><td>stem<td>\n\n5\n\n</table>", ["Part | Nm\nstem | 5"]),
        ("a | b\n-|-\n| size | int | None | large |", ["a | b\nsize | int | None | large"]),
        ('<iframe src="x" />\nText after it.', ["Text after it."]),
        (
            "<div>\nSet the <title> of List<String> <!-- or\n</div>",
            ["Set the <title> of List<String> <!-- or"],
        ),
        ('# <a name="x"/>Setup\nA <font color=red>b\n\nc</font> <x-icon/>', ["Setup\n\nA b\n\nc"]),
        ("End </nav> before <nav> opens.", ["End </nav> before <nav> opens."]),
        ("```md\n[^1]: A note\n```", ["[^1]: A note"]),
        (r"$\{1\,000\}$ for $5 ![R&amp;D a\_b](x.png)", [r"$\{1\,000\}$ for $5 R&D a_b"]),
        ("7. Cut\n1. Fry", ["7. Cut\n8. Fry"]),
    ],
    ids=range(18),
)
def test_markdown_is_read_as_it_is_shown(read_texts, markdown, texts):
    assert read_texts("a.md", markdown) == texts


def test_nested_lists_keep_their_indent_where_they_are_cut(read_texts):
    lines = ["- Allowed", *(f"  - {SENTENCE}" for _ in range(40)), "    1. Cats", "- Forbidden"]
    texts = read_texts("a.md", "\n".join(lines))
    assert len(texts) == 2
    assert "\n".join(texts).split("\n") == lines


AS_WRITTEN = {
    "display maths": "$$\nL\n=\na\n+ b[i](x)\n$$",
    "opened in a line": "So $$\na\n-\nb\n$$ holds.",
    "environment": "\\begin{align*}\na &= \\{b\\} \\\\\n- c &<d>\n\\end{align*}",
    "brackets": "\\[\na\n=\nb\n\\]",
    "inline maths": r"So \(\alpha\,b\) and $$a[i](x)$$.",
    "placeholders": "Pass <port default=80> or <name email=x>.",
    "comparison": "If a<b and c=d>e.",
    "tags as the subject": 'Add <meta charset="utf-8"> and <Button variant="primary" />.',
    "import as the subject": "import React from 'react';",
}


@pytest.mark.parametrize("text", AS_WRITTEN.values(), ids=AS_WRITTEN)
def test_tex_and_what_only_looks_like_markup_stay_as_written(read_texts, text):
    assert read_texts("a.md", text) == [text]


DIALECTS = {
    "maths below text": ("So\n$$\na\n\n=\nb\n$$\nholds.", "So\n\n$$\na\n=\nb\n$$\n\nholds."),
    "maths in a quotation": ("> $$\n> a\n> =\n> $$", "$$\na\n=\n$$"),
    "prices": ("- Inn $$\n- [Bar](x) $$\n\nSee \\[1\\].", "- Inn $$\n- Bar $$\n\nSee [1]."),
    "stray dollars": ("$$\n\n# Fees\n\n$$", "$$\nFees\n\n$$"),
    "picture": ('A <picture><source srcset="a"><img alt="map"></picture>', "A map"),
    "quoted heading": ("# Setup\n> # Note\n> Care.\n\nGo on.", "Setup\n\nNote\n\nCare.\n\nGo on."),
    "heading's id": ("# Use {x} {#use}\n## All { #all .wide }\nGo.", "Use {x} > All\n\nGo."),
    "box": (
        '!!! tip "Care"\n\n    See [this](x).\n\n        a  b\n\nEnd',
        "Care\n\nSee this.\n\na  b\n\nEnd",
    ),
    "box in a tab": ('=== "Linux"\n\n    ??? note\n        - [One](x)', "Linux\n\nnote\n\n- One"),
    "Docusaurus": ("import Tabs from '@theme/Tabs';\n\n# Setup\n\n<Tabs>\n\nGo.\n\n</Tabs>", "Setup\n\nGo."),
    "import in code": ("```\nimport A from '@theme/A';\n```\n<A>", "import A from '@theme/A';\n\n<A>"),
}


@pytest.mark.parametrize(("markdown", "text"), DIALECTS.values(), ids=DIALECTS)
def test_the_markdown_of_site_generators_is_read_as_it_is_shown(read_texts, markdown, text):
    assert "\n".join(read_texts("a.md", markdown)) == text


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


def test_front_matter_keeps_its_values_as_they_are_written(read_file):
    strings = {"zip": "01234", "country": "NO", "version": "1.10", "length": "12:30", "hash": "1e5"}
    front = "".join(f"{key}: {value}\n" for key, value in strings.items())
    [entry] = read_file("a.md", f"---\n{front}n: -3\nx: 1.5\ndraft: true\nmoved: {{404: /x}}\n---\nText")
    others = {"n": -3, "x": 1.5, "draft": True, "moved": {"404": "/x"}}
    assert entry.metadata == strings | others | {"line": 12, "passage": 1}


def test_front_matter_cannot_take_the_keys_of_a_passage(read_file):
    [entry] = read_file("a.md", "---\ntitle: 1984\nheadings: a\ncell: 4\ncolumn_cell: 5\n---\nText")
    fields = {"column_headings": "a", "column_column_cell": 4, "column_cell": 5}
    assert entry.metadata == fields | {"title": "1984", "line": 7, "passage": 1}


def test_the_prose_of_front_matter_can_be_found(read_texts):
    front = "---\nlayout: post\ndescription: Refunds\nbio: Works on brakes\n---\n"
    assert read_texts("a.md", f"{front}# Ann\nText") == ["Ann\n\nRefunds\n\nWorks on brakes\n\nText"]
    assert read_texts("b.md", "---\nname: Ann\n---\n") == ["name: Ann"]


@pytest.mark.parametrize("front", ["a: b: c", "a: 1\na: 2", "a: {{ name }}"])
def test_malformed_front_matter_is_kept_as_text(read_file, notes, front):
    [entry] = read_file("a.md", f"---\n{front}\n---\nText")
    assert (entry.texts, entry.metadata) == ([f"{front}\n\nText"], {"line": 2, "passage": 1})
    assert "front matter is malformed" in notes[0]


def test_line_breaks_in_code_and_links_are_counted(read_file):
    entries = read_file("a.md", f"a `b\nc` [d](\nx)\n{'word ' * 170}end.\nSecond {'word ' * 200}")
    assert [(entry.texts[0][:6], entry.metadata["line"]) for entry in entries] == [
        ("a b c ", 1),
        ("Second", 5),
    ]


MDX = {
    "statements": ("import {\n  A,\n} from 'a';\n\nexport const b = 1\n\n# Setup\nGo.", "Setup\n\nGo."),
    "prose like a statement": ('## export = x\nimport the "key" file', 'export = x\n\nimport the "key" file'),
    "comments": ("{/* a */} Kept text {/* b */}", "Kept text"),
    "components": (
        "<Tabs>\n    <Tab>\n\n    Run it.\n\n</Tab></Tabs>\n\n<Select />\n\nDone.",
        "Run it.\n\nDone.",
    ),
    "braces": ('<div style={{color: "red"}} onClick={() => go()}>Red</div> <A b={[{c: 1}]} />', "Red"),
    "parameter": (
        '<ParamField body="user_id" type="string" required>\n  The id. <Icon name="key" />\n</ParamField>',
        "user_id string required The id.",
    ),
    "tag on several lines": (
        '<Card\n  title="Refunds"\n  href="/x"\n>\n  Ask us.\n</Card>',
        "Refunds\n\nAsk us.",
    ),
    "table": (
        "<table>\n<tr><td>a</td><td>1</td></tr>\n\n<tr><td>b</td><td>2</td></tr>\n</table>",
        "a | 1\nb | 2",
    ),
}


@pytest.mark.parametrize(("mdx", "text"), MDX.values(), ids=MDX)
def test_mdx_is_read_without_its_code(read_texts, mdx, text):
    assert read_texts("a.mdx", mdx) == [text]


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
