"""What Index.search adds to the portable vector, and how it explains itself."""

import math

import pytest

from cince_index import Index, InputError


@pytest.fixture
def index(default_model, articles):
    with Index.create(default_model) as index:
        index.add(articles.values(), list(articles), [{"tenant": "a"}] * len(articles))
        yield index


def test_codes_added_after_the_fit_are_matched_exactly(index):
    codes = [f"ZX-{number}" for number in range(4100, 4130)]
    index.add([f"Replace the seal with part {code}." for code in codes], codes)
    assert [hits[0].id for hits in index.search_many(codes, k=1)] == codes


def test_one_mention_at_the_end_of_a_long_text_is_found(index):
    filler = " ".join(f"The committee met on day {day} and approved the minutes." for day in range(150))
    index.add([f"{filler} Then Quillfeather resigned."], ["minutes"])
    assert index.search("Quillfeather")[0].id == "minutes"


def test_a_question_of_only_stop_words_finds_itself(index):
    questions = ["Who are you?", "What can you do?", "What is your name?", "Can you help me?"]
    index.add(questions, questions)
    for vector_only in (True, False):
        assert [hits[0].id for hits in index.search_many(questions, vector_only=vector_only)] == questions


def test_other_scripts_are_found_under_the_default_preset(index):
    texts = [
        "电池在冬天的续航里程会减少",
        "刹车发出刺耳的声音",
        "配達には五日かかります",
        "Тормоза скрипят",
        "ยางรถแบน",
    ]
    index.add(texts, texts)
    for vector_only in (True, False):
        found = index.search_many(["续航", "刹车声音", "配達", "тормоза", "ยางแบน"], vector_only=vector_only)
        assert [hits[0].id for hits in found] == texts


def test_texts_that_the_encoders_can_t_read_are_not_taken_for_each_other():
    texts = [
        "ยางรถแบน",
        "แบตเตอรี่หมดเร็ว",
        "刹车发出刺耳的声音",
        "刹车发出很刺耳的声音",
        "电池在冬天的续航里程会减少",
    ]
    index = Index.build(texts)
    assert index.duplicates(verify=False) == [["2", "3"]]
    [best] = index.search("续航里程")
    assert (best.id, best.score > 0.58) == ("4", True)


def test_hits_are_in_score_order_and_a_score_does_not_depend_on_k(index):
    hits = index.search("the battery is empty", k=50)
    scores = [hit.score for hit in hits]
    assert scores == sorted(scores, reverse=True)
    assert all(type(score) is float and 0.4 < score < 1 for score in scores)
    assert index.search("the battery is empty", k=1) == hits[:1]


def test_feedback_comes_only_from_records_that_pass_the_filter(index):
    def feedback(filter):
        return index.explain("xylophone", "theft", filter=filter).feedback

    before = feedback({"tenant": "a"})
    index.add(
        [f"My stolen xylophone bicycle was tracked by police, case {n}" for n in range(3)],
        None,
        [{"tenant": "b"}] * 3,
    )

    assert feedback({"tenant": "a"}) == pytest.approx(before, abs=1e-6)
    assert feedback(None) > before + 0.02


def test_nonsense_stays_under_the_documented_threshold_and_real_queries_pass_it(index):
    nonsense = ["qwfp zxcv", "blorptang", "asdkjh 83jd", "flurble wibnok drazz", ""]
    real = ["flat tyre", "refund for a returned bicycle", "forgot my password"]
    assert max(hits[0].score for hits in index.search_many(nonsense)) < 0.58
    assert min(hits[0].score for hits in index.search_many(real)) > 0.58


def test_an_explanation_adds_up_to_each_hit_s_score(index):
    query = "squealing brake discs, part BP-440"
    index.add([""], ["blank"])
    for hit in index.search(query, k=30):
        parts = index.explain(query, hit.id)
        total = sum(parts.encoders.values()) + sum(parts.keywords.values()) + parts.feedback
        assert total == pytest.approx(math.cos(math.pi * (1 - hit.score)), abs=1e-5)
        assert parts.score == pytest.approx(hit.score, abs=1e-5)
    best = index.explain(query, "brakes-squeal")
    assert set(best.keywords) == {"squealing", "brake", "discs", "part", "bp-440", "bp", "440"}
    assert all(part > 0 for part in best.encoders.values())
    with pytest.raises(InputError, match="no record 'nope'"):
        index.explain(query, "nope")


def test_a_model_without_keywords_explains_its_cosine(articles):
    index = Index.build(articles.values(), list(articles), encoders=["all-MiniLM-L6-v2"])
    [hit] = index.search("stolen bike", k=1)
    parts = index.explain("stolen bike", hit.id)
    assert (parts.score, parts.keywords, parts.feedback) == (pytest.approx(hit.score, abs=1e-5), {}, 0)


def test_topics_are_named_by_their_words_and_carry_a_match(data):
    lines = (data / "retrieval/stackfaq/queries.jsonl").read_text("utf-8").splitlines()
    index = Index.build([line.split('"text": "')[1][:-2] for line in lines[:600]], encoders="fast")
    [hit] = index.search("delete my facebook account", k=1)

    parts = index.explain("delete my facebook account", hit.id)

    assert [topic for topic, _ in parts.topics if topic in index.topics()]
    (topic, part), *_ = parts.topics
    assert {"facebook", "delete", "account"} & set(topic.words)
    assert part > parts.other_directions


def test_topics_lose_the_words_of_a_deleted_record(index):
    index.add([f"zyzzyva brake battery error {n}" for n in range(20)])
    index.refit()
    word = index.topics()[0].words[0]
    index.delete([record.id for record in index if word in record.text.lower()])
    assert word not in {word for topic in index.topics() for word in topic.words}


def test_topics_under_a_filter_name_no_other_tenant_s_words(index):
    index.add([f"zyzzyva brake battery error {n}" for n in range(9)], None, [{"tenant": "b"}] * 9)
    topics = index.explain("brakes", "chain", filter={"tenant": "a"}).topics
    assert topics
    assert not any("zyzzyva" in topic.words for topic, _ in topics)
    with pytest.raises(InputError, match="passes the filter"):
        index.explain("brakes", "chain", filter={"tenant": "b"})
