"""mteb gives the figures that `cince eval` gives, and its cache keeps models and data sets apart."""

import json
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

mteb = pytest.importorskip("mteb")

from datasets import Dataset  # noqa: E402
from mteb import mocks  # noqa: E402
from mteb.models import EncoderProtocol, SearchProtocol  # noqa: E402
from mteb.types import PromptType  # noqa: E402

from cince_index import CinceModel, Index, InputError, TransformerEncoder  # noqa: E402
from cince_index.evaluation import evaluate  # noqa: E402
from cince_mteb import CinceEncoder, CinceSearch, beir_task  # noqa: E402

EXAMPLE = Path(__file__).parents[2] / "examples" / "mteb_scores.py"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
QUERIES = [
    "someone took my bike",
    "what does E21 mean",
    "can I get my money back",
    "it makes a horrible noise",
    "how far can I ride in the cold",
    "my parcel is late",
]


def write_beir(folder, documents, queries):
    """Give each query many judgements of three grades, so that nDCG notices a change of order."""
    (folder / "qrels").mkdir(parents=True)
    corpus = [{"_id": id, "title": id, "text": text} for id, text in documents.items()]
    questions = [{"_id": f"q{number}", "text": text} for number, text in enumerate(queries)]
    (folder / "corpus.jsonl").write_text("\n".join(map(json.dumps, corpus)))
    (folder / "queries.jsonl").write_text("\n".join(map(json.dumps, questions)))
    judgements = ["query-id\tcorpus-id\tscore"]
    for number in range(len(queries)):
        judgements += [f"q{number}\t{id}\t{(number + place) % 3}" for place, id in enumerate(documents)]
    (folder / "qrels" / "test.tsv").write_text("\n".join(judgements))
    return folder


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, articles):
    return write_beir(tmp_path_factory.mktemp("sets") / "tiny", articles, QUERIES)


@pytest.fixture(scope="module")
def general():
    return CinceModel.general("fast")


@pytest.fixture(autouse=True)
def own_vector_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("cince_index.evaluation.run.cache_folder", lambda name: tmp_path / name)


def score(model, task, cache=None, **options):
    [result] = mteb.evaluate(model, task, cache=cache, co2_tracker=False, **options).task_results
    return 100 * result.get_score()


def own_scores(folder, encoders="default", **options):
    report = evaluate(folder, encoders=encoders, methods=["cince-search"], **options)
    return {row["method"]: row["ndcg@10"] for row in report.rows()}


def context(task):
    return {"task_metadata": task.metadata, "hf_split": "test", "hf_subset": "default"}


def rows(texts_by_id, **columns):
    return Dataset.from_dict({"id": list(texts_by_id), "text": list(texts_by_id.values()), **columns})


def test_both_modes_give_the_figures_of_cince_eval_on_a_public_set(data):
    folder = data / "retrieval" / "xquad-en"
    expected = own_scores(folder)
    task = beir_task(folder)
    assert score(CinceSearch(vector_only=True), task) == pytest.approx(expected["cince"], abs=0.01)
    assert score(CinceSearch(), task) == pytest.approx(expected["cince-search"], abs=0.01)


def test_both_modes_and_a_narrow_vector_give_the_figures_of_cince_eval(tiny):
    expected = own_scores(tiny, dims=[64])
    models = {
        "cince": CinceSearch(vector_only=True),
        "cince-search": CinceSearch(),
        "cince dim=64": CinceSearch(vector_only=True, dim=64),
    }
    assert len({round(expected[method], 1) for method in models}) == 3
    for method, model in models.items():
        assert score(model, beir_task(tiny)) == pytest.approx(expected[method], abs=0.01)


def test_a_saved_model_gives_the_figure_of_cince_eval_for_that_fit(tiny, ten_sentences, tmp_path):
    CinceModel.fit(ten_sentences, "fast").save(tmp_path / "model")
    expected = own_scores(tiny, "fast", fit_on=ten_sentences)["cince"]
    encoder = CinceEncoder(CinceModel.load(tmp_path / "model"))
    assert score(encoder, beir_task(tiny)) == pytest.approx(expected, abs=0.01)


