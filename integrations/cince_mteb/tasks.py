"""Makes an mteb task of a retrieval set on disk."""

from os import PathLike

from datasets import Dataset
from mteb import TaskMetadata
from mteb.abstasks import AbsTaskRetrieval
from mteb.abstasks.retrieval_dataset_loaders import RetrievalSplitData

from cince_index import InputError
from cince_index.evaluation import JudgedQuery, read_datasets
from cince_mteb.meta import digest

_UNDETERMINED_LANGUAGE = "und-Zyyy"


def beir_task(folder: str | PathLike[str]) -> AbsTaskRetrieval:
    """Read a BEIR folder as `cince eval` does, and return it as a task for any of mteb's models.

    Args:
        folder: A folder with `corpus.jsonl`, `queries.jsonl` and `qrels/test.tsv`.

    Returns:
        A task whose main score is nDCG@10. Its queries are those that have a relevant document, numbered
        from 0. Its name is the folder's with a digest of the data, because mteb caches results by that name.

    Raises:
        InputError: The folder is not one retrieval set, or a file is unreadable or malformed.
    """
    data, *others = read_datasets(folder)
    if others or not (hasattr(data, "documents") and hasattr(data, "queries")):
        raise InputError(
            f"{folder} is not one retrieval set. Pass a folder with corpus.jsonl, queries.jsonl and qrels."
        )
    revision = digest([data.documents, [[query.text, query.grades] for query in data.queries]])

    class BeirTask(AbsTaskRetrieval):
        metadata = TaskMetadata(
            name=f"{data.name}-{revision}",
            description=f"The retrieval set {data.name}, from a BEIR folder.",
            dataset={"path": data.name, "revision": revision},
            type="Retrieval",
            category="t2t",
            eval_langs=[_UNDETERMINED_LANGUAGE],
            main_score="ndcg_at_10",
        )

    task = BeirTask()
    task.dataset = {"default": {"test": _split(data.documents, data.queries)}}
    task.data_loaded = True
    return task


def _split(documents: dict[str, str], queries: list[JudgedQuery]) -> RetrievalSplitData:
    query_ids = [str(number) for number in range(len(queries))]
    return RetrievalSplitData(
        corpus=Dataset.from_dict({"id": list(documents), "text": list(documents.values())}),
        queries=Dataset.from_dict({"id": query_ids, "text": [query.text for query in queries]}),
        relevant_docs={id: query.grades for id, query in zip(query_ids, queries, strict=True)},
        top_ranked=None,
    )
