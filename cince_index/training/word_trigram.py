"""Train word + trigram averaging on paraphrases, against the hardest negatives of a mega-batch."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cince_index.arrays import Floats, Ints, unit
from cince_index.encoders.trained.folder import save_trained
from cince_index.encoders.trained.word_trigram import SPLITTERS, Vocabulary, WordTrigram, split_words
from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.progress import report
from cince_index.training.checks import check_positive, check_seed, checked_pairs
from cince_index.training.output import output_folder

WIDTH = 300
BATCH = 100
MARGIN = 0.4
LEARNING_RATE = 0.001
_INITIAL_SPREAD = 0.03
_MAX_TOKENS = 200_000
_SIMILARITIES_AT_ONCE = 2**26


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
    """Train on pairs of texts that mean the same, and write the encoder to the folder `out`.

    Each text's negative is the closest unrelated text among `mega_batch` batches of 100 pairs.
    """
    check_positive(epochs=epochs, mega_batch=mega_batch, whole=True)
    check_seed(seed)
    if parts not in (*SPLITTERS, "both"):
        raise InputError(f"Unknown parts {parts!r}: pass 'words', 'trigrams' or 'both'.")
    texts, links = _distinct_texts(checked_pairs(pairs))
    groups = _paraphrase_groups(links, len(texts))
    random = np.random.default_rng(seed)

    with output_folder(out, overwrite=overwrite) as draft:
        tables = {part: _Table(part, texts, random) for part in SPLITTERS if parts in (part, "both")}
        done = 0
        for pool in _pools(links, epochs, mega_batch, random):
            examples = _with_negatives(list(tables.values()), pool, groups)
            for start in range(0, len(examples), BATCH):
                _step(list(tables.values()), examples[start : start + BATCH])
            done += len(pool)
            report("Training on pairs", done, epochs * len(links))
        vocabularies = {part: table.vocabulary for part, table in tables.items()}
        save_trained(WordTrigram(vocabularies, {part: tables[part].centred() for part in tables}), draft)
    return Path(out)


def _distinct_texts(pairs: list[tuple[str, str]]) -> tuple[list[list[str]], Ints]:
    """The words of each distinct text, and the pairs as (n, 2) numbers of those texts."""
    numbers: dict[str, int] = {}
    spellings = (" ".join(split_words(text.lower())) for pair in pairs for text in pair)
    links = np.array([numbers.setdefault(text, len(numbers)) for text in spellings], dtype=np.int64)
    return [text.split(" ") for text in numbers], links.reshape(-1, 2)


def _paraphrase_groups(links: Ints, n_texts: int) -> Ints:
    """A number for each text, shared by texts that pairs link. Those must not be each other's negatives."""
    graph = sparse.coo_array((np.ones(len(links)), links.T), shape=(n_texts, n_texts))
    count, groups = connected_components(graph, directed=False)
    if count < 2:
        raise InputError("Training needs at least two pairs that are not linked by a shared text. Add pairs.")
    return np.asarray(groups, dtype=np.int64)


def _pools(links: Ints, epochs: int, mega_batch: int, random: np.random.Generator) -> Iterator[Ints]:
    """The shuffled pairs of every epoch, in equal pools: a small last one would have only easy negatives."""
    for _ in range(epochs):
        yield from np.array_split(random.permutation(links), math.ceil(len(links) / (BATCH * mega_batch)))