def test_each_corpus_gets_its_own_fit_on_its_documents_alone(tiny, articles, ten_sentences, tmp_path):
    sentences = {f"s{number}": text for number, text in enumerate(ten_sentences)}
    model = CinceSearch("fast")
    for folder, documents in [(tiny, articles), (write_beir(tmp_path, sentences, ["a dog"]), sentences)]:
        score(model, beir_task(folder))
        alone = Index.build([f"{id} {text}" for id, text in documents.items()], encoders="fast")
        assert model._index.model.fingerprint == alone.model.fingerprint


def test_titles_and_instructions_are_read(tiny):
    where = {**context(beir_task(tiny)), "encode_kwargs": {}}
    model = CinceSearch(["keywords"])
    model.index(rows({"a": "One page.", "b": "One page."}, title=["Zebras", "Violins"]), **where)
    queries = rows({"first": "page", "second": "page"}, instruction=["violins", "zebras"])
    found = model.search(queries, top_k=1, **where)
    assert {id: list(scores) for id, scores in found.items()} == {"first": ["b"], "second": ["a"]}


def test_reranking_scores_only_each_query_s_candidates(tiny, articles):
    where = {**context(beir_task(tiny)), "encode_kwargs": {}}
    model = CinceSearch("fast")
    model.index(rows(articles), **where)
    queries = rows({"some": "what does E21 mean", "none": "E21", "unlisted": "E21"})
    candidates = {"some": ["theft", "error-e07"], "none": []}
    found = model.search(queries, top_k=10, top_ranked=candidates, **where)
    assert list(found["some"]) == ["error-e07", "theft"]
    assert found["none"] == found["unlisted"] == {}


@pytest.mark.parametrize(
    "kind", [mocks.MockRerankingTask, mocks.MockInstructionRetrieval, mocks.MockRetrievalDialogTask]
)
def test_the_search_runs_mteb_s_other_kinds_of_retrieval(kind):
    [result] = mteb.evaluate(CinceSearch("fast"), kind(), cache=None).task_results
    assert result.scores["test"][0]["ndcg_at_10"] > 0


@pytest.mark.parametrize(
    "kind",
    [
        mocks.MockBitextMiningTask,
        mocks.MockClassificationTask,
        mocks.MockClusteringTask,
        mocks.MockPairClassificationTask,
        mocks.MockRerankingTask,
        mocks.MockSTSTask,
        mocks.MockSummarizationTask,
    ],
)
def test_the_encoder_runs_each_kind_of_task(general, kind):
    assert np.isfinite(score(CinceEncoder(general), kind()))


def test_only_queries_are_encoded_as_queries(general, tiny):
    where = context(beir_task(tiny))
    batches = [{"text": QUERIES[:4]}, {"text": QUERIES[4:]}]
    for role, expected in [
        (PromptType.query, general.encode_queries(QUERIES)),
        (PromptType.document, general.encode_documents(QUERIES)),
        (None, general.encode_documents(QUERIES)),
    ]:
        np.testing.assert_array_equal(
            CinceEncoder(general).encode(batches, prompt_type=role, **where), expected
        )


def test_each_model_has_just_its_own_protocol(general):
    for model, protocol in [(CinceEncoder(general), EncoderProtocol), (CinceSearch("fast"), SearchProtocol)]:
        assert [one for one in (EncoderProtocol, SearchProtocol) if isinstance(model, one)] == [protocol]
        meta = model.mteb_model_meta
        assert type(meta).model_validate(meta.model_dump()) == meta


def test_whatever_changes_the_scores_changes_the_place_in_the_cache(general, ten_sentences, tmp_path):
    models = [
        CinceEncoder(general),
        CinceEncoder(general.with_weights(replace(general.weights, sketch=0.5))),
        CinceEncoder(CinceModel.general("default")),
        CinceEncoder(CinceModel.fit(ten_sentences, "fast")),
        CinceEncoder(CinceModel.fit(ten_sentences[1:], "fast")),
        CinceSearch("default"),
        CinceSearch("fast"),
        CinceSearch("fast", vector_only=True),
        CinceSearch("fast", dim=384),
        CinceSearch([MINILM]),
        CinceSearch([MINILM, "keywords"]),
        CinceSearch([TransformerEncoder(MINILM, query_prompt="Find: ")]),
        CinceSearch([TransformerEncoder(MINILM, runtime="float32")]),
    ]
    cache = mteb.ResultCache(tmp_path)
    assert len({cache.get_task_result_path("a", model.mteb_model_meta) for model in models}) == len(models)


