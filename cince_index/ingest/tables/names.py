"""Says how the names of columns are compared, and which spellings mean what.

Letter case never matters. Punctuation matters in files to index or to train on: these come from anywhere,
and a field such as `_source` or `_text` is not the user's text. A data set for evaluation has only a few
fixed columns, so there any punctuation is ignored.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

# For indexing. Within each list, an earlier name is preferred.
ID_NAMES = ["id", "_id", "doc_id", "docid", "document_id", "uuid"]
HEADING_NAMES = ["title", "subject", "headline", "question"]
BODY_NAMES = ["text", "page_content", "content", "contents", "body", "answer"]
POSSIBLE_BODY_NAMES = ["abstract", "description", "summary", "sentence", "message", "comment", "review"]

# For evaluation: each column of a data set, and its spellings without punctuation.
_DATASET_SPELLINGS = {
    "sentence1": ["sentence1", "sentencea", "text1", "texta", "question1"],
    "sentence2": ["sentence2", "sentenceb", "text2", "textb", "question2"],
    "score": ["score", "rating"],
    "label": ["label", "isduplicate"],
    "text": ["text", "sentence"],
    "title": ["title"],
    "_id": ["id"],
    "query-id": ["queryid"],
    "corpus-id": ["corpusid", "docid"],
}

# For training: any column of texts, whether it stands alone or is one side of a pair.
_TRAINING_TEXT_NAME = re.compile(
    r"(text|sentence|question|paraphrase)[ _-]?[12ab]?"
    r"|s[12]|title|anchor|positive|query|document|passage|answer|source|target",
    re.IGNORECASE,
)


def matching_names(names: Iterable[str], wanted: Sequence[str]) -> list[str]:
    """Return those of `names` that are spellings of a wanted name, in the order of `wanted`."""
    keys = [_normalise(name) for name in wanted]
    matches = [name for name in names if _normalise(name) in keys]
    return sorted(matches, key=lambda name: keys.index(_normalise(name)))


@lru_cache  # It is asked about each cell of a file.
def dataset_column(name: str) -> str | None:
    """Return the column of a data set that a name stands for, such as `sentence1` for `Text A`, or None."""
    spelling = re.sub('[_"]', "", _normalise(name))
    for column, spellings in _DATASET_SPELLINGS.items():
        if spelling in spellings:
            return column
    return None


def is_training_text(name: str) -> bool:
    """Return whether a column of this name holds texts to train on."""
    return bool(_TRAINING_TEXT_NAME.fullmatch(name))


def _normalise(name: str) -> str:
    """Return a name in lower case with underscores between its words, such as `doc_id` for `Doc-ID`."""
    words = name.casefold().replace("-", " ").split()
    return "_".join(words)