class _Table:
    """The vectors of words or of trigrams, with an Adam that visits only the rows in a batch."""

    def __init__(self, part: str, texts: list[list[str]], random: np.random.Generator) -> None:
        split = SPLITTERS[part]
        counts = Counter(token for words in texts for token in split(words))
        self.vocabulary = Vocabulary.of([token for token, _ in counts.most_common(_MAX_TOKENS)])
        shape = len(self.vocabulary) + Vocabulary.SPARE_ROWS, WIDTH
        self.vectors = random.standard_normal(shape, dtype=np.float32) * _INITIAL_SPREAD
        self._mean, self._square = np.zeros((2, *shape), dtype=np.float32)
        self._steps = 0

        lengths = np.array([len(split(words)) for words in texts])
        rows = np.fromiter((self.vocabulary[token] for words in texts for token in split(words)), np.int32)
        shares = np.repeat((1 / lengths).astype(np.float32), lengths)
        # (texts, rows), such that `bags @ vectors` is each text's mean.
        self.bags = sparse.csr_array((shares, rows, np.r_[0, lengths.cumsum()]), (len(texts), shape[0]))

    def descend(self, texts: Ints, gradients: Floats) -> None:
        """One step, from the gradients (n, WIDTH) of these texts' means."""
        by_row = self.bags[texts].T.tocsr()
        used = np.flatnonzero(np.diff(by_row.indptr))
        self._steps += 1
        rate = LEARNING_RATE * math.sqrt(1 - 0.999**self._steps) / (1 - 0.9**self._steps)
        row_gradients = by_row[used] @ gradients
        for start in range(0, len(used), 128):  # few enough rows to stay in the processor's cache
            rows, gradient = used[start : start + 128], row_gradients[start : start + 128]
            self._mean[rows] = mean = 0.9 * self._mean[rows] + 0.1 * gradient
            self._square[rows] = square = 0.999 * self._square[rows] + 0.001 * gradient * gradient
            self.vectors[rows] -= rate * mean / (np.sqrt(square) + 1e-8)

    def centred(self) -> Floats:
        """The vectors, shifted so that the training texts' means lie around zero, as the loss saw them."""
        return np.asarray(self.vectors - self.bags.mean(axis=0) @ self.vectors, dtype=np.float32)


def _centred_means(tables: list[_Table], texts: Ints) -> Floats:
    """While negatives are closer than paraphrases, the loss falls fastest by giving all texts one direction.

    Centring shuts that way out. Without it, loose pairs or a short run end with all cosines near 1.
    """
    means = np.hstack([table.bags[texts] @ table.vectors for table in tables])
    return np.asarray(means - means.mean(axis=0))


def _with_negatives(tables: list[_Table], pairs: Ints, groups: Ints) -> Ints:
    """(n, 4): each pair, then each side's closest text of another group. Empty if the pool is one group."""
    texts = pairs.ravel()
    if len(np.unique(groups[texts])) < 2:
        return np.zeros((0, 4), dtype=np.int64)
    closest = hardest_negatives(unit(_centred_means(tables, texts)), groups[texts])
    return np.hstack([pairs, texts[closest].reshape(-1, 2)])


def hardest_negatives(vectors: Floats, groups: Ints) -> Ints:
    """For each of the unit vectors, the row of the closest one in another group."""
    closest = np.empty(len(vectors), dtype=np.int64)
    block = max(1, _SIMILARITIES_AT_ONCE // len(vectors))
    for start in range(0, len(vectors), block):
        rows = slice(start, start + block)
        cosines = vectors[rows] @ vectors.T
        cosines[groups[rows, None] == groups] = -np.inf
        closest[rows] = cosines.argmax(axis=1)
    return closest


def _step(tables: list[_Table], examples: Ints) -> None:
    texts = examples.ravel()
    means = _centred_means(tables, texts).reshape(len(examples), 4, -1)
    gradients = margin_gradients(means).reshape(len(texts), -1)
    gradients -= gradients.mean(axis=0)  # back through the centring
    for table, columns in zip(tables, np.hsplit(gradients, len(tables)), strict=True):
        table.descend(texts, columns)


def margin_gradients(means: Floats) -> Floats:
    """The gradient of the summed margin loss. Both are (n, 4, width): two paraphrases, then their negatives.

    The loss of each side is `max(0, MARGIN - cos(side, other side) + cos(side, its negative))`.
    """
    directions = unit(means)
    sides, partners, negatives = directions[:, :2], directions[:, 1::-1], directions[:, 2:]
    violated = MARGIN + (sides * (negatives - partners)).sum(axis=2, keepdims=True) > 0
    pulls = violated * sides
    gradients = np.concatenate([violated * (negatives - partners) - pulls[:, ::-1], pulls], axis=1)
    across = gradients - directions * (gradients * directions).sum(axis=2, keepdims=True)
    return np.asarray(across / (np.linalg.norm(means, axis=2, keepdims=True) + 1e-9), dtype=np.float32)
