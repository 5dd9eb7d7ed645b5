import shutil
from pathlib import Path

import pytest
from server.running import KEYS, serving

from cince_index import Index

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = "Zebra 🦓🦓 crossing <img src=x onerror=window.hacked=1><script>window.hacked=1</script> &amp;"


@pytest.fixture(scope="session")
def help_folder(tmp_path_factory):
    """Return an index of the examples under the default model, with duplicates and some odd records."""
    folder = tmp_path_factory.mktemp("indexes") / "help"
    with Index.from_files([EXAMPLES / "help-centre.jsonl", EXAMPLES / "handbook"], folder) as index:
        odd = {"section": "<b>odd</b>", "source": "<i>a</i>.md", "title": "<u>Title</u>"}
        texts = [MARKUP, MARKUP.upper(), "Half a pair \ud800 of a walrus", "Pelicans dive. " * 2000]
        index.add(texts, ["markup", "<s>shouted</s>", "surrogate", "long"], [odd, odd, odd, {}])
    return folder


@pytest.fixture(scope="session")
def help_server(help_folder):
    with serving(help_folder) as server:
        yield server


@pytest.fixture(scope="session")
def shop_original(tmp_path_factory):
    """Return an index of two tenants. Everything of the tenant `globex` has that word in it."""
    folder = tmp_path_factory.mktemp("indexes") / "shop"
    topics = ["Refunds take five days", "Refunds take five days", "The battery is flat", "Brakes squeal"]
    texts = [*topics, *(f"{topic} at globex {number % 2}" for number in range(6) for topic in topics)]
    ids = [f"own-{number}" if number < len(topics) else f"globex-{number}" for number in range(len(texts))]
    metadatas = [{"tenant": "acme" if id.startswith("own") else "globex", "owner": id} for id in ids]
    Index.build(texts, ids, metadatas, folder, "fast").close()
    return folder


@pytest.fixture
def shop(shop_original, tmp_path):
    return shutil.copytree(shop_original, tmp_path / "shop")


@pytest.fixture(scope="session")
def keys_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("keys") / "keys.toml"
    path.write_text(KEYS)
    return path
