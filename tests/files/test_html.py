"""HTML pages."""

import pytest

SENTENCE = "Wipe the bolt and oil its thread before you turn it in."
LINKS = "<a>Home</a> <a>Shop</a> <a>Jobs</a>"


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


CONTENT = {
    "hidden": ("Open<p hidden>a</p><i style='DISPLAY: none'>b</i><noscript>c</noscript><!-- d -->", "Open"),
    "folded": ("<p hidden=until-found>One</p><p role=tabpanel hidden>Two", "One\n\nTwo"),
    "menu": ("<div><nav><a>Start</a></div><p>Kept", "Kept"),
    "unclosed menu": ("<body hidden><nav><a>Up</a><p>All the rest", "Up\n\nAll the rest"),
    "menu with the page's heading": ("<nav><h1>Fees</h1><p>None", "Fees\n\nNone"),
    "site's links": (f"<div><header>{LINKS}</header>Text<footer>{LINKS}</footer></div>", "Text"),
    "article's footer": ("<article>Text<footer>By us</footer></article>", "Text\n\nBy us"),
    "card": ("<div><header><a>Pro plan</a></header><footer>20 euros</footer></div>", "Pro plan\n\n20 euros"),
    "folding answer": ("<div class=dropdown-content>Within five days.</div>", "Within five days."),
    "heading's address": ("<h2>Fees<a href=#fees>#</a></h2><a href=#top>Up</a>", "Fees\n\nUp"),
    "deep": ("<div>" * 3000 + "Deep", "Deep"),
    "picture": ("<p>See<img alt='a red lamp' src='data:image/png;base64,AAAA'>here", "See a red lamp here"),
    "drawing": ("<svg><title>Icon</title><text>In</text><text>Out</text></svg>", "In Out"),
    "tags in text": ("<title>The <p> tag</title><img alt='a <div> box'>", "The <p> tag\n\na <div> box"),
    "form": ("Name<input value=Ann><input type=hidden value=1><input type=radio checked>", "Name Ann [x]"),
    "struck out": ("<del>10</del><ins>8</ins> re&shy;funds", "~~10~~8 refunds"),
    "marks": (
        "5<sup>4</sup> on the 2<sup>nd</sup><sup>[7]</sup> in H<sub>2</sub>O",
        "5^4 on the 2nd[7] in H2O",
    ),
    "exponents": ("2<sup>n+1</sup>, 2<sup>(n+1)</sup>, 9<sup>-3</sup>5", "2^(n+1), 2^(n+1), 9^-3 5"),
    "indices": ("a<sub>n+1</sub> 101<sub>2</sub>", "a_(n+1) 101_2"),
    "MathML": (
        "<math><mn>2</mn><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow>"
        "<msqrt><msup><mn>10</mn><mn>3</mn></msup></msqrt></mfrac></math>",
        "2 (a+1)/√(10^3)",
    ),
    "letters": ("<ol type=a><li>x<li value=26>y<li>z</ol>", "a. x\nz. y\naa. z"),
    "numerals": ("<ol type=I reversed><li>w<li>x<li>y<li>z</ol>", "IV. w\nIII. x\nII. y\nI. z"),
    "heading in a list": ("<ul><li><h3>Plan</h3><p>Fast</ul>", "Plan\n\nFast"),
    "layout": ("<table><tr><td><h2>Fees</h2><p>None<td>Ask us</table>", "Fees\n\nNone\n\nAsk us"),
    "spans": (
        "<table><tr><th>Day<th colspan=2>Hours<th>Who"
        "<tr><td rowspan=2>Mon<td>9<td><td>Cook<tr><td>14<td>18</table>",
        "Day | Hours |  | Who\nMon | 9 |  | Cook\nMon | 14 | 18",
    ),
    "table in a frame": (
        "<table><tr><td><table><tr><td>a<td>1<tr><td>b<td>2</table></table>",
        "a | 1\nb | 2",
    ),
    "table in a cell": (
        "<table><tr><td>stem<td><table><tr><td>a<td>1<tr><td>b<td>2</table><td><pre>x\ny</pre></table>",
        "stem | (a | 1) (b | 2) | x\ny",
    ),
    "nested lists": ("<ol><li>a<ul><li>b<ul><li>c</ul></ul><li>d</ol>", "1. a\n  - b\n    - c\n2. d"),
    "list in a cell": ("<table><tr><td>a<td><ul><li>b<ul><li>c</ul></ul></table>", "a | - b - c"),
    "line numbers in a column": (
        "<table><tr><td class=linenos><pre>1\n2</pre><td><pre>if a:\n    b()</pre></table>",
        "if a:\n    b()",
    ),
    "line numbers in code": ("<pre><i class=lineno>1 </i>10 * x\n<i class=lineno>2 </i>y</pre>", "10 * x\ny"),
    "other numbers": ("<p class=gutter>42<table><tr><td class=lineno>1<td>Bolt</table>", "42\n\n1 | Bolt"),
    "aside": ("<h2>Fees</h2><aside><h2>Note</h2></aside><p>None", "Fees\n\nNote\n\nNone"),
    "footer by class": (
        "<div><div class=footer>20 euros</div></div><div class=footer>© Us</div>",
        "20 euros",
    ),
    "icons in cells": (
        "<table><tr><td>SSO<td><svg aria-label=Yes></svg><td><svg><title>No</title></svg></table>",
        "SSO | Yes | No",
    ),
    "hidden rows": ("<table><tbody hidden><tr><td>x<td>0</tbody><tr><td>a<td>1</table>", "a | 1"),
}


