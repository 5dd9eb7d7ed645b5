import datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from store.kit import Angles, ids, notes, passes, plain_index
from store.strategies import filters, metadatas

from cince_index import InputError
from cince_index.store.filters import selection
from cince_index.store.filters.fields import Fields


def passing(tags, filter):
    with plain_index() as index:
        index.add(notes(len(tags)), map(str, range(len(tags))), tags)
        found = sorted(map(int, ids(index.search("note", 100, filter))))
        assert sorted(map(int, ids(index.page(filter=filter)))) == found
        assert index.count(filter) == len(found)
        return found


@settings(max_examples=120)
@given(st.lists(metadatas, min_size=8, max_size=8), st.lists(filters, min_size=2, max_size=2))
def test_a_filter_equals_a_plain_python_check(tags, some_filters):
    for filter in some_filters:
        assert passing(tags, filter) == [
            at for at, one in enumerate(tags) if passes(one | {"$id": str(at)}, filter)
        ]


@pytest.mark.parametrize(
    ("filter", "expected"),
    [
        ({"x": 1}, [0]),
        ({"x": [1, "1"]}, [0, 2]),
        ({"x": {"$ne": 1}}, [1, 2, 3, 4]),
        ({"x": {"$neq": None}}, [0, 1, 2, 3]),
        ({"x": {"$gt": 1}}, [1]),
        ({"x": {"$gte": 1, "$lt": 2.5}}, [0]),
        ({"x": {"$lte": "1"}}, [2]),
        ({"x": {"$in": []}}, []),
        ({"x": {"$nin": [1, 2.5]}}, [2, 3, 4]),
        ({"x": {"$contains": "1"}}, [2, 3]),
        ({"x": {"$contains": ""}}, [2]),
        ({"$not": {"x": 1}}, [1, 2, 3, 4, 5]),
        ({"x": {"$exists": True}}, [0, 1, 2, 3, 4]),
        ({"x": {"$exists": False}}, [5]),
        ({"$id": "2"}, [2]),
        ({"$id": ["0", "5", "9"], "x": {"$exists": True}}, [0]),
        ({"$id": {"$nin": ["0", "1"], "$lt": "4"}}, [2, 3]),
        ({"id": "2"}, []),
        ({"x') OR 1=1 --": 1}, []),
    ],
)
def test_each_operator_over_mixed_types_and_a_missing_field(filter, expected):
    assert passing([{"x": 1}, {"x": 2.5}, {"x": "1"}, {"x": ["1", 1]}, {"x": None}, {}], filter) == expected


@pytest.mark.parametrize("count", [100, 2100])
def test_a_filter_comes_before_the_top_k(each_kind, count):
    index = plain_index(encoder=Angles())
    angles = [at % 90 for at in range(count - 5)] + [170, 171, 172, 173, 174]
    index.add(map(str, angles), metadatas=[{"far": angle > 90} for angle in angles])
    assert [hit.text for hit in index.search("0", 4, {"far": True})] == ["170", "171", "172", "173"]


def test_sibling_keys_are_anded_so_no_other_tenant_leaks():
    tags = [{"tenant": tenant, "kind": kind} for tenant in "ab" for kind in "xyz"]
    either = [{"kind": "x"}, {"kind": "y"}]
    assert (
        passing(tags, {"tenant": "b", "$or": either})
        == passing(tags, {"$or": either, "tenant": "b"})
        == [3, 4]
    )


def test_dates_paths_and_numpy_values_work_as_operands():
    tags = [{"day": datetime.date(2024, 1, n), "file": Path(f"{n}.md"), "n": np.int64(n)} for n in (1, 2, 10)]
    assert passing(tags, {"day": {"$gte": datetime.date(2024, 1, 2)}}) == [1, 2]
    assert passing(tags, {"file": Path("2.md")}) == [1]
    assert passing(tags, {"n": {"$in": np.array([1.0, 10.0])}}) == [0, 2]


def test_moments_in_different_time_zones_compare_as_moments():
    tokyo, lima = (
        datetime.datetime.fromisoformat(f"2024-01-01T{at}") for at in ("18:00+09:00", "07:00-05:00")
    )
    assert passing([{"at": tokyo}, {"at": lima}], {"at": {"$gt": tokyo}}) == [1]


