"""A real server gives what the library gives."""

import base64
import shutil
import subprocess
import sys

import numpy as np
import openai
import pytest
from server.running import message, serving

from cince_index import Index, document_of

HELP = "/indexes/help"


@pytest.fixture(scope="module")
def index(help_folder):
    with Index.open(help_folder) as index:
        yield index


def summary(hits):
    return [(hit.id, hit.text, hit.metadata, pytest.approx(hit.score), hit.highlights) for hit in hits]


def received(reply):
    return [
        (hit["id"], hit["text"], hit["metadata"], hit["score"], list(map(tuple, hit["highlights"])))
        for hit in reply["hits"]
    ]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": 3, "offset": 2, "filter": {"section": "battery"}},
        {"threshold": 0.6, "diversity": 0.5, "fetch_k": 20, "exact": True},
        {"group_by": "section", "vector_only": True, "query_encoders": ["fast"]},
        {"operators": True, "typos": False},
    ],
)
def test_a_search_takes_the_library_s_options(help_server, index, options):
    query = "flat battery -winter"
    hits = index.search(query, **options)
    assert hits
    assert received(help_server.ask(f"{HELP}/search", query=query, **options)) == summary(hits)


def test_a_search_groups_by_document_and_shapes_its_hits(help_server, index):
    reply = help_server.ask(
        f"{HELP}/search", query="refnud", group_by="$document", snippet=40, highlights=False
    )
    hits = index.search("refnud", group_by=document_of)
    assert [hit["id"] for hit in reply["hits"]] == [hit.id for hit in hits]
    assert reply["searched_for"] == "refund"
    assert reply["hits"][0]["snippet"]["text"] == hits[0].snippet(40).text
    assert "highlights" not in reply["hits"][0]


def test_batches_explanations_and_paraphrases(help_server, index):
    queries = ["stolen bike", "walrus"]
    results = help_server.ask(f"{HELP}/search-many", queries=queries, k=2)["results"]
    assert list(map(received, results)) == list(map(summary, index.search_many(queries, 2)))
    assert results[1]["hits"][0]["text"] == "Half a pair \ud800 of a walrus"

    parts = help_server.ask(f"{HELP}/explain", query="E21", id="E21")
    assert parts["keywords"] == pytest.approx(index.explain("E21", "E21").keywords)
    assert parts["topics"]

    [record] = index.get(["E07"])
    assert received(help_server.ask(f"{HELP}/paraphrases", text=record.text)) == summary(
        index.paraphrases(record.text)
    )
    groups = help_server.ask(f"{HELP}/duplicates")["groups"]
    assert [[record["id"] for record in group] for group in groups] == index.duplicates() != []


def test_records_counts_facets_and_info(help_server, index):
    assert help_server.ask(f"{HELP}/count", filter={"section": "battery"}) == {"count": 5}
    facets = help_server.ask(f"{HELP}/facets", key="section", limit=2)
    assert [tuple(facet.values()) for facet in facets["facets"]] == list(index.facets("section").items())[:2]
    assert facets["total"] == len(index.facets("section"))
    assert help_server.ask(f"{HELP}/get", ids=["E21", "none"])["records"] == [vars(index.get(["E21"])[0])]
    page = help_server.ask(f"{HELP}/page", after="E07", limit=3)["records"]
    assert page == list(map(vars, index.page(after="E07", limit=3)))
    [info] = help_server.get("/indexes").json()["indexes"]
    assert info == help_server.get(HELP).json()
    assert (info["name"], info["records"], info["can_write"]) == ("help", len(index), False)


