"""A feature whose extra is missing says so, with a command that installs it."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from cince_index import extras
from cince_index.extras import EXTRAS, install_hint, require_extra

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
OPTIONAL_MODULES = sorted({module for modules in EXTRAS.values() for module in modules})
WITHOUT_EXTRAS = f"""
import sys
import scipy.stats  # It would take a None in sys.modules for torch itself.
sys.modules.update(dict.fromkeys({[*OPTIONAL_MODULES, "sklearn", "pytrec_eval", "pandas"]}))
from pathlib import Path
from cince_index import CinceError, EncoderSet, evaluation, training
from cince_index.cli.export import export
from cince_index.cli.serve import mcp, serve
from cince_index.ingest.entry import Reading
from cince_index.ingest.readers import read
try:
    exec(sys.argv[1])
except CinceError as error:
    print(type(error).__name__, error)
"""


def declared_requirements(extra):
    requirements = set()
    for requirement in PROJECT["optional-dependencies"][extra]:
        included = re.fullmatch(r"cince-index\[(\w+)\]", requirement)
        requirements |= declared_requirements(included[1]) if included else {requirement}
    return requirements


def test_the_hints_name_what_pyproject_declares():
    names = [name for name in PROJECT["optional-dependencies"] if not name.startswith("dev")]
    declared = {extra: declared_requirements(extra) for extra in names}
    assert {extra: set(modules.values()) for extra, modules in EXTRAS.items()} == declared


@pytest.mark.parametrize(
    ("has_pip", "installer"),
    [
        (True, ["/my env/python", "-m", "pip", "install"]),
        (False, ["uv", "pip", "install", "--python", "/my env/python"]),
    ],
)
def test_a_hint_installs_into_the_running_python(monkeypatch, has_pip, installer):
    monkeypatch.setattr(sys, "executable", "/my env/python")
    monkeypatch.setattr(extras, "find_spec", lambda _: has_pip)
    assert shlex.split(install_hint("ray")) == [*installer, "pyarrow>=18", "ray[data]>=2.61"]


def test_an_installed_extra_passes_without_being_imported(tmp_path, monkeypatch):
    (tmp_path / "heavy.py").write_text("raise AssertionError")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(EXTRAS, "heavy", {"heavy": "heavy>=1"})
    require_extra("heavy", "Lifting")
    assert "heavy" not in sys.modules


@pytest.mark.parametrize(
    ("code", "error", "extra"),
    [
        ("read(Path('a.pdf'), Reading(note=print))", "InputError", "documents"),
        ("serve([])", "CinceError", "serve"),
        ("mcp([])", "CinceError", "mcp"),
        ("read(Path('a.parquet'), Reading(note=print))", "InputError", "parquet"),
        ("export(Path('index'), Path('out'), 'parquet')", "InputError", "parquet"),
        ("training.train_cosal(['a b'], 'out', vectors='some/model')", "EncoderError", "torch"),
        ("training.train_diffcse(['a', 'b'], 'out', base='some/model')", "EncoderError", "train"),
        ("EncoderSet.load('use:.')", "EncoderError", "use"),
        ("EncoderSet.load('laser:.')", "EncoderError", "laser"),
        ("import cince_ray", "CinceError", "ray"),
    ],
)
def test_a_feature_names_its_missing_extra_and_the_cure(tmp_path, code, error, extra):
    (tmp_path / "a.pdf").touch()
    (tmp_path / "a.parquet").touch()
    command = [sys.executable, "-c", WITHOUT_EXTRAS, code]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert printed.startswith(error)
    assert printed.endswith(f"Run: {install_hint(extra)}\n")
