import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from store.kit import Words

from cince_index import CinceModel, Index
from cince_index.encoders.parts import cut_into_parts
from cince_index.store.cache import snapshot

PLANTED = "Sourdough should be left in the refrigerator overnight to deepen its flavour."
QUESTION = "How do I make my bread taste better?"


@pytest.fixture(scope="module")
def records(articles):
    texts = list(articles.values())
    planted = " ".join([*texts[:11], PLANTED, *texts[11:]])
    return articles | {"planted": planted, "long": " ".join(reversed(texts))}


@pytest.fixture(scope="module")
def index(records):
    with Index.build(records.values(), list(records)) as index:
        yield index


@given(st.lists(st.sampled_from(["word", " ", ". ", "\n", "\n\n", "。", "x" * 400]), min_size=1, max_size=20))
def test_parts_are_short_and_lose_nothing(pieces):
    text = "start" + "".join(pieces) * 2000 + "end"
    parts = cut_into_parts(text)
    assert all(0 < len(part) <= 300 for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())


def test_a_long_record_is_found_by_one_sentence(index):
    best, second = index.search(QUESTION, 2)
    assert best.id == "planted"
    assert best.score > second.score + 0.02


def test_a_short_record_outranks_the_long_ones_that_contain_it(index):
    assert index.search("someone took my bike")[0].id == "theft"


@pytest.mark.parametrize("query", [QUESTION, "squealing brakes", "help with bikes"])
def test_a_long_record_s_explanation_adds_up_to_its_score(index, query):
    [hit] = [hit for hit in index.search(query, 100) if hit.id == "planted"]
    explanation = index.explain(query, "planted")
    assert explanation.score == pytest.approx(hit.score, abs=1e-5)


def test_a_fit_s_texts_keep_their_parts_when_they_are_indexed(index, records):
    with Index.create(CinceModel.fit(records.values())) as other:
        other.add(records.values(), list(records))
        assert other.search(QUESTION)[0].score == pytest.approx(index.search(QUESTION)[0].score, abs=1e-3)


@pytest.mark.parametrize("approximate_from", [1, 20_000])
def test_parts_are_found_through_the_cache_files_and_obey_filters(tmp_path, monkeypatch, approximate_from):
    monkeypatch.setattr(snapshot, "APPROXIMATE_FROM", approximate_from)
    encoder = Words(width=256)
    rng = np.random.default_rng(0)
    sentences = [" ".join(f"w{word}" for word in rng.integers(0, 9999, 14)) + " ." for _ in range(2200)]
    long_texts = [" ".join(sentences[start : start + 40]) for start in range(0, 1600, 40)]
    texts = long_texts + sentences[1600:]
    metadatas = [{"number": number} for number in range(len(texts))]
    Index.build(texts, metadatas=metadatas, path=tmp_path, encoders=[encoder, "keywords"]).close()

    encoder.documents.clear()
    by_meaning = {"query_encoders": ["Words"], "k": 1}
    with Index.open(tmp_path, [encoder, "keywords"]) as index:
        [hit] = index.search(sentences[17 * 40 + 9], **by_meaning)
        assert hit.id == "17"
        assert (
            index.search(sentences[17 * 40 + 9], filter={"number": {"$ne": 17}}, **by_meaning)[0].id != "17"
        )
        index.add([long_texts[17]], ["copy"])
        index.delete(["17"])
        [copy] = index.search(sentences[17 * 40 + 9], **by_meaning)
    assert copy.id == "copy"
    assert copy.score == pytest.approx(hit.score, abs=1e-4)
    assert not set(encoder.documents) & set(cut_into_parts(long_texts[17]))