@pytest.mark.parametrize(("html", "text"), CONTENT.values(), ids=CONTENT)
def test_html_keeps_the_content_and_nothing_else(read_texts, html, text):
    assert read_texts("a.html", html) == [text]


@pytest.mark.parametrize(
    "before",
    [
        "<title>Shop</title>\n\n",
        "<body><script>\nif (a > b) c();\n</script>",
        "<table>\n<tr><td>" + SENTENCE * 6 + "<td>b\n</table>\n",
        "<table><tr><td>\n<p>" + SENTENCE * 20 + "\n<p>",
        "<p><a\nhref='/'\n>",
        "<!--\n\n--><pre>\n",
    ],
    ids=["head", "script", "table", "layout", "long tag", "code"],
)
def test_a_passage_knows_its_line(read_file, before):
    *_, last = read_file("a.html", f"{before}Here it is.")
    assert last.texts[0].removeprefix("Shop\n\n") == "Here it is."
    assert last.metadata["line"] == before.count("\n") + 1


@pytest.mark.parametrize(
    ("top", "more_cells", "header"),
    [
        ("<tr><td><th>2023<th>2024", "<td>1", "| 2023 | 2024\n"),
        ("<thead><tr><td>Part<td>Care</thead>", "", "Part | Care\n"),
        ("<tr><th colspan=2>Bolts<tr><th>Part<th>Care", "", "Bolts\nPart | Care\n"),
        ("<tr><td>Part<td>Care<td>Nm", "<td>1", "Part | Care | Nm\n"),
        ("<tr><td>Name<td>Ann", "", ""),
        ("<tr><th>Name<td>Ann<td>Lee", "<td>1", ""),
    ],
    ids=["empty corner", "head", "two rows", "unmarked", "names and values", "names at the side"],
)
def test_only_a_header_is_repeated(read_texts, top, more_cells, header):
    texts = read_texts("a.html", f"<table>{top}" + f"<tr><td>bolt<td>{SENTENCE}{more_cells}" * 40)
    assert texts[1].startswith(f"{header}bolt | Wipe")


def test_a_wide_row_does_not_widen_the_rows_below_it(read_texts):
    texts = read_texts("a.html", "<table><tr>" + "<td>a" * 3000 + "<tr><td>b" * 3000)
    assert texts[-1].split("\n")[-2:] == ["b", "b"]
    assert [" ".join(texts).count(sign) for sign in "ab|"] == [3000, 3000, 2999]
