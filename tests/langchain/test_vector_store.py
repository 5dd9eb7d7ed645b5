from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings
from langchain_core.indexing import InMemoryRecordManager, aindex, index
from store.kit import Angles, ids, notes

from cince_index import CinceModel, EncoderError, Index, InputError
from langchain_cince import CinceEmbeddings, CinceVectorStore


class AngleEmbeddings(Embeddings):
    """Three long, as other embeddings needn't give unit vectors."""

    def __init__(self):
        self.documents = []

    def embed_documents(self, texts):
        self.documents += texts
        return (3 * Angles().encode_documents(texts)).tolist()

    def embed_query(self, text):
        return (3 * Angles().encode_queries([text]))[0].tolist()


def angle_store(angles, path=None):
    texts, tags = list(map(str, angles)), [{"even": angle % 2 == 0} for angle in angles]
    return CinceVectorStore.from_texts(texts, AngleEmbeddings(), tags, ids=texts, path=path)


def scores(pairs):
    return {document.id: pytest.approx(score, abs=1e-5) for document, score in pairs}


def test_scores_and_relevances_are_1_a_half_and_0():
    store, expected = angle_store([0, 90, 180]), {"0": 1, "90": 0.5, "180": 0}
    assert scores(store.similarity_search_with_score("0")) == expected
    assert scores(store.similarity_search_with_relevance_scores("0")) == expected
    assert scores(store.similarity_search_with_score_by_vector(np.array([5, 0]))) == expected


async def test_a_threshold_keeps_the_closer_text_on_every_path(tmp_path):
    for store in (angle_store([20, 70], tmp_path), CinceVectorStore(AngleEmbeddings(), tmp_path)):
        between = {"score_threshold": 0.75}
        for kind in ("similarity_score_threshold", "similarity", "mmr"):
            retriever = store.as_retriever(search_type=kind, search_kwargs=between)
            assert ids(retriever.invoke("0")) == ids(await retriever.ainvoke("0")) == ["20"]
        assert [*scores(store.similarity_search_with_relevance_scores("0", **between))] == ["20"]
        assert [*scores(await store.asimilarity_search_with_relevance_scores("0", **between))] == ["20"]
        assert [*scores(await store.asimilarity_search_with_score("0", **between))] == ["20"]
        store.close()


async def test_a_filter_holds_on_every_path():
    store, odd = angle_store([0, 2, 4, 171]), {"filter": {"even": False}}
    results = [
        store.similarity_search("0", 1, **odd),
        await store.asimilarity_search("0", 1, **odd),
        await store.asimilarity_search_by_vector([1, 0], 1, **odd),
        await store.amax_marginal_relevance_search("0", 1, **odd),
        await store.amax_marginal_relevance_search_by_vector([1, 0], 1, **odd),
        store.as_retriever(search_kwargs=odd).invoke("0"),
        store.as_retriever(**odd).invoke("0"),
        await store.as_retriever().ainvoke("0", **odd),
    ]
    assert list(map(ids, results)) == [["171"]] * len(results)
    await store.adelete(**odd)
    assert ids(store.index) == ["0", "2", "4"]


@pytest.mark.parametrize(
    "call",
    [
        lambda store, **where: store.similarity_search("0", **where),
        lambda store, **where: store.similarity_search_with_relevance_scores("0", **where),
        lambda store, **where: store.similarity_search_by_vector([1, 0], **where),
        lambda store, **where: store.max_marginal_relevance_search("0", **where),
        lambda store, **where: store.as_retriever(**where),
        lambda store, **where: store.as_retriever(search_kwargs=where).invoke("0"),
        lambda store, **where: store.delete(["0"], **where),
        lambda store, **where: store.add_documents([Document("1")], **where),
        lambda store, **where: store.from_documents([Document("1")], **where),
        lambda store, **where: store.index.search("0", **where),
    ],
)
def test_where_in_place_of_filter_is_named(call):
    store = angle_store([0])
    with pytest.raises((InputError, TypeError), match="where"):
        call(store, where={"even": False})
    assert ids(store.index) == ["0"]


