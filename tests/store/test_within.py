"""Reads and writes that stay within a tenant's filter."""

import pytest
from store.kit import plain_index

from cince_index import InputError

MINE = {"tenant": "a"}


@pytest.fixture
def index():
    index = plain_index()
    index.add(["Mine", "Theirs"], ["mine", "theirs"], [MINE, {"tenant": "b"}])
    return index


def test_only_records_within_are_read_replaced_and_updated(index):
    index.add(["New"], ["mine"], [MINE], within=MINE)
    assert index.update(["mine", "theirs"], metadata={"seen": 1}, within=MINE) == 1
    assert [record.text for record in index.get(["theirs", "mine"], MINE)] == ["New"]
    assert index.facets("tenant", {"seen": 1}) == {"a": 1}


@pytest.mark.parametrize(
    "write",
    [
        lambda index: index.add(["A", "B"], ["new", "theirs"], [MINE, MINE], within=MINE),
        lambda index: index.add(["A", "B"], ["new", "newer"], [MINE, {}], within=MINE),
        lambda index: index.update(["mine"], metadata={"tenant": "b"}, within=MINE),
        lambda index: index.update(["mine"], remove=["tenant"], within=MINE),
    ],
)
def test_a_write_that_would_cross_the_filter_changes_nothing(index, write):
    before = list(index)
    with pytest.raises(InputError, match="outside the filter"):
        write(index)
    assert list(index) == before
