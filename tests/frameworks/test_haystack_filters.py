"""Filters pass the documents that Haystack's own code passes."""

from datetime import UTC, date, datetime

import pytest
from haystack import Document
from haystack.errors import FilterError
from haystack.utils.filters import document_matches_filter
from hypothesis import given, settings
from hypothesis import strategies as st
from store.kit import Words, ids

from haystack_integrations.common.cince import filters as translation
from haystack_integrations.common.cince import records
from haystack_integrations.components.retrievers.cince import CinceRetriever
from haystack_integrations.document_stores.cince import CinceDocumentStore

DATES = [
    *["2020-06-15", "2020-06-15T00:00:00", "2020-06-15 00:00", "2020-06-15T00:00:00Z"],
    *["2020-06-14T22:00:00-02:00", "2020-06-16T01:00:00+14:00", "2020-06-14T23:30:00-12:00", "2020-06-18"],
    *["2020-01-01", "2020-12-31T23:59:59.5", "2021-01-01T00:30:00+01:00", "1969-07-21", "1850-01-01"],
    *["2020/01/05", "20200105", "20/03/2021", "12/25/2020", "March 3, 2019", "2019/12/31", "2150-01-01"],
]
NUMBERS = [-1, 0, 1, 1.0, 2.5, True]
ANYTHING = [None, *NUMBERS, "", "a", "1", [], ["a"], [1, None], {"x": 1}, {"x": None}, {"x": {"y": "a"}}]
EQUALITY_FIELDS = ["meta.any", "any", "meta.any.x", "meta.any.x.y", "meta.$odd", "meta.absent", "other.any"]
DOCUMENTS = [
    Document(id="bare"),
    Document(id="a", content="a", meta={"date": None, "number": None}, score=1.0),
    *[Document(content="dated", meta={"date": value, "event": {"on": value}}) for value in DATES],
    *[Document(content="counted", meta={"number": value}) for value in NUMBERS],
    *[Document(content="", meta={"any": value, "$odd": value}) for value in ANYTHING],
]


def where(field, operator, value):
    return {"field": field, "operator": operator, "value": value}


def comparisons(fields, values, orderings=()):
    field = st.sampled_from(fields)
    value = st.sampled_from(values)
    single = st.builds(where, field, st.sampled_from(["==", "!=", *orderings]), value)
    return single | st.builds(where, field, st.sampled_from(["in", "not in"]), st.lists(value, max_size=3))


ORDERINGS = [">", ">=", "<", "<="]
MOMENTS = [*DATES, None, datetime(2020, 6, 15), datetime(2020, 6, 15, tzinfo=UTC)]
COMPARISONS = st.one_of(
    comparisons([*EQUALITY_FIELDS, "id", "content"], ANYTHING),
    comparisons(["meta.number", "score"], [*NUMBERS, None], ORDERINGS),
    comparisons(["meta.date", "meta.event.on"], MOMENTS, ORDERINGS),
)


def joined(parts):
    operators = st.sampled_from(["AND", "OR", "NOT"])
    return st.fixed_dictionaries({"operator": operators, "conditions": st.lists(parts, max_size=3)})


def store_of(documents):
    store = CinceDocumentStore(encoders=[Words(), "keywords"])
    store.write_documents(documents)
    return store


@pytest.fixture(scope="module")
def store():
    return store_of(DOCUMENTS)


def check(store, filters):
    expected = [document for document in DOCUMENTS if document_matches_filter(filters, document)]
    assert store.filter_documents(filters) == expected
    return expected


@settings(max_examples=300)
@given(filters=st.recursive(COMPARISONS, joined, max_leaves=5))
def test_any_filter_has_haystack_s_meaning(store, filters):
    expected = check(store, filters)
    found = CinceRetriever(store, top_k=3).run("dated", filters)["documents"]
    assert len(found) == min(3, len(expected))
    assert set(ids(found)) <= set(ids(expected))