def test_the_cache_serves_the_same_model_on_the_same_data_only(tiny, articles, tmp_path):
    cache = mteb.ResultCache(tmp_path / "results")
    first = score(CinceSearch("fast"), beir_task(tiny), cache)
    cached = score(CinceSearch("fast"), beir_task(tiny), cache, overwrite_strategy="only-cache")
    assert cached == pytest.approx(first)
    namesake = write_beir(tmp_path / tiny.name, articles, QUERIES[:2])
    assert score(CinceSearch("fast"), beir_task(namesake), cache) != pytest.approx(first)


def test_an_option_that_would_have_no_effect_is_refused(general, tiny):
    for model in [CinceEncoder(general), CinceSearch("fast")]:
        with pytest.raises(InputError, match="can't apply precision"):
            score(model, beir_task(tiny), encode_kwargs={"precision": "int8"})


@pytest.mark.parametrize("role", ["query_prompt_type", "document_prompt_type"])
def test_the_search_refuses_a_task_that_changes_the_roles(tiny, role):
    task = beir_task(tiny)
    setattr(task, role, None)
    with pytest.raises(InputError, match="Score this task with CinceEncoder"):
        score(CinceSearch("keywords"), task)


def test_a_mistake_is_named_with_its_cure(tiny, tmp_path):
    with pytest.raises(InputError, match=r"Pass CinceModel\.general"):
        CinceEncoder("default")
    with pytest.raises(InputError, match="Call `index` first"):
        CinceSearch("keywords").search(
            rows({"q": "a"}), top_k=1, encode_kwargs={}, **context(beir_task(tiny))
        )
    (tmp_path / "pairs.tsv").write_text("sentence1\tsentence2\tscore\na\tb\t1\nc\td\t2\ne\tf\t3\n")
    for name in ["one", "two"]:
        write_beir(tmp_path / "sets" / name, {"a": "A cat.", "b": "A dog."}, ["dog"])
    for path in [tmp_path / "pairs.tsv", tmp_path / "sets"]:
        with pytest.raises(InputError, match="is not one retrieval set"):
            beir_task(path)


def test_the_import_names_the_missing_extra():
    program = "import sys; sys.modules['mteb'] = None; import cince_mteb"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "CinceError: cince_mteb needs the `mteb` extra. Run: " in done.stderr


def run_example(monkeypatch, capsys, task):
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), str(task), "--preset", "fast"])
    runpy.run_path(str(EXAMPLE))
    return capsys.readouterr().out.splitlines()


def test_the_example_scores_a_folder(tiny, general, monkeypatch, capsys):
    expected = own_scores(tiny, "fast")
    assert run_example(monkeypatch, capsys, tiny) == [
        f"general fit: ndcg_at_10 {score(CinceEncoder(general), beir_task(tiny)):.2f}",
        f"portable vector: ndcg_at_10 {expected['cince']:.2f}",
        f"Index.search: ndcg_at_10 {expected['cince-search']:.2f}",
    ]


def test_the_example_scores_a_task_by_its_name(monkeypatch, capsys):
    pairs = {
        "sentence1": ["A man plays a guitar."] * 3,
        "sentence2": ["A man is playing the guitar.", "A woman plays a flute.", "Taxes rose in May."],
        "score": [5.0, 2.0, 0.0],
    }

    def load_without_the_hub(task, **_):
        task.dataset = {"test": Dataset.from_dict(pairs)}
        task.data_loaded = True

    monkeypatch.setattr(type(mteb.get_task("STS16")), "load_data", load_without_the_hub)
    assert run_example(monkeypatch, capsys, "STS16") == ["general fit: cosine_spearman 100.00"]
