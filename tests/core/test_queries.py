"""Queries as people type them: other spellings, typos, operators, and words that nothing can read."""

import pytest

from cince_index import CinceModel, Index, InputError
from cince_index.keywords.words import _STOP_WORDS
from langchain_cince import CinceVectorStore

RECORDS = {
    "16": "The laptop has 16GB of memory.",
    "8": "The laptop has 8 GB of memory.",
    "32": "The laptop has 32 GB of memory.",
    "25k": "The prize is 25000 euros.",
    "10k": "The prize is 10,000 euros.",
    "camel": "Call getUserById to fetch it.",
    "user": "Each user has an id.",
    "c": "An introduction to programming in C.",
    "cpp": "An introduction to programming in C++.",
    "csharp": "An introduction to programming in C#.",
    "it": "Ask the IT desk.",
    "pronoun": "Ask the front desk about it.",
    "serialize": "Use this method to serialize an object.",
    "house": "The house has a red door.",
    "door": "The red house has a door, and its doors creak.",
    "arabic": "كَتَبَ الوَلَدُ الدَّرْسَ",
    "hebrew": "שָׁלוֹם עוֹלָם",
    "fir": "В лесу родилась ёлка",
    "issue": "See issue#12 at the café.",
    "beijing": "我住在北京市",
}


@pytest.fixture(scope="module")
def index(articles):
    records = articles | RECORDS
    metadatas = [{"mine": id != "serialize"} for id in records]
    with Index.build(records.values(), list(records), metadatas) as index:
        yield index


def found(index, query, **options):
    return [hit.id for hit in index.search(query, 100, **options)]


@pytest.mark.parametrize(
    ("query", "id", "marked"),
    [
        ("16 GB", "16", "16GB"),
        ("25,000", "25k", "25000"),
        ("10000", "10k", "10,000"),
        ("get user by id", "camel", "getUserById"),
        ("C++", "cpp", "C++"),
        ("c#", "csharp", "C#"),
        ("C", "c", "C"),
        ("IT", "it", "IT"),
        ("serailize", "serialize", "serialize"),
        ("الدرس", "arabic", "الدَّرْسَ"),
        ("שלום", "hebrew", "שָׁלוֹם"),
        ("елка", "fir", "ёлка"),
    ],
)
def test_a_word_finds_and_marks_its_other_spelling(index, query, id, marked):
    best = index.search(query)[0]
    assert best.id == id
    assert [best.text[start:stop] for start, stop in best.highlights] == [marked]


def test_a_typo_is_searched_for_and_explained_as_the_right_word(index):
    best = index.search("serailize an objcet")[0]
    assert (best.id, best.searched_for) == ("serialize", "serialize an object")
    assert set(index.explain("serailize", "serialize").keywords) == {"serialize"}
    assert not index.explain("serailize", "serialize", typos=False).keywords


def test_stop_words_rare_english_words_and_names_are_no_typos():
    near_misses = "three alter abort cold world horse docket absorption Alena " + " ".join(
        f"{word}x" for word in _STOP_WORDS
    )
    with Index.build([near_misses], encoders=["keywords"]) as index:
        for words in [*_STOP_WORDS, "house", "docker", "adsorption", "ask Alenna"]:
            assert index.search(f"{words} cold")[0].searched_for == f"{words} cold"
        assert index.search("Wrold of hrose")[0].searched_for == "World of horse"


