"""Trains word + trigram averaging on paraphrases, against the hardest negatives of a mega-batch."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cince_index.arrays import Floats, Ints, unit
from cince_index.encoders.trained.folder import save_trained
from cince_index.encoders.trained.word_trigram import SPLITTERS, WordTrigram, split_words
from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.progress import report
from cince_index.training.checks import check_positive_integer, check_seed, checked_pairs
from cince_index.training.embedding_table import EmbeddingTable
from cince_index.training.margin_loss import hardest_negatives, margin_gradients
from cince_index.training.output import output_folder

BATCH_SIZE = 100


def train_word_trigram(
    pairs: Iterable[Sequence[str]],
    out: PathLike,
    *,
    parts: str = "both",
    epochs: int = 4,
    mega_batch: int = 40,
    seed: int = 0,
    overwrite: bool = False,
) -> Path:
    """Learn word and character-trigram vectors from paraphrases, and write an encoder that averages them.

    Args:
        pairs: Pairs of texts that mean the same.
        out: The folder to write. It appears whole or not at all.
        parts: Which vectors to average: "words", "trigrams" or "both". Each part is 300 numbers wide.
        epochs: The number of passes over the pairs.
        mega_batch: How many batches of 100 pairs to search for each text's negative, which is the closest
            text that no chain of pairs links it to.
        seed: Seeds all that is random. On one machine, the same pairs and seed give the same encoder.
        overwrite: Whether to replace an encoder that is already in `out`. No other folder is ever replaced.

    Returns:
        The path `out`.

    Raises:
        InputError: If a pair isn't two texts, there are no two unrelated pairs, a setting is out of range, or
            `out` is taken.
        StorageError: If `out` can't be written.
    """
    check_positive_integer("epochs", epochs)
    check_positive_integer("mega batch", mega_batch)
    check_seed(seed)
    if parts not in (*SPLITTERS, "both"):
        raise InputError(f"Unknown parts {parts!r}: pass 'words', 'trigrams' or 'both'.")
    part_names = list(SPLITTERS) if parts == "both" else [parts]
    words_by_text, id_pairs = _number_texts(checked_pairs(pairs))
    groups = _paraphrase_groups(id_pairs, len(words_by_text))
    rng = np.random.default_rng(seed)

    with output_folder(out, overwrite=overwrite) as draft:
        tables = {part: EmbeddingTable(part, words_by_text, rng) for part in part_names}
        done = 0
        for mega_batch_pairs in _mega_batches(id_pairs, epochs, mega_batch, rng):
            _train_on_mega_batch(list(tables.values()), mega_batch_pairs, groups)
            done += len(mega_batch_pairs)
            report("Training on pairs", done, epochs * len(id_pairs))
        model = WordTrigram(
            vocabularies={part: table.vocabulary for part, table in tables.items()},
            tables={part: table.centred_vectors() for part, table in tables.items()},
        )
        save_trained(model, draft)
    return Path(out)


def _number_texts(pairs: list[tuple[str, str]]) -> tuple[list[list[str]], Ints]:
    """Return the words of each distinct text, and the pairs as (len(pairs), 2) ids of those texts."""
    id_of_text: dict[str, int] = {}
    ids = []
    for pair in pairs:
        for text in pair:
            normalised = " ".join(split_words(text.lower()))
            ids.append(id_of_text.setdefault(normalised, len(id_of_text)))
    words_by_text = [text.split(" ") for text in id_of_text]
    return words_by_text, np.array(ids, dtype=np.int64).reshape(-1, 2)


def _paraphrase_groups(id_pairs: Ints, text_count: int) -> Ints:
    """Return each text's group. Texts that pairs link share one, and can't be each other's negatives."""
    graph = sparse.coo_array((np.ones(len(id_pairs)), id_pairs.T), shape=(text_count, text_count))
    group_count, groups = connected_components(graph, directed=False)
    if group_count < 2:
        raise InputError("Training needs at least two pairs that are not linked by a shared text. Add pairs.")
    return np.asarray(groups, dtype=np.int64)


def _mega_batches(id_pairs: Ints, epochs: int, mega_batch: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Yield each epoch's shuffled pairs in equal parts: a small last one would have only easy negatives."""
    per_epoch = math.ceil(len(id_pairs) / (BATCH_SIZE * mega_batch))
    for _ in range(epochs):
        yield from np.array_split(rng.permutation(id_pairs), per_epoch)


def _train_on_mega_batch(tables: list[EmbeddingTable], id_pairs: Ints, groups: Ints) -> None:
    """Find each text's hardest negative among these pairs, and take a step for each batch of them."""
    text_ids = id_pairs.ravel()
    if len(np.unique(groups[text_ids])) < 2:
        return  # All these texts are paraphrases of each other, so none can be a negative.
    closest = hardest_negatives(unit(_centred_means(tables, text_ids)), groups[text_ids])
    negative_ids = text_ids[closest].reshape(-1, 2)
    examples = np.hstack([id_pairs, negative_ids])
    for start in range(0, len(examples), BATCH_SIZE):
        _step(tables, examples[start : start + BATCH_SIZE])


def _step(tables: list[EmbeddingTable], examples: Ints) -> None:
    """Update the tables from (n, 4) text ids: two paraphrases, and then the negative of each."""
    text_ids = examples.ravel()
    vectors = _centred_means(tables, text_ids).reshape(*examples.shape, -1)
    gradients = margin_gradients(vectors).reshape(len(text_ids), -1)
    gradients -= gradients.mean(axis=0)  # Go back through the centring.
    for table, table_gradients in zip(tables, np.hsplit(gradients, len(tables)), strict=True):
        table.step(text_ids, table_gradients)


def _centred_means(tables: list[EmbeddingTable], text_ids: Ints) -> Floats:
    """Return the texts' means from all tables side by side, centred on zero.

    While negatives are closer than paraphrases, the loss falls fastest by giving all texts one direction.
    Centring prevents that. Without it, loose pairs or a short run end with all cosines near 1.
    """
    means = np.hstack([table.means(text_ids) for table in tables])
    return np.asarray(means - means.mean(axis=0))
