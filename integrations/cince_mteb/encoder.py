"""Gives mteb the portable vectors of a model that is already fitted."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
from mteb import TaskMetadata
from mteb.similarity_functions import cos_sim, pairwise_cos_sim
from mteb.types import Array, PromptType
from numpy.typing import NDArray

from cince_index import CinceModel, InputError
from cince_mteb.inputs import check_options, texts_of
from cince_mteb.meta import model_meta


class CinceEncoder:
    """Lets mteb score a fixed model's portable vectors on any kind of text task. It fits nothing.

    Args:
        model: For example `CinceModel.general("default")`, or `CinceModel.load(folder)`.

    Attributes:
        model: That model.
        mteb_model_meta: The name and revision under which mteb keeps the results.

    Raises:
        InputError: `model` is no `CinceModel`.
        EncoderError: One of its encoders can't be loaded.
    """

    def __init__(self, model: CinceModel) -> None:
        if not isinstance(model, CinceModel):
            raise InputError(
                f"CinceEncoder needs a CinceModel, not {model!r:.60}. "
                "Pass CinceModel.general(preset) or CinceModel.load(folder)."
            )
        self.model = model
        name = f"{model.preset}-general" if model.preset else "fixed"
        settings = {"fingerprint": model.fingerprint, "weights": asdict(model.weights)}
        self.mteb_model_meta = model_meta(name, model.encoders, settings, dim=model.dim)

    def encode(
        self,
        inputs: Iterable[Any],
        *,
        task_metadata: TaskMetadata,
        hf_split: str,
        hf_subset: str,
        prompt_type: PromptType | None = None,
        **kwargs: Any,
    ) -> NDArray[np.float32]:
        """Return an (n, dim) array with a unit vector for each text. mteb calls this.

        Args:
            inputs: mteb's batches of texts.
            task_metadata: The task. All tasks get the same vectors.
            hf_split: The task's split, which changes nothing.
            hf_subset: The task's subset, which changes nothing.
            prompt_type: The texts are encoded as queries if this says so, and otherwise as documents.
            **kwargs: mteb's `batch_size` and `show_progress_bar`.

        Raises:
            InputError: There is another option, or a text is too long.
            EncoderError: An encoder fails.
        """
        check_options(kwargs)
        if prompt_type == PromptType.query:
            return self.model.encode_queries(texts_of(inputs))
        return self.model.encode_documents(texts_of(inputs))

    def similarity(self, embeddings1: Array, embeddings2: Array) -> Array:
        """Return the (n, m) cosines of each vector with each of some others.

        Args:
            embeddings1: One vector, or n of them.
            embeddings2: One vector, or m of them.
        """
        return cos_sim(embeddings1, embeddings2)

    def similarity_pairwise(self, embeddings1: Array, embeddings2: Array) -> Array:
        """Return the cosine of each of n pairs of vectors.

        Args:
            embeddings1: The first vector of each pair.
            embeddings2: The second vector of each pair.
        """
        return pairwise_cos_sim(embeddings1, embeddings2)
