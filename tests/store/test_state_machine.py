"""An index agrees with a dictionary and NumPy, whatever is done to it."""

import tempfile
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from store.kit import Words, ids, notes, passes, plain_index
from store.strategies import filters, keys, metadatas, some_id

from cince_index import Index, Record
from cince_index.store.cache import snapshot

words = st.sampled_from(["red", "green", "blue", "oak", "elm", "ash", "cod", "eel"])
texts = st.lists(words, min_size=1, max_size=4).map(" ".join)


class Machine(RuleBasedStateMachine):
    def __init__(self, fitted, crowd):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.encoders = [Words(), "keywords"] if fitted else [Words()]
        path = self.folder.name
        self.index = (
            Index.build([], path=path, encoders=self.encoders, dim=64) if fitted else plain_index(path)
        )
        self.expected = {}
        self.upsert([(str(at), text, {"a": at % 3}) for at, text in enumerate(notes(crowd))])

    @rule(rows=st.lists(st.tuples(some_id, texts, metadatas), max_size=8))
    def upsert(self, rows):
        names, contents, tags = ([row[column] for row in rows] for column in range(3))
        assert self.index.add(contents, names, tags) == names
        self.expected |= {row[0]: Record(*row) for row in rows}

    @rule(text=texts)
    def add_without_an_id(self, text):
        (id,) = self.index.add([text])
        assert id not in self.expected
        self.expected[id] = Record(id, text, {})

    @rule(names=st.lists(some_id, max_size=6))
    def delete_by_id(self, names):
        assert self.index.delete(names) == sum(bool(self.expected.pop(id, None)) for id in names)

    @rule(filter=filters)
    def delete_by_filter(self, filter):
        assert self.index.delete(filter=filter) == len([self.expected.pop(id) for id in self.passing(filter)])

    @rule(names=st.none() | st.lists(some_id, max_size=6), filter=filters, new=metadatas, removed=keys)
    def update(self, names, filter, new, removed):
        new.pop(removed, None)
        chosen = [record for id, record in self.passing(filter).items() if names is None or id in names]
        assert self.index.update(names, filter, metadata=new, remove=[removed]) == len(chosen)
        for record in chosen:
            kept = {key: value for key, value in record.metadata.items() if key != removed}
            self.expected[record.id] = replace(record, metadata=kept | new)

    @rule(key=keys, filter=filters)
    def count(self, key, filter):
        passing = self.passing(filter)
        assert self.index.count(filter) == len(passing)
        assert ids(self.index.page(limit=5, filter=filter)) == sorted(passing)[:5]
        expected = Counter()
        for record in passing.values():
            field = record.metadata.get(key, [])
            items = field if isinstance(field, list) else [field]
            expected.update({item for item in items if not isinstance(item, dict)})
        facets = self.index.facets(key, filter)
        assert {value: count for value, count in facets.items() if not str(value).startswith("{")} == expected
        assert list(facets.values()) == sorted(facets.values(), reverse=True)

    @rule(
        query=texts,
        filter=filters,
        rows=st.lists(st.tuples(some_id, texts, metadatas), max_size=12),
        names=st.lists(some_id, max_size=6),
    )
    def write_outside_a_filter(self, query, filter, rows, names):
        """Under a fixed model, nothing that a filtered call returns may change."""
        if self.index.count(filter) >= snapshot.APPROXIMATE_FROM:  # Then its candidates are approximate.
            filter = {"$and": [filter, {"$id": [str(at) for at in range(30)]}]}
        assert self.index.model
        inside = self.passing(filter)
        before = self.seen_through(filter, query)
        self.upsert(
            [row for row in rows if row[0] not in inside and not passes(row[2] | {"$id": row[0]}, filter)]
        )
        self.delete_by_id([id for id in names if id not in inside])
        scores, others = self.seen_through(filter, query)
        assert scores == pytest.approx(before[0], abs=1e-6)
        assert others == before[1]

    def seen_through(self, filter, query):
        hits = self.index.search(query, 50, filter)
        scores = {hit.id: hit.score for hit in hits}
        if hits:
            scores |= self.index.explain(query, min(scores), filter=filter).keywords
        return scores, (self.index.count(filter), self.index.facets("a", filter), self.index.topics(filter))

    @rule()
    def refit(self):
        self.index.refit()

    @rule()
    def reopen(self):
        self.index.close()
        self.index = Index.open(self.folder.name, self.encoders)

    @rule(query=texts, k=st.integers(1, 12), filter=filters)
    def search(self, query, k, filter):
        model, passing = self.index.model, self.passing(filter)
        cosines = (
            model.encode_documents([one.text for one in passing.values()]) @ model.encode_queries([query])[0]
        )
        hits = self.index.search(query, k, filter, vector_only=True)
        found = [np.cos(np.pi * (1 - hit.score)) for hit in hits]
        assert found == pytest.approx(sorted(cosines, reverse=True)[:k], abs=1e-5)
        assert found == pytest.approx([cosines[list(passing).index(hit.id)] for hit in hits], abs=1e-5)
        for some in (hits, self.index.search(query, k, filter)):
            assert len(set(ids(some))) == min(k, len(passing))
            assert all(Record(hit.id, hit.text, hit.metadata) == passing[hit.id] for hit in some)

    @invariant()
    def holds_the_same_records(self):
        assert len(self.index) == len(self.expected)
        assert list(self.index) == [self.expected[id] for id in sorted(self.expected)]
        self.search("red oak topic3", 2, None)
        assert self.index.count({"a": {"$ne": 1}}) == len(
            self.passing({"a": {"$ne": 1}})
        )  # It is remembered.

    def passing(self, filter):
        return {id: one for id, one in self.expected.items() if passes(one.metadata | {"$id": id}, filter)}

    def teardown(self):
        self.index.close()
        self.folder.cleanup()


@pytest.mark.parametrize(
    ("kind", "fitted", "crowd", "runs"),
    [("small_spans", True, 0, 12), ("approximate", True, 60, 6), ("approximate", False, 1024, 5)],
)
def test_an_index_agrees_with_a_dictionary_and_numpy(request, kind, fitted, crowd, runs):
    request.getfixturevalue(kind)
    chosen = settings(max_examples=runs, stateful_step_count=25, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: Machine(fitted, crowd), settings=chosen)
