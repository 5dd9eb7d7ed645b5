"""What a back end needs: counts, facets, changes of metadata, and walls between tenants."""

import numpy as np
import pytest
from store.kit import Words, ids, notes, plain_index

from cince_index import CinceModel, Index, InputError, Record

MINE = {"tenant": "me"}


@pytest.fixture
def shop():
    index = plain_index()
    metadatas = [
        {"team": "orders", "tags": ["faq", "new", "faq"], "open": True},
        {"team": "orders", "tags": "faq", "open": False},
        {"team": "repairs", "tags": [], "open": None},
        {"team": "orders", "tags": [{"b": 1, "a": 2}, 2.5]},
    ]
    index.add(notes(4), list("abcd"), metadatas)
    return index


def test_count_and_facets_follow_a_filter_and_leave_out_deleted_records(shop):
    assert list(shop.facets("team").items()) == [("orders", 3), ("repairs", 1)]
    assert shop.facets("tags") == {"faq": 2, "new": 1, 2.5: 1, '{"a": 2, "b": 1}': 1}
    assert repr(shop.facets("open")) == "{False: 1, True: 1, None: 1}"
    assert shop.facets("absent") == {}
    shop.delete(["a"])
    assert (shop.count(), shop.count({"$not": {"team": "repairs"}})) == (3, 2)
    assert shop.facets("team", {"open": {"$exists": True}}) == {"orders": 1, "repairs": 1}


def test_facets_count_values_that_json_spells_alike_together():
    index = plain_index()
    values = [{"a": 1}, '{"a": 1}', "\ud83d\ude00", "😀"]
    index.add(notes(4), metadatas=[{"k": value} for value in values])
    assert index.facets("k") == {'{"a": 1}': 2, "😀": 2}
    assert len(index.search("note", filter={"k": values[2]})) == 2


def test_update_merges_keys_and_encodes_nothing(tmp_path):
    encoder = Words()
    long_text = "First sentence here. " * 150 + "The lighthouse breeds alpacas."
    metadatas = [{"keep": 1, "old": 1}, {"keep": 2}, {"keep": 1}]
    index = Index.build([long_text, *notes(2)], list("abc"), metadatas, tmp_path, [encoder, "keywords"])
    scores = {hit.id: hit.score for hit in index.search("lighthouse breeds")}
    encoder.documents.clear()

    assert index.update(["a", "b", "unknown"], {"keep": 1}, metadata={"new": (1, 2)}, remove=["old"]) == 1
    assert index.update(filter={"keep": 2}, metadata={"keep": None}) == 1
    assert index.update(["c"], metadata={"keep": True}) == 1

    assert encoder.documents == []
    assert repr([one.metadata for one in index]) == repr(
        [{"keep": 1, "new": [1, 2]}, {"keep": None}, {"keep": True}]
    )
    assert (index.count({"old": 1}), index.count({"new": {"$contains": 2}})) == (0, 1)
    assert {hit.id: hit.score for hit in index.search("lighthouse breeds")} == pytest.approx(scores)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"metadata": {"a": 1}}, "Say what to update"),
        ({"filter": {}, "metadata": {"a": 1}}, "Say what to update"),
        ({"ids": ["a"]}, "Say what to change"),
        ({"ids": "a", "metadata": {"a": 1}}, "must be a list"),
        ({"ids": ["a"], "remove": "team"}, "must be a list"),
        ({"ids": ["a"], "metadata": {"a": 1}, "remove": ["a"]}, "both set and removed"),
        ({"ids": ["a"], "metadata": {"a": float("nan")}}, "a holds nan"),
        ({"ids": ["c", "a"], "metadata": {"a": "x" * 999_940}}, "record 'a'.*over the limit"),
    ],
)
def test_a_bad_update_names_its_cause_and_changes_nothing(shop, arguments, cause):
    before = list(shop)
    with pytest.raises(InputError, match=cause):
        shop.update(**arguments)
    assert list(shop) == before


def tenant_s_view(index, filter):
    hits = index.search("merger topic3 secrte", 30, filter)
    explanation = index.explain("merger topic3", "mine3", filter=filter)
    numbers = {hit.id: hit.score for hit in hits} | explanation.keywords
    return numbers, hits[0].searched_for, index.topics(filter), index.duplicates(0.7, filter=filter)


@pytest.mark.parametrize("own_count", [5, 120])
@pytest.mark.parametrize("others_count", [30, 20_000])
def test_a_tenant_sees_just_what_an_index_of_its_own_would_show(own_count, others_count):
    model = CinceModel.fit(notes(60), [Words(), "keywords"], dim=64)
    texts = [f"{text} merger" if at % 3 == 0 else text for at, text in enumerate(notes(own_count))]
    alone = Index.create(model)
    shared = Index.create(model)
    shared.add([texts[-1], *["merger secret topic3 of some length"] * others_count])
    for index in (alone, shared):
        index.add(texts, [f"mine{at}" for at in range(own_count)], [MINE] * own_count)

    numbers, *others = tenant_s_view(shared, MINE)
    expected_numbers, *expected_others = tenant_s_view(alone, None)
    assert numbers == pytest.approx(expected_numbers, abs=1e-6)
    assert others == expected_others


def test_few_records_lean_on_how_rare_words_are_in_general():
    index = Index.build(["people", "xylophone"], encoders=["keywords"])
    assert [hit.text for hit in index.search("people xylophone")] == ["xylophone", "people"]
    assert np.diff([hit.score for hit in index.search("people xylophone")]) < -0.01


def test_a_function_for_group_by_sees_only_the_filter_s_records(shop):
    seen = []
    assert ids(shop.search("note", filter={"team": "repairs"}, group_by=seen.append)) == ["c"]
    assert seen == [Record("c", "note2 topic2", {"team": "repairs", "tags": [], "open": None})]