def test_openai_s_client_gets_the_model_s_vectors(help_server, index):
    client = openai.OpenAI(base_url=f"{help_server.url}/v1", api_key="unused")
    texts = ["Refunds take five days.", "Who took my bike?"]
    assert [model.id for model in client.models.list()] == ["help", "help:query"]
    for name, encode in [("help", index.model.encode_documents), ("help:query", index.model.encode_queries)]:
        for options in ({}, {"encoding_format": "float"}):  # By default, the client asks for base64.
            reply = client.embeddings.create(model=name, input=texts, **options)
            np.testing.assert_allclose([item.embedding for item in reply.data], encode(texts), atol=1e-6)
            assert reply.fingerprint == index.model.fingerprint
    [item] = client.embeddings.create(model="help:query", input=texts[1], encoding_format="base64").data
    vector = np.frombuffer(base64.b64decode(item.embedding), "<f4")
    reply = help_server.ask(f"{HELP}/search-by-vector", vector=vector.tolist(), k=3)
    assert received(reply) == summary(index.search_by_vector(vector, 3))
    with pytest.raises(openai.NotFoundError, match="There are: help"):
        client.embeddings.create(model="text-embedding-3-small", input="a")
    with pytest.raises(openai.UnprocessableEntityError, match="dimensions"):
        client.embeddings.create(model="help", input="a", dimensions=3)


def test_vectors_that_were_handed_out_stay_valid_while_others_write(shop):
    with serving(shop) as server, Index.open(shop) as other:
        first = server.ask("/v1/embeddings", model="shop", input="Bells")
        other.add([f"Bell number {number}" for number in range(100)])  # It would refit a small index.
        assert server.ask("/indexes/shop/count") == {"count": 128}
        insisting = f"shop@{first['fingerprint']}"
        assert server.ask("/v1/embeddings", model=insisting, input="Bells")["data"] == first["data"]
        other.refit()
        assert message(server.post("/v1/embeddings", model=insisting, input="Bells"))[0] == 409


def test_writes_to_one_of_several_indexes(shop, help_folder):
    with serving(shop, help_folder, "--write") as server:
        records = [{"id": "bell", "text": "Bells ring", "metadata": {"a": 1}}, {"text": "Lamps shine"}]
        ids = server.ask("/indexes/shop/add", records=records)["ids"]
        assert server.ask("/indexes/shop/search", query="bell", k=1)["hits"][0]["id"] == "bell"
        assert server.ask("/indexes/shop/update", ids=ids, metadata={"b": 2}, remove=["a"]) == {"count": 2}
        assert server.ask("/indexes/shop/get", ids=["bell"])["records"][0]["metadata"] == {"b": 2}
        for nothing_chosen in ({}, {"filter": {}}, {"ids": None}):
            assert server.post("/indexes/shop/delete", **nothing_chosen).status_code == 422
        assert server.ask("/indexes/shop/delete", filter={"b": 2}) == {"count": 2}
        assert server.ask(f"{HELP}/get", ids=["bell"]) == {"records": []}


@pytest.mark.parametrize("workers", [1, 2])
def test_the_metrics_count_the_requests_of_all_workers(shop, workers):
    with serving(shop, "--workers", workers) as server:
        for _ in range(20):
            server.get("/indexes/shop", Connection="close")
        server.get("/secret-path")
        metrics = server.get("/metrics").text
    assert 'cince_requests_total{route="/indexes/{name}",status="200"} 20.0' in metrics
    assert "secret" not in metrics


def test_a_lost_index_makes_the_server_unready_without_naming_its_folder(shop):
    with serving(shop) as server:
        for file in shop.glob("index.sqlite*"):
            file.write_bytes(b"x" * file.stat().st_size)
        status, cause = message(server.get("/ready"))
        assert (status, server.get("/health").status_code) == (503, 200)
        assert str(shop) not in cause
        assert str(shop) in server.log


def test_schemathesis_finds_no_server_error(shop, tmp_path):
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "shop"\n')
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance"
    with serving(shop, "--write") as server:
        program = shutil.which("schemathesis", path=sys.executable.rpartition("/")[0])
        options = ["--seed", "0", "--max-examples", "25", "--checks", checks, "--phases", "coverage,fuzzing"]
        command = [program, "run", f"{server.url}/openapi.json", *options, "--generation-database", "none"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout[-5000:] + done.stderr
        answered = server.get("/metrics").text
    assert 'route="/indexes/{name}/search",status="200"' in answered
    assert 'status="5' not in answered