@pytest.mark.parametrize(
    ("filter", "cause"),
    [
        ({"x": {"$like": "a"}}, r"unknown operator '\$like'"),
        ({"$nor": [{"x": 1}]}, r"unknown operator '\$nor'"),
        ({"$or": [{"x": 1}, {"y": {"z": 1}}]}, "unknown operator 'z'"),
        ({"$or": []}, "one or more"),
        ({"$and": [{}]}, "dict of conditions"),
        ({"x": {"$exists": "no"}}, "true or false"),
        ({"$id": [1]}, "an id is a string"),
        ({"x": {}}, "is empty"),
        ({"x": {"$in": "abc"}}, "take a list"),
        ({"x": {"$gt": None}}, "takes a number"),
        ({"x": float("nan")}, "nan"),
        ("x = 1", "dict of conditions"),
        (lambda metadata: True, "dict of conditions"),
    ],
)
def test_a_bad_filter_is_refused_even_by_an_empty_index(filter, cause):
    with pytest.raises(InputError, match=cause):
        plain_index().search("note", filter=filter)


def test_delete_by_filter_takes_just_those_and_an_empty_filter_is_refused():
    index = plain_index()
    index.add(notes(6), list("abcdef"), [{"source": at % 3} for at in range(6)])
    for arguments in ({}, {"filter": {}}, {"ids": ["a"], "filter": {}}):
        with pytest.raises(InputError, match="Say what to delete"):
            index.delete(**arguments)
    assert index.delete([]) == 0
    assert index.delete(filter={"source": 1}) == 2
    assert index.delete(["a", "c"], {"source": 0}) == 1
    assert ids(index) == ["c", "d", "f"]


@pytest.fixture
def lookups(monkeypatch):
    """The SQL conditions that are looked up in the table for filters."""
    conditions = []
    where = Fields.where

    def recorded(fields, key, condition, *parameters):
        conditions.append(condition)
        return where(fields, key, condition, *parameters)

    monkeypatch.setattr(Fields, "where", recorded)
    return conditions


def test_a_repeated_filter_is_not_worked_out_again_even_after_writes(lookups):
    index = plain_index()
    index.add(notes(50), notes(50), [{"n": n} for n in range(50)])
    assert index.count({"n": {"$gte": 40}}) == 10
    lookups.clear()
    index.add(["in", "out"], ["in", "out"], [{"n": 99}, {"n": 0}])
    index.delete(notes(2, 40))
    index.update(notes(1, 49), metadata={"n": 1})
    assert ids(index.page(filter={"n": {"$gte": 40}})) == ["in", *notes(7, 42)]
    assert len(index.search("note", 20, {"n": {"$gte": 40}})) == 8
    assert lookups == []


def test_a_hundred_conditions_on_a_key_go_through_all_its_rows_once(lookups):
    index = plain_index()
    index.add(notes(150), metadatas=[{"n": n} for n in range(150)])
    assert index.count({"$and": [{"n": {"$ne": n}} for n in range(100)]}) == 50
    assert lookups.count("kind < ?") == 1


def test_only_the_latest_filters_are_remembered(lookups, monkeypatch):
    monkeypatch.setattr(selection, "_MOST_BYTES", 1_000_000)
    index = plain_index()
    index.add(notes(5))
    for n in [0, 1, 2, 0, 3]:
        index.count({"n": {"$gt": n}})
    lookups.clear()
    assert (index.count({"n": {"$gt": 0}}), len(lookups)) == (0, 0)
    assert (index.count({"n": {"$gt": 1}}), len(lookups)) == (0, 1)


@pytest.mark.parametrize("filter", [{"n": {"$gte": 10}}, {"n": 7}], ids=["broad", "narrow"])
def test_a_page_costs_sqlite_about_the_same_in_a_tenfold_index(filter):
    def steps_for_a_page(size):
        index = plain_index()
        index.add([""] * size, metadatas=[{"n": at % (size // 10)} for at in range(size)])
        first = index.page(limit=5, filter=filter)
        steps = []
        with index._store.database.transaction() as connection:
            connection.set_progress_handler(lambda: steps.append(1), 1)
        assert len(index.page(after=first[-1].id, limit=5, filter=filter)) == 5
        return len(steps)

    assert steps_for_a_page(5000) < 1.5 * steps_for_a_page(500)
