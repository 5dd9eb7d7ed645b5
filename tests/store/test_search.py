import numpy as np
import pytest
from store.kit import Angles, Words, ids, notes, plain_index, segment_files

from cince_index import EncoderError, Index, InputError
from cince_index.arrays import unit
from cince_index.store.cache.vectors import RowVectors


def test_vectors_0_90_and_180_degrees_apart_score_1_a_half_and_0():
    index = plain_index(encoder=Angles())
    index.add(["180", "0", "90"])
    scores = [hit.score for hit in index.search("0")]
    assert scores == pytest.approx([1, 0.5, 0])
    assert {type(score) for score in scores} == {float}


def test_a_thousand_self_matches_are_finite():
    index = plain_index()
    names = index.add(notes(1000))
    best = [hits[0] for hits in index.search_many(notes(1000), 1)]
    assert ids(best) == names
    assert all(0.999 < hit.score <= 1 for hit in best)


@pytest.mark.parametrize("crowd", [0, 1100])
@pytest.mark.parametrize("on_disk", [False, True])
def test_after_a_delete_and_an_add_each_survivor_finds_itself(each_kind, crowd, on_disk, tmp_path):
    index = plain_index(tmp_path if on_disk else None)
    index.add(["a", "b", "c", *notes(crowd)], ["a", "b", "c", *notes(crowd)])
    assert index.search("a")[0].id == "a"
    index.delete(["a"])
    index.add(["d"], ["d"])
    index.save(tmp_path)
    survivors = ["b", "c", "d", *notes(crowd)[::50]]
    for one in (index, Index.open(tmp_path, [Words()])):
        assert [hits[0].id for hits in one.search_many(survivors)] == survivors
        assert "a" not in ids(one.search("a"))


def test_deleting_the_ten_best_hits_leaves_the_next_ten(each_kind):
    index = plain_index()
    index.add(notes(2100))
    best = ids(index.search("topic3", 20, exact=True))
    index.delete(ids(index.search("topic3")))
    assert ids(index.search("topic3")) == best[10:]


def test_a_large_index_turns_approximate_by_itself_and_keeps_its_recall(tmp_path):
    random, rows = np.random.default_rng(0), np.arange(20_000)
    centres = random.standard_normal((100, 32))
    vectors, queries = (
        unit(random.choice(centres, n) + random.standard_normal((n, 32))) for n in (20_000, 50)
    )
    index = plain_index(tmp_path)
    index.add([""] * len(rows), rows.astype(str), [{"n": n} for n in rows % 100], vectors=vectors)
    assert len(segment_files(tmp_path)) == 1

    def recall(allowed, filter, exact=False):
        expected = allowed[np.argsort(-queries @ vectors[allowed].T)[:, :10]].astype(str)
        found = [ids(index.search_by_vector(query, 10, filter, exact=exact)) for query in queries]
        return np.mean([len({*a} & {*b}) / 10 for a, b in zip(found, expected, strict=True)])

    assert recall(rows, None) >= 0.98
    assert recall(rows[rows % 100 >= 50], {"n": {"$gte": 50}}) >= 0.98
    assert recall(rows[rows % 100 == 7], {"n": 7}) == recall(rows, None, exact=True) == 1


def clustered_index(vectors, metadatas=None):
    index = plain_index(encoder=Words(vectors.shape[1]))
    index.add([""] * len(vectors), map(str, range(len(vectors))), metadatas, vectors=vectors)
    return index


def recall_of(index, queries, filter=None):
    def tenth_score(query):
        return index.search_by_vector(query, 10, filter, exact=True)[-1].score

    scores = [[hit.score for hit in index.search_by_vector(query, 10, filter)] for query in queries]
    return np.mean(np.array(scores) >= np.array([[tenth_score(query)] for query in queries]))


def test_a_large_search_compares_few_vectors_and_finds_a_filter_s_far_away_ones(monkeypatch):
    rng = np.random.default_rng(0)
    topics = rng.integers(100, size=44_000)
    vectors = rng.standard_normal((100, 32))[topics] + 0.5 * rng.standard_normal((len(topics), 32))
    index = clustered_index(vectors, [{"topic": topic} for topic in topics.tolist()])
    queries = vectors[topics < 50][:40]
    assert recall_of(index, queries, {"topic": {"$gte": 50}}) >= 0.98

    compared = []
    dot = RowVectors.dot
    monkeypatch.setattr(
        RowVectors, "dot", lambda self, query: compared.append(len(self.rows)) or dot(self, query)
    )
    assert index.search_by_vector(vectors[5])[0].id == "5"
    assert sum(compared) < 500


@pytest.mark.parametrize(
    "make",
    [
        lambda noise: noise,
        lambda noise: 1 + 0.1 * noise,
        lambda noise: noise[np.arange(len(noise)) % 20] + 0.1 * noise,
        lambda noise: noise[:, :3],
        lambda noise: noise[np.arange(len(noise)) % 5],
        lambda noise: noise * (np.arange(len(noise)) % 2)[:, None],
    ],
    ids=["no clusters", "one narrow cone", "templates", "three columns", "copies", "zeros"],
)
def test_recall_holds_for_vectors_of_any_shape(make):
    vectors = make(np.random.default_rng(0).standard_normal((21_000, 33)))
    assert recall_of(clustered_index(vectors[:20_900]), vectors[20_901::2]) >= 0.98


