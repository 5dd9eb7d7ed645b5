"""Gives mteb the rankings of an index that is fitted on each task's corpus."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mteb import TaskMetadata
from mteb._create_dataloaders import create_dataloader  # mteb's own search models read their texts with it.
from mteb.types import CorpusDatasetType, PromptType, QueryDatasetType

from cince_index import EncoderSet, Index, InputError
from cince_mteb.inputs import check_options, texts_of
from cince_mteb.meta import model_meta

_QUERIES_PER_BATCH = 128  # mteb asks for 1,000 hits a query, and each hit holds its text.

Scores = dict[str, float]


class CinceSearch:
    """Lets mteb score search on retrieval and reranking tasks, with a new fit for each corpus.

    The fit sees only the documents. The index is held in memory until the next corpus, and searched exactly.

    Args:
        encoders: As for `CinceModel.fit`.
        vector_only: Whether to rank by the portable vector alone, and not as `Index.search` does by default.
        dim: As for `CinceModel.fit`.
        device: As for `CinceModel.fit`.

    Attributes:
        mteb_model_meta: The name and revision under which mteb keeps the results.

    Raises:
        InputError: `encoders` is empty, or holds something that is no encoder.
        EncoderError: An encoder can't be had.
    """

    def __init__(
        self,
        encoders: str | Iterable[object] | EncoderSet = "default",
        *,
        vector_only: bool = False,
        dim: int | None = None,
        device: str | None = None,
    ) -> None:
        self._encoders = EncoderSet.load(encoders, device=device)
        self._vector_only = vector_only
        self._dim = dim
        self._index: Index | None = None
        mode = "vector" if vector_only else "search"
        settings = {"mode": mode, "dim": repr(dim)}
        self.mteb_model_meta = model_meta(f"{_label(encoders)}-{mode}", self._encoders, settings, dim=None)

    def index(
        self,
        corpus: CorpusDatasetType,
        *,
        task_metadata: TaskMetadata,
        hf_split: str,
        hf_subset: str,
        encode_kwargs: Mapping[str, Any],
        num_proc: int | None = None,
        document_prompt_type: PromptType | None = PromptType.document,
        **kwargs: Any,
    ) -> None:
        """Fit a model on a corpus and index it, in place of the corpus before. mteb calls this.

        Args:
            corpus: The documents. A title is joined to its text.
            task_metadata: The task. All tasks get the same settings.
            hf_split: The task's split, which changes nothing.
            hf_subset: The task's subset, which changes nothing.
            encode_kwargs: mteb's `batch_size` and `show_progress_bar`.
            num_proc: The number of processes with which mteb loads the texts.
            document_prompt_type: It must be that of documents.
            **kwargs: Options that later versions of mteb may add. They are refused.

        Raises:
            InputError: An option can't be applied, `dim` isn't possible, or a document is too long.
            EncoderError: An encoder fails.
        """
        check_options([*encode_kwargs, *kwargs])
        _check_role(document_prompt_type, PromptType.document, task_metadata)
        if self._index is not None:
            self._index.close()
        texts = _read_texts(corpus, PromptType.document, task_metadata, num_proc)
        self._index = Index.build(texts, list(corpus["id"]), encoders=self._encoders, dim=self._dim)

    def search(
        self,
        queries: QueryDatasetType,
        *,
        task_metadata: TaskMetadata,
        hf_split: str,
        hf_subset: str,
        top_k: int,
        encode_kwargs: Mapping[str, Any],
        top_ranked: Mapping[str, list[str]] | None = None,
        num_proc: int | None = None,
        query_prompt_type: PromptType | None = PromptType.query,
        **kwargs: Any,
    ) -> dict[str, Scores]:
        """Return the scores of each query's best documents, by query id and document id. mteb calls this.

        Args:
            queries: The queries. An instruction is joined to its query.
            task_metadata: As for `index`.
            hf_split: As for `index`.
            hf_subset: As for `index`.
            top_k: The most documents for each query.
            encode_kwargs: As for `index`.
            top_ranked: In a reranking task, the ids of each query's candidates. They become its filter.
            num_proc: As for `index`.
            query_prompt_type: It must be that of queries.
            **kwargs: As for `index`.

        Raises:
            InputError: No corpus has been indexed, or an option can't be applied.
            EncoderError: An encoder fails.
        """
        check_options([*encode_kwargs, *kwargs])
        _check_role(query_prompt_type, PromptType.query, task_metadata)
        ids = list(queries["id"])
        texts = _read_texts(queries, PromptType.query, task_metadata, num_proc)
        rankings = []
        if top_ranked is None:
            for start in range(0, len(texts), _QUERIES_PER_BATCH):
                rankings += self._rank(texts[start : start + _QUERIES_PER_BATCH], top_k, None)
        else:
            for id, text in zip(ids, texts, strict=True):
                rankings += self._rank([text], top_k, {"$id": top_ranked.get(id, [])})
        return dict(zip(ids, rankings, strict=True))

    def _rank(self, texts: list[str], k: int, filter: dict[str, list[str]] | None) -> list[Scores]:
        if self._index is None:
            raise InputError("There is no corpus to search. Call `index` first, as `mteb.evaluate` does.")
        hits_by_query = self._index.search_many(texts, k, filter, vector_only=self._vector_only, exact=True)
        return [{hit.id: hit.score for hit in hits} for hits in hits_by_query]


def _label(encoders: object) -> str:
    """Return the preset's or the one encoder's name, in a form that can name a folder of mteb's cache."""
    if not isinstance(encoders, str):
        return "custom"
    return re.sub(r"[^\w.-]", "_", Path(encoders).name)


def _check_role(asked: PromptType | None, usual: PromptType, task: TaskMetadata) -> None:
    if asked != usual:
        raise InputError(
            f"{task.name} doesn't encode each {usual.value} as a {usual.value}, but an index always does. "
            "Score this task with CinceEncoder."
        )


def _read_texts(rows: Any, role: PromptType, task: TaskMetadata, num_proc: int | None) -> list[str]:
    """Return the texts as mteb gives them to any encoder: with titles, instructions and conversations."""
    return texts_of(create_dataloader(rows, task_metadata=task, prompt_type=role, num_proc=num_proc))
