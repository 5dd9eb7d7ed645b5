"""Runs a cross-encoder, or any model for classifying pairs of texts, in ONNX Runtime."""

from cince_index.arrays import Floats
from cince_index.errors import EncoderError, InputError
from cince_index.runtime.model_files import ModelFiles
from cince_index.runtime.refusal import UnsupportedModelError


class PairClassifier:
    """Gives a model's logits for two texts. It is thread-safe."""

    def __init__(self, files: ModelFiles, precision: str = "int8") -> None:
        # These are slow to import, and most programs never verify a paraphrase.
        from cince_index.runtime.onnx_cache import converted
        from cince_index.runtime.session import TOKENIZER, Recipe, Session
        from cince_index.runtime.tokenizer import Tokenizer

        try:
            model = converted(files, Recipe(precision, "classifier"))
        except UnsupportedModelError as error:
            raise EncoderError(f"The classifier {files.name} can't run in ONNX: {error}.") from error
        self.folder = model.folder
        self._session = Session(model.folder)
        self._tokenizer = Tokenizer((model.folder / TOKENIZER).read_text("utf-8"))
        self._window = model.window

    def fits(self, first: str, second: str) -> bool:
        """Say whether the model takes as many tokens as these texts have."""
        ids, _ = self._tokenizer.encode_pair(first, second)
        return len(ids) <= self._window

    def logits(self, first: str, second: str) -> Floats:
        """Return one number for each of the model's labels."""
        ids, types = self._tokenizer.encode_pair(first, second)
        if len(ids) > self._window:
            raise InputError(f"These two texts have {len(ids)} tokens, and the model takes {self._window}.")
        [[logits]] = self._session.run(ids, types=types)
        return logits  # type: ignore[no-any-return]