def test_pages_stay_the_same_while_segments_are_merged(approximate):
    index = Index.build(notes(700), encoders=[Words(), "keywords"], dim=64)
    with index._store.merger.alone():
        for start in range(700, 1000, 50):
            index.add(notes(50, start))
        pages = [ids(index.search("topic3 note5", 20, offset=offset)) for offset in (0, 20)]
    index._store.merger.merge(index._store._read_layout)
    index._store.merger.wait()
    pages += [ids(index.search("topic3 note5", 20, offset=offset)) for offset in (40, 60, 80)]
    assert [id for page in pages for id in page] == ids(index.search("topic3 note5", 100))
    assert len({id for page in pages for id in page}) == 100


def test_three_records_give_three_hits_for_any_k(each_kind):
    index = Index.build(notes(3), encoders=[Words(), "keywords"])
    for options in ({}, {"vector_only": True}, {"exact": True}):
        assert sorted(ids(index.search("note0", 10, **options))) == ["0", "1", "2"]
    for k in (0, -1, 2.5):
        with pytest.raises(InputError, match="k must be"):
            index.search("note0", k)


def test_an_empty_index_searches_saves_reopens_and_adds(tmp_path):
    index = Index.build([], encoders="fast")
    assert index.search("anything") == index.search_by_vector(np.ones(index.model.dim)) == []
    assert index.duplicates() == index.paraphrases("anything") == list(index) == []
    assert index.to_faiss()[1] == []
    index.refit()
    index.save(tmp_path)
    with Index.open(tmp_path) as index:
        index.add(["The oven is too hot.", "My bicycle has a flat tyre."], ["oven", "tyre"])
        assert index.search("bike puncture")[0].id == "tyre"
        index.delete(["oven", "tyre"])
        assert index.search("puncture") == []


DEGENERATE = ["", " \n\t", "the of and it", "🙂🎉", "\ud800", "\0"]
QUERIES = ["can I get my money back?", "noisy brakes", "what is the weather in Paris", "how to bake bread"]


@pytest.mark.parametrize("vector_only", [False, True])
def test_degenerate_texts_are_kept_score_finitely_and_never_come_first(fast_model, articles, vector_only):
    index = Index.create(fast_model)
    index.add(articles.values())
    odd = index.add(DEGENERATE)
    assert [record.text for record in index.get(odd)] == DEGENERATE
    for hits in index.search_many(DEGENERATE + QUERIES, 100, vector_only=vector_only):
        assert len(hits) == len(index)
        assert all(0 <= hit.score <= 1 for hit in hits)
    assert [
        hits[0].text for hits in index.search_many(QUERIES, vector_only=vector_only) if hits[0].id in odd
    ] == []


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (np.full((2, 32), np.nan), "Words returned NaN or infinity in 2 of 2"),
        (np.ones((2, 31)), "Words returned 2 rows of width 31; expected 2 rows of 32"),
        (np.ones((3, 32)), "Words returned 3 rows of width 32; expected 2 rows of 32"),
    ],
)
def test_a_bad_encoder_is_named_with_both_sizes(output, cause):
    encoder = Words()
    index = plain_index(encoder=encoder)
    encoder.encode_documents = encoder.encode_queries = lambda texts: output
    for call in (index.add, index.search_many):
        with pytest.raises(EncoderError, match=cause):
            call(notes(2))
    assert len(index) == 0


def test_the_last_sentence_of_3000_words_is_found(fast_model, articles):
    filler = " ".join(articles.values()).split()
    long = " ".join((filler * 10)[:3000])
    index = Index.create(fast_model)
    index.add([*articles.values(), long])
    index.add([f"{long} The lighthouse keeper breeds alpacas."], ["long"])
    assert index.search("lighthouse alpacas")[0].id == "long"


def test_queries_and_documents_keep_their_roles_after_a_refit_and_a_reload(tmp_path):
    Index.build(notes(3), path=tmp_path, encoders=[Words()]).close()
    spy = Words()
    with Index.open(tmp_path, [spy]) as index:
        index.refit()
        spy.documents, spy.query_calls = [], []
        index.add(["a document"])
        index.search("a query")
    assert (spy.documents, spy.query_calls) == (["a document"], [["a query"]])


def test_a_batch_of_queries_gives_the_loop_s_results_from_one_encoder_call():
    encoder, queries = Words(), notes(100, 150)
    index = Index.build(notes(200), encoders=[encoder, "keywords"])
    encoder.query_calls.clear()
    together = index.search_many(queries)
    assert encoder.query_calls == [queries]
    assert together == [index.search(query) for query in queries]


def test_ten_identical_texts_are_one_group_of_ten_ids(fast_model, articles):
    index = Index.create(fast_model)
    index.add(articles.values())
    copies = index.add(["The quarterly report is late."] * 10)
    assert index.duplicates() == [copies]


def test_an_export_is_of_one_moment_and_its_loop_can_use_the_index(tmp_path):
    for index in (plain_index(), plain_index(tmp_path)):
        names, seen = index.add(notes(2100)), []
        for records, vectors in index.export():
            index.delete(names)
            assert vectors == pytest.approx(
                index.model.encode_documents(one.text for one in records), abs=1e-6
            )
            seen += ids(records)
        assert seen == names
