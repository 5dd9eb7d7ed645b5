"""Make the general fits that are missing from cince_index/model/general/, and the list of English words.

    apt-get install dict-gcide dict-jargon wamerican-large
    python scripts/fit_general.py

Users' vectors depend on a fit for ever, so one that is there is never replaced.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.numpy
from general_texts import jargon, webster

from cince_index import CinceModel, EncoderSet, fit_sample
from cince_index.keywords.frequencies import Frequencies
from cince_index.keywords.sketch import Sketch
from cince_index.keywords.terms import term_set
from cince_index.model import general
from cince_index.model.combiner import Combiner
from cince_index.model.fusion import Fusion
from cince_index.model.moments import Moments
from cince_index.model.stand_ins import encode_stand_ins
from cince_index.runtime.model_files import ModelFiles

# Texts to come may be about anything, so the meaning gets more room than in a fit on a user's own.
MEANING_WIDTH = 384
SKETCH_WIDTH = 640
# They are also longer than a dictionary's paragraphs. These suit passages, and cover long pages.
MEAN_LENGTH = 60.0
LONGEST_NORM = 20.0
RELIABILITY = 0.7  # Their words' frequencies will differ from these.
MODERN_VOCABULARY = "sentence-transformers/all-MiniLM-L6-v2"
WORD_LIST = Path("/usr/share/dict/american-english-large")  # SCOWL, by Kevin Atkinson


def fit(edition, texts):
    encoders = EncoderSet.load(edition)
    documents = encoders.encode(texts, "document")
    queries = encode_stand_ins(encoders, texts)
    views = encoders.split(documents.views)
    combiner = Combiner.fit(views, MEANING_WIDTH, query_views=encoders.split(queries.views))
    sketch = general_sketch(documents.terms, combiner.transform(views))
    CinceModel(encoders, Fusion(MEANING_WIDTH + SKETCH_WIDTH, combiner, sketch)).save(
        general.FOLDER / edition
    )

    if edition in general.EDITIONS_WITH_COVARIANCE:
        # A factor of the covariance stays positive definite in half precision; the covariance may not.
        covariance = Moments.of(documents.views, queries.views).covariance
        factor = np.linalg.cholesky(covariance + 1e-9 * np.eye(len(covariance)))
        path = general.FOLDER / edition / general.COVARIANCE
        safetensors.numpy.save_file({"factor": np.ascontiguousarray(factor, np.float16)}, path)


def general_sketch(terms, meanings):
    """Fit a sketch, and keep only the terms that several texts have."""
    sketch = Sketch.fit(terms, meanings, SKETCH_WIDTH, None)
    fitted = sketch.frequencies
    repeated = fitted.shares * len(terms) > 1.5
    frequencies = Frequencies(fitted.hashes[repeated], fitted.shares[repeated], fitted.texts, MEAN_LENGTH)
    return replace(
        sketch,
        frequencies=frequencies,
        slots=sketch.slots[repeated],
        longest_norm=LONGEST_NORM,
        reliability=RELIABILITY,
    )


def list_words():
    """Save a short hash of each word that a spelling list has, or that an encoder has a token for."""
    hashes = term_set(WORD_LIST.read_text("utf-8"))
    tokenizer = json.loads((ModelFiles(MODERN_VOCABULARY).folder / "tokenizer.json").read_bytes())
    hashes |= term_set(" ".join(token for token in tokenizer["model"]["vocab"] if token.isalpha()))
    short_hashes = np.unique(np.array([hash >> 32 for hash in hashes], dtype=np.uint32))
    safetensors.numpy.save_file({"hashes": short_hashes}, general.WORDS)


def main():
    texts = fit_sample(webster(), 3000) + fit_sample(jargon(), 2000)
    for edition in general.EDITIONS:
        if not CinceModel.exists(general.FOLDER / edition):
            fit(edition, texts)
    list_words()


if __name__ == "__main__":
    main()
