"""What `add` does with an id that is taken, and the order in which `select` then lists the records."""

import pytest
from store.kit import Words, ids, plain_index

from cince_index import Index, InputError


def texts(index):
    return {record.id: record.text for record in index}


def test_skipping_keeps_the_first_record_of_each_id_and_encodes_no_other():
    encoder = Words()
    index = plain_index(encoder=encoder)
    index.add(["old"], ["a"])
    encoder.documents.clear()
    assert index.add(["new", "first", "second"], ["a", "b", "b"], on_duplicate="skip") == ["b"]
    assert texts(index) == {"a": "old", "b": "first"}
    assert encoder.documents == ["first"]


def test_given_vectors_stay_with_their_records_when_others_are_skipped():
    index = plain_index(encoder=Words(width=2))
    index.add(["old"], ["a"], vectors=[[1, 0]])
    assert index.add(["new", "other"], ["a", "b"], vectors=[[-1, 0], [0, 1]], on_duplicate="skip") == ["b"]
    assert index.add(["newer"], ["a"], vectors=[[-1, 0]], on_duplicate="skip") == []
    vectors = index.get_vectors(["a", "b"])
    assert [vectors[id].tolist() for id in "ab"] == [[1, 0], [0, 1]]


@pytest.mark.parametrize("new_ids", [["b", "a"], ["b", "b"]])
def test_failing_names_the_id_and_writes_nothing(new_ids):
    index = plain_index()
    index.add(["old"], ["a"])
    with pytest.raises(InputError, match=f"'{new_ids[1]}' is taken"):
        index.add(["one", "two"], new_ids, on_duplicate="fail")
    assert texts(index) == {"a": "old"}


@pytest.fixture
def overtaken(tmp_path):
    """An index in which another writer takes the id "a" while the text "slow" is encoded."""

    class Overtaken(Words):
        def encode_documents(self, texts):
            if "slow" in texts:
                with Index.open(tmp_path, [self]) as rival:
                    rival.add(["quick"], ["a"])
            return super().encode_documents(texts)

    with plain_index(tmp_path, Overtaken()) as index:
        yield index


def test_an_id_that_is_taken_during_the_encoding_is_skipped(overtaken):
    assert overtaken.add(["slow", "other"], ["a", "b"], on_duplicate="skip") == ["b"]
    assert texts(overtaken) == {"a": "quick", "b": "other"}
    assert overtaken.search("other", 1)[0].score == pytest.approx(1, abs=0.01)


def test_an_id_that_is_taken_during_the_encoding_fails(overtaken):
    with pytest.raises(InputError, match="is taken"):
        overtaken.add(["slow", "other"], ["a", "b"], on_duplicate="fail")
    assert texts(overtaken) == {"a": "quick"}


def test_an_unknown_policy_is_refused():
    with pytest.raises(InputError, match="on_duplicate must be"):
        plain_index().add(["one"], on_duplicate="ignore")


def test_select_lists_records_in_the_order_of_their_last_writes():
    index = plain_index()
    assert index.select() == []
    index.add(["1", "2", "3", "4"], ["d", "c", "b", "a"], [{"x": 1}, {"x": 1}, {}, {"x": 1}])
    index.add(["5"], ["d"], [{"x": 1}])
    assert ids(index.select()) == ["c", "b", "a", "d"]
    assert ids(index.select({"x": 1})) == ["c", "a", "d"]
