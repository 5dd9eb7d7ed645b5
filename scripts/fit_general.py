"""Make the general fit that ships in cince_index/model/general/.

    apt-get install dict-gcide dict-jargon
    python scripts/fit_general.py

Users' vectors depend on the result for ever, so the files that were released are never replaced.
"""

from dataclasses import replace

import numpy as np
import safetensors.numpy
from general_texts import jargon, webster

from cince_index import CinceModel, EncoderSet, fit_sample
from cince_index.keywords.sketch import Sketch
from cince_index.model import general
from cince_index.model.combiner import Combiner
from cince_index.model.fusion import Fusion
from cince_index.model.moments import Moments
from cince_index.texts import query_like_spans

# Texts to come may be about anything, so the meaning gets more room than in a fit on a user's own.
MEANING_WIDTH = 384
SKETCH_WIDTH = 640


def main():
    texts = fit_sample(webster(), 3000) + fit_sample(jargon(), 2000)
    encoders = EncoderSet.load("default")
    documents = encoders.encode(texts, "document")
    queries = encoders.encode(query_like_spans(texts), "query")

    combiner = Combiner.fit(
        encoders.split(documents.views), MEANING_WIDTH, query_views=encoders.split(queries.views)
    )
    sketch = Sketch.fit(documents.terms, SKETCH_WIDTH, None)
    repeated = sketch.shares * len(texts) > 1.5
    sketch = replace(sketch, hashes=sketch.hashes[repeated], shares=sketch.shares[repeated])
    fusion = Fusion(MEANING_WIDTH + SKETCH_WIDTH, combiner, sketch)
    CinceModel(encoders, fusion).save(general.FOLDER)

    # A factor of the covariance stays positive definite in half precision; the covariance itself may not.
    covariance = Moments.of(documents.views, queries.views).covariance
    factor = np.linalg.cholesky(covariance + 1e-9 * np.eye(len(covariance)))
    safetensors.numpy.save_file({"factor": np.ascontiguousarray(factor, np.float16)}, general.COVARIANCE)


if __name__ == "__main__":
    main()
