import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import settings

from cince_index import CinceModel

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("CINCE_DATA"):
        pytest.skip("CINCE_DATA is not set")
    return Path(os.environ["CINCE_DATA"])


@pytest.fixture(scope="session")
def articles():
    """The examples' help centre: each article's text by its id."""
    lines = (Path(__file__).parents[1] / "examples" / "help-centre.jsonl").read_text("utf-8").splitlines()
    return {row["id"]: f"{row['title']}. {row['text']}" for row in map(json.loads, lines)}


@pytest.fixture(scope="session")
def default_model(articles):
    return CinceModel.fit(articles.values())


@pytest.fixture
def check_prints(tmp_path, monkeypatch, capsys):
    """Runs code in tmp_path, and checks that each `print` gives what the comment beside or below it says."""
    monkeypatch.chdir(tmp_path)

    def check(code):
        exec(code, {})
        promised = []
        for beside, below in re.findall(r"^ *print\((?:.*  # (.*)|.*((?:\n#.*)+))$", code, re.MULTILINE):
            promised += [beside] if beside else re.findall(r"\n# ?(.*)", below)
        assert promised
        assert capsys.readouterr().out.splitlines() == promised

    return check


@pytest.fixture(scope="session")
def ten_sentences():
    return [
        "The price of bread rose in the spring.",
        "A dog chased the ball across the garden.",
        "She is one of the best doctors in the city.",
        "The train to the coast leaves at noon.",
        "Most of the children walk to school.",
        "He plays the piano and sings in a band.",
        "The roof of the old church fell in a storm.",
        "We drank a cup of tea by the river.",
        "The army lost control of the bridge.",
        "Two of the players were hurt in the game.",
    ]