def test_a_typo_is_corrected_only_to_words_that_pass_the_filter(index):
    mine = {"mine": True}
    assert index.search("serailize", filter=mine) == index.search("serailize", filter=mine, typos=False)


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ('"red door"', {"house"}),
        ("“RED, house”", {"door"}),
        ('"red doors"', set()),
        ('"has a door"', {"door"}),
        ('"about it"', {"pronoun"}),
        ('"red" -creaking', {"house"}),
        ('"red" -"red house"', {"house"}),
        ('"introduction to programming" -C++ -c#', {"c"}),
        ('"desk" -IT', {"pronoun"}),
        ('"16 gb"', {"16"}),
        ('"laptop has" -16GB -8', {"32"}),
        ('"елка"', {"fir"}),
        ('"issue 12 at the cafe"', {"issue"}),
        ('"北京"', {"beijing"}),
        ('"京北"', set()),
        ('"GetUserByID"', {"camel"}),
        ('"prize is 25,000"', {"25k"}),
    ],
)
@pytest.mark.parametrize("vector_only", [False, True])
def test_operators_decide_what_is_found(index, query, ids, vector_only):
    assert set(found(index, query, operators=True, vector_only=vector_only)) & set(RECORDS) == ids


def test_a_word_that_is_ruled_out_plays_no_part_in_the_ranking(index):
    ids = found(index, "laptop memory -euros", operators=True)
    assert len(ids) == len(index) - 2
    assert ids[:3] == found(index, "laptop memory")[:3]


def test_pasted_text_triggers_no_operator(index):
    assert len(found(index, 'why does "rm -rf" say "no such door"?')) == len(index)
    assert len(found(index, 'a well-known "" 5" door --force', operators=True)) == len(index)


def test_operators_work_without_keywords():
    with Index.create(CinceModel.passthrough("all-MiniLM-L6-v2")) as index:
        index.add(RECORDS.values(), list(RECORDS))
        assert found(index, '"red" -creak', operators=True) == ["house"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("-word " * 33, "33 operators"),
        (f'"{"word " * 101}"', "505 characters"),
        ("-word", "only rules words out"),
    ],
)
def test_operators_that_can_t_be_obeyed_are_refused(index, query, cause):
    with pytest.raises(InputError, match=cause):
        index.search(query, operators=True)


def test_a_record_that_an_operator_rules_out_has_no_score_to_explain(index):
    with pytest.raises(InputError, match="no hit"):
        index.explain("door -red", "house", operators=True)


@pytest.mark.parametrize("vector_only", [False, True])
def test_a_query_that_no_encoder_reads_finds_only_records_with_its_words(index, vector_only):
    assert found(index, "สวัสดี", vector_only=vector_only) == []
    assert found(index, "北京", vector_only=vector_only) == ["beijing"]


def test_words_that_stand_together_outrank_the_same_words_apart():
    filler = "alpha beta gamma delta epsilon zeta eta theta iota kappa " * 4
    texts = [f"{filler} heat {filler} pump", f"{filler} {filler} heat pump"]
    with Index.build(texts, ["apart", "together"], encoders=["keywords"]) as index:
        together, apart = index.search("heat pump")
        explanation = index.explain("heat pump", "together")
    assert together.id == "together"
    assert together.score > apart.score + 0.03
    assert explanation.score == pytest.approx(together.score)
    assert explanation.keywords["heat"] == pytest.approx(explanation.keywords["pump"], rel=0.1)


def test_langchain_passes_the_options_on():
    store = CinceVectorStore.from_texts([RECORDS["house"], RECORDS["door"]])
    [document] = store.similarity_search('"red door"', operators=True, typos=False)
    assert document.page_content == RECORDS["house"]
    with pytest.raises(InputError, match="operators"):
        store.similarity_search_by_vector([1.0] * 1024, operators=True)


def test_gibberish_scores_below_the_threshold_but_a_record_s_own_code_does_not(articles):
    with Index.build([*articles.values(), "Parts: 7XQ-22, NU7090, qn3dvr, 640x480 VESA DMT."]) as index:
        for gibberish in ["6hffd29tz 6l06yqdpv", "fyqc0te mkm8wwzn 3cvzfiqz"]:
            [hit] = index.search(gibberish, 1)
            assert hit.score < 0.58
            assert index.explain(gibberish, hit.id).score == pytest.approx(hit.score)
        assert index.search("qn3dvr", threshold=0.58)
