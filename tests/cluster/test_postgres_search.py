from dataclasses import replace

import numpy as np
import pytest
from cluster.postgres_kit import Topics, hybrid_model, ids, index_kinds, notes, numbers
from psycopg.conninfo import make_conninfo

from cince_index import CinceModel, Index, InputError
from cince_pgvector import PostgresIndex, indexes, search
from cince_pgvector.filters import Where

COUNT = 5_000


@pytest.fixture
def large(create, sql, schema):
    index = create(hybrid_model())
    index.add(notes(COUNT), numbers(COUNT), [{"n": n, "topic": n % 7} for n in range(COUNT)])
    assert index_kinds(sql, schema) == ["gin", "gin", "hnsw"]
    return index


def opened_with(url, schema, index, *settings):
    options = " ".join(f"-c {setting}" for setting in (f"search_path={schema},public", *settings))
    return PostgresIndex.open(make_conninfo(url, options=options), "docs", model=index.model)


def plan_of(index, query):
    prepared = search.Search(index._store.table, query, 10, Where(None), exact=False)
    with index._store.database.transaction() as connection:
        connection.execute("SET LOCAL enable_seqscan = off")  # So few rows are quick to read.
        statement = f"EXPLAIN {prepared.statement.as_string(connection)}"
        return str(connection.execute(statement, prepared.parameters).fetchall())


def test_a_score_is_the_angle_of_meaning_plus_keywords(create, default_model, articles):
    index = create(default_model)
    index.add(articles.values(), list(articles))
    query = "isopropyl for noisy brakes"
    model = default_model
    meanings = model.meanings(model.encode_documents(articles.values()))
    totals = meanings @ model.meanings(model.encode_queries([query]))[0]
    weights = model.encode_sparse_queries([query])[0].to_dict()
    for position, document in enumerate(model.encode_sparse_documents(articles.values())):
        totals[position] += sum(weights.get(term, 0) * value for term, value in document.to_dict().items())
    scores = 1 - np.arccos(totals / (1 + sum(weights.values()))) / np.pi

    hits = index.search(query, k=1000)
    assert {hit.id: hit.score for hit in hits} == pytest.approx(
        dict(zip(articles, scores, strict=True)), abs=1e-4
    )
    assert hits == sorted(hits, key=lambda hit: -hit.score)
    assert hits[0].id == "brakes-squeal"
    assert "isopropyl" in [hits[0].text[start:stop] for start, stop in hits[0].highlights]


def test_a_query_that_no_encoder_reads_finds_only_records_with_its_words(create, default_model, articles):
    index = create(default_model)
    index.add([*articles.values(), "刹车发出刺耳的声音"], [*articles, "zh"])
    assert ids(index.search("刹车")) == ["zh"]
    assert index.search("自行") == []


def test_a_large_index_gives_the_exact_ranking_through_its_indexes(large):
    plan = plan_of(large, "topic1 town3")
    assert "_meaning on" in plan
    assert "_terms " in plan
    for at in range(0, 60, 5):
        query = f"topic{at % 7} town{at} street{at % 13}"
        assert large.search(query) == large.search(query, exact=True)
    assert len(large.search("topic1", k=1200)) == 1200
    assert len(large.search("", k=3)) == 3


def test_a_rare_word_is_found_far_from_the_meaning_and_at_the_end_of_a_long_text(create, monkeypatch):
    monkeypatch.setattr(search, "LEAST_DEPTH", 20)
    model = hybrid_model()
    index = create(model.with_weights(replace(model.weights, keywords=10)))
    long_text = " ".join(f"topic2 word{at}x{at} filler{at}." for at in range(3000))
    index.add([*notes(300), "topic3 zyxwv", f"{long_text} qwertz"], [*numbers(300), "short", "long"])
    index.build_indexes()
    assert not {"short", "long"} & set(ids(index.search("topic1", k=20)))
    assert ids(index.search("topic1 zyxwv", k=1)) == ["short"]
    assert ids(index.search("topic1 qwertz", k=1)) == ["long"]
    assert ids(index.search("topic1 qwertz", k=1, filter={"$id": {"$ne": "long"}})) != ["long"]


def test_a_rare_word_is_found_even_if_hnsw_misses_its_row(create, monkeypatch):
    model = hybrid_model()
    index = create(model.with_weights(replace(model.weights, keywords=0.01, proximity=0)))
    index.add([*notes(300), "topic1 zyxwv"], [*numbers(300), "missed"])
    monkeypatch.setattr(
        indexes, "distance", lambda table: table.sql("id = 'missed', meaning <#> %(meaning)b")
    )
    assert ids(index.search("topic1 zyxwv", k=1)) == ["missed"]


def test_a_filtered_search_gives_k_hits_even_if_the_scan_gives_up(large, url, schema):
    far_away = {"topic": {"$gt": 5}, "n": {"$lt": 100}}
    # These settings make the planner filter HNSW's rows, as it does in a huge table, and end that scan early.
    with opened_with(url, schema, large, "enable_seqscan=off", "hnsw.max_scan_tuples=1") as index:
        for filter in (far_away, {"topic": {"$ne": 1}}, {"n": 3}, {"n": -1}):
            hits = index.search("topic1", 10, filter)
            assert len(hits) == min(10, large.count(filter))
            assert len(large.get(ids(hits), filter)) == len(hits)
        assert index.search("topic1", 10, far_away) == large.search("topic1", 10, far_away, exact=True)


def test_a_search_s_settings_reach_its_statement_and_do_not_outlast_it(create, monkeypatch):
    index = create(hybrid_model())
    index.add(["text"])
    setting = "current_setting('hnsw.iterative_scan')"
    monkeypatch.setattr(search, "_HITS", search._HITS.replace("id, text,", f"id, {setting},"))
    assert index.search("text")[0].text == "relaxed_order"
    for _ in range(4):
        with index._store.database.connection() as connection:
            assert connection.execute(f"SELECT '[1]'::vector, {setting}").fetchone()[1] == "off"


@pytest.mark.parametrize("width", [24, 4000, 4001])
def test_a_model_without_keywords_scores_as_an_index_does_at_any_width(create, width):
    model = CinceModel.passthrough(Topics(width))
    index = create(model)
    index.add(notes(250), numbers(250))
    index.build_indexes()
    assert "_meaning on" in plan_of(index, "topic1")
    with Index.create(model) as local:
        local.add(notes(250), numbers(250))
        expected = {hit.id: hit.score for hit in local.search("topic1 note", 5)}
    assert {hit.id: hit.score for hit in index.search("topic1 note", 5)} == pytest.approx(expected, abs=1e-4)


def test_a_model_of_only_keywords_finds_the_records_with_a_word(create, keyword_model):
    index = create(keyword_model)
    index.add(["red apple", "green apple pie", "pear"], ["r", "g", "p"])
    index.build_indexes()
    assert ids(index.search("apple pie")) == ["g", "r"]
    assert index.search("") == []


def test_bad_arguments_are_refused(create, keyword_model):
    index = create(keyword_model)
    with pytest.raises(InputError, match="k must be"):
        index.search("apple", 0)
    with pytest.raises(InputError, match="The query is a list"):
        index.search(["apple"])
    with pytest.raises(InputError, match="dim=16000"):
        create(CinceModel.passthrough(Topics(16_001)), "wide")
    assert create(keyword_model, "wide").search("apple") == []