@pytest.mark.parametrize("operator", ["==", *ORDERINGS])
def test_dates_compare_as_moments_in_any_zone_and_spelling(store, operator):
    for moment in [*MOMENTS, "0001-01-01", "9999-12-31"]:
        check(store, where("meta.date", operator, moment))


def test_the_end_of_a_day_equals_the_start_of_the_next(store):
    assert check(store, where("meta.date", "==", "2020-06-14T24:00:00"))


def test_a_date_object_finds_the_date_that_was_stored():
    store = store_of([Document(id="a", meta={"on": date(2020, 1, 2)}), Document(id="b")])
    assert ids(store.filter_documents(where("meta.on", "==", date(2020, 1, 2)))) == ["a"]
    assert ids(store.filter_documents(where("meta.on", ">", date(2020, 1, 1)))) == ["a"]


def test_only_the_documents_near_a_date_are_read(monkeypatch):
    store = store_of([Document(id=str(day), meta={"on": f"2020-06-{day}"}) for day in range(10, 30)])
    read = []
    monkeypatch.setattr(
        translation, "to_document", lambda one: read.append(one.id) or Document(meta=one.metadata)
    )
    assert store.count_documents_by_filter(where("meta.on", ">", "2020-06-20")) == 9
    assert read == ["18", "19", "20", "21", "22"]


def test_a_filter_that_reads_documents_reads_every_page(store, monkeypatch):
    monkeypatch.setattr(records, "_RECORDS_PER_PAGE", 4)
    assert len(check(store, where("content", "==", "dated"))) == len(DATES)


@pytest.mark.parametrize(
    "filters",
    [
        where("meta.owner.team", "==", "ours"),
        where("meta.owner.team", "!=", "theirs"),
        where("content", "not in", ["secret"]),
        {"operator": "NOT", "conditions": [where("meta.owner.team", "!=", "ours")]},
        {"operator": "NOT", "conditions": [where("meta.on", ">", "2020-06-15")]},
    ],
)
def test_a_document_written_during_a_call_does_not_slip_through_its_filter(filters):
    store = store_of([Document(id="a", meta={"owner": {"team": "ours"}, "on": "2020-06-14"})])
    translated = translation.translate(store.index, filters)
    store.write_documents(
        [Document(content="secret", meta={"owner": {"team": "theirs"}, "on": "2020-06-16"})]
    )
    assert ids(store.index.select(translated)) == ["a"]


def test_a_value_that_has_no_order_is_an_error_unless_an_earlier_condition_decides():
    store = store_of([Document(id="a", meta={"page": 7, "kind": 1}), Document(id="b", meta={"page": "vii"})])
    late = where("meta.page", ">", 5)
    with pytest.raises(FilterError, match=r"meta\.page > 5 on the document 'b'"):
        store.filter_documents(late)
    both = {"operator": "AND", "conditions": [where("meta.kind", "==", 1), late]}
    either = {"operator": "OR", "conditions": [where("meta.kind", "!=", 1), late]}
    assert ids(store.filter_documents(both)) == ["a"]
    assert ids(store.filter_documents(either)) == ["a", "b"]


@pytest.mark.parametrize(
    "filters",
    [
        {"team": "orders"},
        [],
        where("meta.a", "~", 1),
        where(None, "==", 1),
        {**where("meta.a", "==", 1), "boost": 2},
        {"operator": "XOR", "conditions": []},
        {"operator": "AND", "conditions": where("meta.a", "==", 1)},
        {"operator": "AND", "conditions": ["a"]},
    ],
)
def test_a_malformed_filter_is_refused(store, filters):
    with pytest.raises(FilterError):
        store.filter_documents(filters)


@pytest.mark.parametrize("filters", [{}, None])
def test_empty_filters_delete_and_update_nothing(store, filters):
    with pytest.raises(FilterError, match="every document"):
        store.delete_by_filter(filters)
    with pytest.raises(FilterError, match="every document"):
        store.update_by_filter(filters, {"seen": True})