def test_mmr_varies_its_choice_and_each_document_keeps_its_own_score():
    store, even = angle_store([9, 10, 11, 12, 14, 320]), {"even": True}
    plain = scores(store.similarity_search_with_score("0", 10, even))
    varied = store.max_marginal_relevance_search_with_score("0", 2, filter=even)
    assert [(one.id, score) for one, score in varied] == [(id, plain[id]) for id in ("10", "320")]
    assert ids(store.max_marginal_relevance_search("0", 2, lambda_mult=1, filter=even)) == ["10", "12"]


def test_three_documents_give_three_distinct_hits_also_with_mmr():
    store = angle_store([0, 1, 2])
    for search in (store.similarity_search, store.max_marginal_relevance_search):
        assert sorted(ids(search("0", k=10))) == ["0", "1", "2"]
    assert angle_store([]).max_marginal_relevance_search("0") == []


async def test_documents_keep_their_own_ids_unless_others_are_given():
    store, documents = angle_store([]), [Document("1", id="a"), Document("2")]
    for added in (
        store.add_documents(iter(documents), ids=None),
        await store.aadd_documents(iter(documents), ids=None),
    ):
        assert added[0] == "a"
        assert [one.page_content for one in store.get_by_ids(added)] == ["1", "2"]
    with pytest.raises(InputError, match="equally long"):
        store.add_texts(["1", "2"], ids=["a"])
    with pytest.raises(InputError, match="Say what to delete"):
        store.delete()
    assert len(store.index) == 3


async def test_a_new_store_keeps_its_documents_ids_when_ids_is_none():
    documents = [Document("1", id="a")]
    assert ids(CinceVectorStore.from_documents(documents, AngleEmbeddings(), ids=None).index) == ["a"]
    assert ids((await CinceVectorStore.afrom_documents(documents, AngleEmbeddings(), ids=None)).index) == [
        "a"
    ]


def test_a_folder_or_a_model_in_place_of_embeddings_is_refused_with_the_cure(tmp_path):
    for wrong in (tmp_path, str(tmp_path), CinceModel.passthrough(Angles())):
        with pytest.raises(InputError, match=r"`path=`.*CinceEmbeddings\(model\)"):
            CinceVectorStore(wrong)


async def test_the_indexing_api_adds_skips_and_cleans_up():
    store, manager = angle_store([]), InMemoryRecordManager("test")
    options = {"cleanup": "incremental", "source_id_key": "source", "key_encoder": "sha256"}
    first = [Document(text, metadata={"source": source}) for text, source in ("1a", "2a", "3b")]
    assert index(first, manager, store, **options)["num_added"] == 3
    changed = [first[0], Document("4", metadata={"source": "a"})]
    counts = await aindex(changed, manager, store, **options)
    assert counts == {"num_added": 1, "num_updated": 0, "num_skipped": 1, "num_deleted": 1}
    assert sorted(record.text for record in store.index) == ["1", "3", "4"]


async def test_without_embeddings_the_store_fits_its_own_model_and_keeps_up(articles, tmp_path):
    documents = [Document(text, id=id) for id, text in articles.items()]
    with await CinceVectorStore.afrom_documents(documents[:2], path=tmp_path) as store:
        early = store.embeddings
        vector = early.embed_query("noisy brakes")
        store.add_documents(documents[2:])
        assert store.embeddings is early
        store.index.refit()
        assert early.embed_query("noisy brakes") == vector != store.embeddings.embed_query("noisy brakes")
    with CinceVectorStore(path=tmp_path) as store:
        by_vector = store.similarity_search_by_vector(store.embeddings.embed_query("noisy brakes"))
        assert by_vector == store.similarity_search("noisy brakes", vector_only=True)
        assert store.similarity_search("noisy brakes")[0].id == "brakes-squeal"
        at_once = CinceVectorStore.from_documents(documents).embeddings
        assert store.embeddings.embed_query("brakes") == pytest.approx(
            at_once.embed_query("brakes"), abs=1e-5
        )
    with pytest.raises(EncoderError, match="uses the model"):
        CinceVectorStore(early, tmp_path)


