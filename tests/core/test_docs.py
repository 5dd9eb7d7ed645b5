"""The docs agree with the code, and with each other."""

import inspect
import re
import runpy
import shutil
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from cince_index.extras import has_extra

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(scope="module")
def reference():
    if not all(map(has_extra, ["llama-index", "haystack", "qdrant", "mteb", "pgvector", "ray"])):
        pytest.skip("the reference covers every integration, so `make test-docs` checks it")
    return SimpleNamespace(**runpy.run_path(ROOT / "scripts" / "api_reference.py"))


def public_objects(reference):
    for package in reference.PACKAGES:
        for name, thing in reference.exports(package).items():
            yield name, thing
            if inspect.isclass(thing):
                for member_name, member in reference.members(thing).items():
                    yield f"{name}.{member_name}", member


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {*counts, *(f"{name}-{number}" for name, count in counts.items() for number in range(1, count))}


@pytest.mark.parametrize("page", ["README.md", "docs/quickstart.md", "docs/paraphrases.md"])
def test_a_page_s_python_prints_what_its_comments_say(page, check_prints, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    check_prints("".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)))


def test_the_api_reference_is_up_to_date(reference):
    assert reference.PAGE.read_text("utf-8") == reference.page(), "Run python scripts/api_reference.py"


def test_every_public_name_has_a_docstring_that_lists_its_parameters(reference):
    wrong = []
    for name, thing in public_objects(reference):
        lists = [section.value for section in reference.sections(thing) if section.kind.value == "parameters"]
        listed = [item.name.lstrip("*") for items in lists for item in items]
        actual = [one.name for one in reference.parameters(thing)] if reference.has_arguments(thing) else []
        if not thing.__doc__ or listed != actual:
            wrong.append(name)
    assert wrong == [], ", ".join(wrong)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_docs_name_only_scripts_that_exist():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    scripts = set(re.findall(r"\b(?:benchmarks|scripts|examples)/\w+\.py", text))
    assert scripts
    assert [script for script in scripts if not (ROOT / script).exists()] == []


def test_the_architecture_page_names_only_modules_that_exist():
    named = set(re.findall(r"`([\w/]+\.py)`", (ROOT / "docs" / "architecture.md").read_text("utf-8")))
    assert named
    assert [name for name in named if not any(ROOT.glob(f"cince_index/**/{name}"))] == []
