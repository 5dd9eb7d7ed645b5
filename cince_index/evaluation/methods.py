"""Every method that is compared, fitted without labels and scored on one data set."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from cince_index.arrays import Ints, angular_similarity
from cince_index.encoders.encoder_set import EncoderSet
from cince_index.encoders.specs import KEYWORDS
from cince_index.evaluation import baselines, scoring
from cince_index.evaluation.baselines import JOINS, Joined
from cince_index.evaluation.bootstrap import Numbers, Outcome
from cince_index.evaluation.cache import CachedEncoder
from cince_index.evaluation.data import Classification, Dataset, Paraphrases, Retrieval, Similarity
from cince_index.index import Index
from cince_index.model.fusion import divide_width
from cince_index.model.model import CinceModel
from cince_index.texts import fit_sample

CINCE, SEARCH, WITHOUT = "cince", "cince-search", "cince without"
RANK_FUSIONS = ("rrf-first", "rrf-all")
OPTIONAL = (*JOINS, "bm25", *RANK_FUSIONS, SEARCH, "without")

Embedder = CachedEncoder | Joined | CinceModel


class Methods:
    """With `fit_on`, each method is fitted once, on those texts. Without, on each data set's own."""

    def __init__(
        self,
        dense: Sequence[CachedEncoder],
        *,
        keywords: bool,
        wanted: Collection[str],
        dims: Sequence[int],
        fit_on: list[str] | None,
    ) -> None:
        self._dense, self._wanted, self._fit_on = dense, wanted, fit_on
        self._fitted: dict[str, Embedder] = {}
        members: dict[str, object] = {encoder.spec: encoder for encoder in dense}
        members |= {KEYWORDS: KEYWORDS} if keywords else {}
        whole = EncoderSet.load(members.values())
        self._recipes: dict[str, tuple[EncoderSet, int | None]] = {CINCE: (whole, None)}
        if keywords:
            self._recipes[KEYWORDS] = EncoderSet.load([KEYWORDS]), None
        for left_out in members if "without" in wanted and len(members) > 1 else []:
            rest = [member for name, member in members.items() if name != left_out]
            self._recipes[f"{WITHOUT} {left_out}"] = EncoderSet.load(rest), None
        for dim in dims:
            divide_width(whole, dim)  # Refuses a bad width before the long part.
            self._recipes[f"{CINCE} dim={dim}"] = whole, dim
        self._joins = [name for name in JOINS if name in wanted and len(dense) > 1]

    @property
    def order(self) -> list[str]:
        """The names of the methods as a table lists them."""
        singles = [encoder.spec for encoder in self._dense]
        return list(
            dict.fromkeys([*singles, KEYWORDS, *JOINS, "bm25", *RANK_FUSIONS, CINCE, SEARCH, *self._recipes])
        )

    def score(self, data: Dataset) -> Iterator[tuple[str, int | None, Outcome]]:
        """Each method's name, the width of its vectors if it has any, and its outcome."""
        sample = self._fit_on or fit_sample(_fit_texts(data))
        if not self._fit_on:
            self._fitted = {}
        if isinstance(data, Retrieval):
            yield from self._score_retrieval(data, sample)
            return
        for name, embedder in self._embedders([*self._joins, *self._recipes], sample):
            yield name, _width(embedder, sample), score_embedder(data, embedder)

    def _score_retrieval(
        self, data: Retrieval, sample: list[str]
    ) -> Iterator[tuple[str, int | None, Outcome]]:
        ids, documents, queries = list(data.documents), list(data.documents.values()), query_texts(data)

        def scored(rankings: list[Ints]) -> Outcome:
            found = [[ids[row] for row in ranking[: scoring.CUTOFF]] for ranking in rankings]
            return scoring.score_rankings(data.name, data.queries, found)

        singles = []
        for name, embedder in self._embedders(self._joins, sample):
            rankings = baselines.rank_by_cosine(
                embedder.encode_documents(documents), embedder.encode_queries(queries)
            )
            singles += [] if name in self._joins else [rankings]
            yield name, _width(embedder, sample), scored(rankings)

        fusions = dict(zip(("bm25", *RANK_FUSIONS), ([], singles[:1], singles), strict=True))
        if asked := [name for name in list(fusions)[: len(singles) + 1] if name in self._wanted]:
            bm25 = baselines.rank_by_bm25(documents, queries)
            for name in asked:
                yield name, None, scored(baselines.fuse_ranks(*fusions[name], bm25))

        for name, (encoders, dim) in self._recipes.items():
            if self._fit_on and isinstance(model := self._fit(name, sample), CinceModel):
                index = Index.create(model)
                index.add(documents, ids)
            else:
                index = Index.build(documents, ids, encoders=encoders, dim=dim)
            with index:
                yield name, index.model.dim, score_index(data, index, vector_only=True)
                if name == CINCE and SEARCH in self._wanted and encoders.keywords:
                    yield SEARCH, None, score_index(data, index, vector_only=False)

    def _embedders(self, fitted: list[str], sample: list[str]) -> Iterator[tuple[str, Embedder]]:
        yield from ((encoder.spec, encoder) for encoder in self._dense)
        yield from ((name, self._fit(name, sample)) for name in fitted)

    def _fit(self, name: str, sample: list[str]) -> Embedder:
        if name not in self._fitted:
            if name in JOINS:
                views = [encoder.encode_documents(sample) for encoder in self._dense]
                self._fitted[name] = Joined(self._dense, JOINS[name](views))
            else:
                self._fitted[name] = CinceModel.fit(sample, *self._recipes[name])
        return self._fitted[name]


def score_index(data: Retrieval, index: Index, *, vector_only: bool) -> Outcome:
    """Exact search, so that the baselines' exact rankings have no edge on a large corpus."""
    found = index.search_many(query_texts(data), scoring.CUTOFF, vector_only=vector_only, exact=True)
    return scoring.score_rankings(data.name, data.queries, [[hit.id for hit in hits] for hits in found])


def score_embedder(data: Similarity | Paraphrases | Classification, embedder: Embedder) -> Outcome:
    if isinstance(data, Classification):
        return scoring.score_classification(data, embedder.encode_documents)
    compare = embedder.similarity if isinstance(embedder, CinceModel) else partial(_compare, embedder)
    if isinstance(data, Similarity):
        return scoring.score_similarity(data, compare)
    return scoring.score_paraphrases(data, compare)


def document_texts(data: Dataset) -> list[str]:
    """All that is encoded as a document in order to score the set."""
    match data:
        case Retrieval():
            return list(data.documents.values())
        case Similarity():
            return [text for pairs in data.subsets for pair in pairs for text in pair[:2]]
        case Paraphrases():
            return [text for pair in data.pairs for text in pair[:2]]
        case Classification():
            return [text for text, _ in data.train + data.dev + data.test]


def query_texts(data: Retrieval) -> list[str]:
    return [query.text for query in data.queries]


def _fit_texts(data: Dataset) -> list[str]:
    if isinstance(data, Classification):
        return [text for text, _ in data.train]
    return document_texts(data) if isinstance(data, Retrieval) else data.train or document_texts(data)


def _compare(embedder: Embedder, first: list[str], second: list[str]) -> Numbers:
    return angular_similarity(embedder.encode_documents(first), embedder.encode_documents(second))


def _width(embedder: Embedder, sample: list[str]) -> int:
    return int(embedder.encode_documents(sample[:1]).shape[1])
