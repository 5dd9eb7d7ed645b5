"""Word vectors for CoSal: a GloVe or fastText text file, or a transformer's input embeddings."""

from array import array
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from cince_index.arrays import unit
from cince_index.encoders.trained.cosal import Lexicon
from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.progress import report

_FILE_SUFFIXES = {".txt", ".vec", ".bin", ".gz", ".zip"}
_CURE = "Pass an unpacked GloVe .txt or fastText .vec file in UTF-8: a word and its numbers on each line."


def load_lexicon(source: PathLike) -> Lexicon:
    """The vectors in a text file, or else those of the transformer with this folder or hub name."""
    path = Path(source)
    if path.is_dir() or not (path.exists() or path.suffix.lower() in _FILE_SUFFIXES):
        return _input_embeddings(source)
    try:
        return _text_file(path)
    except (OSError, UnicodeError) as error:
        raise InputError(f"Can't read {path} ({error}). {_CURE}") from error


def _text_file(path: Path) -> Lexicon:
    words: list[str] = []
    numbers = array("f")
    width, promised = 0, None
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            # Not `split()`: real files have words that are, or hold, Unicode spaces.
            fields = [field for field in line.rstrip("\n").replace("\t", " ").split(" ") if field]
            if not fields:
                continue
            if not width and len(fields) == 2 and all(field.isdecimal() for field in fields):
                promised, width = map(int, fields)  # fastText's header
                continue
            width = width or len(fields) - 1
            try:
                word, vector = _entry(fields, width)
            except ValueError as error:
                raise InputError(f"Line {number} of {path} is malformed ({error}). {_CURE}") from error
            words.append(word)
            numbers.extend(vector)
            if number % 10_000 == 0:
                report("Reading word vectors", number, promised)
    if len(words) < 2:
        raise InputError(f"{path} holds fewer than two word vectors. {_CURE}")
    if promised not in (None, len(words)):
        raise InputError(
            f"{path} holds {len(words)} words, but its first line says {promised}. Fetch it again."
        )
    vectors = np.frombuffer(numbers, dtype=np.float32).reshape(len(words), width)
    if broken := np.flatnonzero(~np.isfinite(vectors).all(axis=1)).tolist():
        raise InputError(
            f"The vector of {words[broken[0]]!r} in {path} holds NaN or infinity. Remove its line."
        )
    return Lexicon(words, unit(vectors))


def _entry(fields: list[str], width: int) -> tuple[str, list[float]]:
    """A line's word and vector. GloVe has a few words with spaces in them, such as ". . ."."""
    word = fields[:-width]
    if width < 2 or not word or (len(word) > 1 and _is_decimal(word[-1])):
        raise ValueError(f"it has {len(fields) - 1} values after the word, where {max(width, 2)} are needed")
    return " ".join(word), [float(field) for field in fields[-width:]]


def _is_decimal(field: str) -> bool:
    return "." in field and field.lstrip("-").replace(".", "", 1).isdecimal()


def _input_embeddings(name: PathLike) -> Lexicon:
    from transformers import AutoTokenizer  # takes seconds, and a text file doesn't need it

    from cince_index.training.pretrained import pretrained, pretrained_model

    tokenizer = Tokenizer.from_str(pretrained(AutoTokenizer, name).backend_tokenizer.to_str())
    tokenizer.no_truncation()
    tokenizer.no_padding()
    table = pretrained_model(name).get_input_embeddings().weight.detach().numpy()
    tokens = [[row] for row in range(tokenizer.get_vocab_size())]
    words = [word.strip() for word in tokenizer.decode_batch(tokens, skip_special_tokens=True)]
    return Lexicon(words, unit(table[: len(words)]), tokenizer)
