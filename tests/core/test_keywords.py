import tracemalloc
import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cince_index import CinceModel, Index
from cince_index.keywords import terms as terms_module
from cince_index.keywords.terms import distinct, spellings, term_hashes, terms
from cince_index.keywords.words import normalised


def shared_words(query, text):
    return {word for hash, word in spellings(query).items() if hash in term_hashes(terms(text))}


@pytest.mark.parametrize(
    ("query", "text", "words"),
    [
        ("the running dogs", "A dog runs.", {"running", "dogs"}),
        ("CAFE strasse", "Café in der Straße", {"cafe", "strasse"}),
        ("err4012", "It shows ERR-4012.", {"err4012", "err", "4012"}),
        ("ERR-4012", "ERR-4013 after 4012 hours", {"err", "4012"}),
        ("won't start", "We won at the start", {"start"}),
        ("vitamin D, T cells", "I'd take vitamin C; a T cell's role", {"vitamin", "t", "cells"}),
        ("1.25", "12.5 or 125", set()),
        ("max_retries", "set max_retries", {"max_retries", "max", "retries"}),
        ("acme pumps", "Acme™ pump", {"acme", "pumps"}),
        ("warning", "⚠️Warning", {"warning"}),
        ("cooperation", "co\N{SOFT HYPHEN}operation", {"cooperation"}),
        ("one", "one\N{ZERO WIDTH SPACE}two", {"one"}),
        ("err4012", "ERR\N{NON-BREAKING HYPHEN}4012", {"err4012", "err", "4012"}),
        ("who are you", "Who are you?", {"who are you"}),
        ("ＡＢＣ１２３", "abc123", {"abc123", "abc", "123"}),
        ("16 GB", "16GB", {"16", "gb"}),
        ("1,234,567.89", "1234567.89", {"1234567.89", "1234567", "89"}),
        ("12", "see 1,2 and 3,4567", set()),
        ("max_retries", "maxRetries", {"max_retries", "max", "retries"}),
        ("javascript", "JavaScript", {"javascript"}),
        ("html parser URLs", "HTMLParser URL", {"html", "parser", "urls"}),
        ("notepad, C", "Notepad++ or C++", {"notepad"}),
        ("IT", "WHAT IS IT FOR, SIR?", set()),
        ("мой", "мои", set()),
        ("北京", "我住在北京市", {"北", "京", "北京"}),
        ("タワー", "東京タワーへ行く", {"タ", "ワ", "ー", "タワ", "ワー"}),
        ("iphone", "新しいiPhoneを買った", {"iphone"}),
        ("Москва", "город москва", {"москва"}),
        ("हिन्दी", "मैं हिन्दी बोलता हूँ", {"हिन्दी"}),
    ],
)
def test_words_meet_across_spellings_and_scripts(query, text, words):
    assert shared_words(query, text) == words


@given(st.text(st.characters(), max_size=40))
def test_any_text_has_distinct_terms_that_can_be_spelled(text):
    hashes = term_hashes(distinct(terms(text))).tolist()
    assert sorted(hashes) == sorted(spellings(text))


def test_keywords_alone_are_a_model(articles):
    index = Index.build(articles.values(), list(articles), encoders=["keywords"])
    for vector_only in (True, False):
        assert index.search("isopropyl", vector_only=vector_only)[0].id == "brakes-squeal"
    vectors = np.vstack([index.model.encode_documents(["", "the"]), index.model.encode_queries(["", "the"])])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)


def test_the_sketch_matches_a_term_that_the_fit_never_saw(articles):
    model = CinceModel.fit(articles.values(), ["keywords"])
    documents = model.encode_documents([*articles.values(), "Order the xylograph kit."])
    assert (documents @ model.encode_queries(["xylographs"])[0]).argmax() == len(articles)


def test_the_cache_of_tokens_is_bounded_in_bytes():
    rng = np.random.default_rng(0)
    terms_module._cached_hashes.cache_clear()
    tracemalloc.start()
    for length in [10, 11, 32, 5000]:
        for characters in rng.integers(0x4E00, 0x9FFF, (20_000 // length, length)).tolist():
            terms("".join(map(chr, characters)))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    cache = terms_module._cached_hashes.cache_info()
    assert kept / cache.currsize * cache.maxsize < 80_000_000


MARKS = "\u0301\u0316\u0327\u0345\u05b0\u0f73\u0f71\u093e\u0344\uff9e\u3099\N{SOFT HYPHEN}"


@given(st.lists(st.text(MARKS, min_size=30, max_size=80) | st.sampled_from("aeカ "), max_size=4).map("".join))
def test_long_runs_of_marks_are_normalised_as_python_would(text):
    assert normalised(text) == unicodedata.normalize("NFKC", text.replace("\N{SOFT HYPHEN}", ""))


@pytest.mark.parametrize("rules", [1, 2])
def test_python_never_has_to_sort_a_long_run_of_marks(rules, monkeypatch):
    """It would take time with the square of their number."""
    normalize = unicodedata.normalize

    def only_sorted(form, text):
        classes = [unicodedata.combining(mark) for one in text for mark in normalize("NFKD", one)]
        assert sum(left > right > 0 for left, right in pairwise(classes)) < 32
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", only_sorted)
    assert len(terms("a" + "\u0301\u0316\N{SOFT HYPHEN}\uff9e" * 500, rules))
