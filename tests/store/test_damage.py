"""A flipped bit in SQLite's file gives an error, or changes nothing that is returned."""

import os
import random
import secrets
import shutil
import sqlite3
from contextlib import closing

import pytest
from store.kit import Words, notes

from cince_index import CinceError, Index, Record, StorageError

FLIPS = int(os.environ.get("CINCE_FLIPS", "150"))
SIZE = 120


def encoders():
    return [Words(4), "keywords"]


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    """A closed index with a small model, and what it holds."""
    folder = tmp_path_factory.mktemp("intact")
    metadatas = [{"tenant": f"t{at % 4}", "tags": [at % 3]} for at in range(SIZE)]
    with pytest.MonkeyPatch.context() as patch:  # Random stamps would move the flips from run to run.
        patch.setattr(secrets, "randbits", random.Random(0).getrandbits)
        index = Index.build(notes(SIZE), notes(SIZE), metadatas, folder, encoders(), dim=16)
        index.delete(notes(5))
    with index:
        records = {record.id: record for record in index}
        return folder, records, index.get_vectors(list(records))


def reads(index, records, vectors):
    """Yield calls that each check what they read."""

    def check(found, tenant=None):
        for one in found:
            assert Record(one.id, one.text, one.metadata) == records[one.id]
            assert tenant in (None, one.metadata["tenant"])

    def by_id():
        for id in records:
            assert index.get([id]) in ([records[id]], [])

    def by_vector():
        assert all((vector == vectors[id]).all() for id, vector in index.get_vectors(list(records)).items())

    yield from (by_id, by_vector, lambda: check(index), lambda: check(index.search("topic3 note9", SIZE)))
    yield lambda: [check(batch) for batch, _ in index.export()]
    for tenant in ("t0", "t1", "t2", "t3"):
        yield lambda tenant=tenant: check(index.search("topic3", SIZE, {"tenant": tenant}), tenant)
        yield lambda tenant=tenant: check(index.page(filter={"tenant": tenant}), tenant)
        yield lambda tenant=tenant: check_facets(index.facets("tenant", {"tenant": tenant}), tenant)


def check_facets(facets, tenant):
    assert facets.keys() <= {tenant}


def count_errors(folder, records, vectors):
    try:
        index = Index.open(folder, encoders())
    except StorageError:
        return 1
    errors = 0
    with index:
        for read in reads(index, records, vectors):
            try:
                read()
            except StorageError:
                errors += 1
    return errors


def test_no_flipped_bit_changes_a_record_or_lets_one_through_a_filter(intact, tmp_path):
    folder, records, vectors = intact
    data = (folder / "index.sqlite").read_bytes()
    with closing(sqlite3.connect(folder / "index.sqlite")) as connection:
        [model] = connection.execute("SELECT value FROM settings WHERE name = 'model'").fetchone()
    # The model and empty space would take most flips, and say little.
    places = [at for at in range(len(data)) if any(data[at : at + 4]) and data[at : at + 16] not in model]
    rng = random.Random(0)
    noticed = 0
    for flip in range(FLIPS):
        damaged = bytearray(data)
        damaged[rng.choice(places) if flip % 10 else rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        (tmp_path / "copy").mkdir()
        (tmp_path / "copy" / "index.sqlite").write_bytes(damaged)
        noticed += bool(count_errors(tmp_path / "copy", records, vectors))
        shutil.rmtree(tmp_path / "copy")
    print(f"{noticed} of {FLIPS} flips gave an error.")
    assert count_errors(folder, records, vectors) == 0
    assert noticed > FLIPS / 3


@pytest.mark.parametrize(
    "call",
    [
        lambda index, mine: index.search("note", SIZE, mine),
        lambda index, mine: index.page(filter=mine),
        lambda index, mine: index.facets("tenant", mine),
        lambda index, mine: index.explain("note", "note9 topic2", filter=mine),
        lambda index, mine: index.topics(mine),
        lambda index, mine: index.paraphrases("note9 topic2", filter=mine),
        lambda index, mine: index.update(filter=mine, metadata={"seen": True}),
        lambda index, mine: index.delete(filter=mine),
    ],
)
def test_no_call_takes_the_word_of_a_damaged_table_for_filters(intact, call, tmp_path):
    folder, records, _ = intact
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "index.sqlite")) as connection, connection:
        connection.execute("INSERT INTO fields VALUES (?, 1, ?, 9)", (b"tenant", b"t0"))
    with Index.open(tmp_path, encoders()) as index:
        with pytest.raises(CinceError, match="damaged"):
            call(index, {"tenant": "t0"})
        assert {record.id: record for record in index} == records


def test_a_search_notices_a_record_that_has_vanished(tmp_path):
    Index.build(notes(9), path=tmp_path, encoders=encoders(), dim=16).close()
    with closing(sqlite3.connect(tmp_path / "index.sqlite")) as connection, connection:
        connection.execute("DELETE FROM records WHERE row = 8")
    with Index.open(tmp_path, encoders()) as index, pytest.raises(StorageError, match="a record is missing"):
        index.search("note1", 1)