def test_a_store_refuses_other_embeddings_of_the_same_width(tmp_path):
    angle_store([0], tmp_path).close()
    with pytest.raises(EncoderError, match="other vectors"):
        CinceVectorStore(DeterministicFakeEmbedding(size=2), tmp_path)


def test_embeddings_that_a_fit_was_made_from_are_not_shown_as_the_store_s(tmp_path):
    given = DeterministicFakeEmbedding(size=8)
    with Index.create(CinceModel.fit(notes(20), [given]), tmp_path) as built:
        built.add(notes(20))
    store = CinceVectorStore(given, tmp_path)
    assert isinstance(store.embeddings, CinceEmbeddings)
    assert store.similarity_search_by_vector(store.embeddings.embed_query("x")) == store.similarity_search(
        "x"
    )


def test_workers_that_start_together_share_one_new_store(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        stores = list(pool.map(lambda angle: angle_store([angle], tmp_path), range(6)))
    assert ids(stores[0].index) == list("012345")


@pytest.fixture
def faiss_store(tmp_path):
    from langchain_community.vectorstores import FAISS

    embeddings, texts = AngleEmbeddings(), ["10", "20", "30", "40"]
    store = FAISS.from_texts(texts, embeddings, [{"n": [int(text)]} for text in texts], ids=list("abcd"))
    store.delete(["b"])
    store.save_local(tmp_path / "faiss")
    return FAISS.load_local(tmp_path / "faiss", embeddings, allow_dangerous_deserialization=True)


@pytest.mark.filterwarnings("ignore:`langchain-community` is being sunset")
def test_a_faiss_store_moves_over_with_its_ids_metadata_and_vectors(faiss_store, tmp_path):
    faiss_store.embeddings.documents.clear()
    CinceVectorStore.from_faiss(faiss_store, faiss_store.embeddings, tmp_path / "moved").close()
    assert not any(text.isdecimal() for text in faiss_store.embeddings.documents)
    moved = CinceVectorStore(AngleEmbeddings(), tmp_path / "moved")
    assert moved.similarity_search("33") == faiss_store.similarity_search("33")
    assert scores(moved.similarity_search_with_score("0", 1)) == {"a": 1 - 10 / 180}

    encoded_anew = CinceVectorStore.from_faiss(faiss_store)
    assert encoded_anew.similarity_search("30", 1) == faiss_store.get_by_ids(["c"])
    faiss_store.docstore.delete(["a"])
    with pytest.raises(InputError, match="no documents for 1 ids"):
        CinceVectorStore.from_faiss(faiss_store)


def test_the_store_s_embeddings_follow_tuning():
    with CinceVectorStore.from_texts(["Cats purr.", "Dogs bark."]) as store:
        before = store.embeddings
        store.index.set_weights(replace(before.model.weights, sketch=0.5))
        assert store.embeddings.model.weights.sketch == 0.5
        assert store.embeddings.embed_query("cats") != before.embed_query("cats")


def test_a_retriever_leaves_a_store_free_to_refit_but_taking_its_embeddings_does_not():
    store = CinceVectorStore()
    retriever = store.as_retriever()
    store.add_texts(["The oven is too hot."])
    assert len(retriever.invoke("oven")) == 1
    assert store.index.info().refits_itself
    vector = store.embeddings.embed_documents(["The oven is too hot."])[0]
    store.add_texts(notes(9))
    [(document, score)] = store.similarity_search_with_score_by_vector(vector, 1)
    assert (document.page_content, score) == ("The oven is too hot.", pytest.approx(1, abs=1e-3))
