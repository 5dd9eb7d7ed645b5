"""An install without transformers gets `tokenizers` 1, and one with it gets version 0."""

import json

from cince_index.runtime import hub
from cince_index.runtime.tokenizer import Tokenizer


def test_a_tokenizer_that_was_saved_to_pad_and_truncate_does_neither():
    saved = (hub.model_folder("sentence-transformers/all-MiniLM-L6-v2") / "tokenizer.json").read_text("utf-8")
    settings = json.loads(saved)
    assert settings["padding"]["strategy"] == {"Fixed": 128}
    assert settings["truncation"]["max_length"] == 128

    tokenizer = Tokenizer(saved)
    assert len(tokenizer.encode("a cat")) == 4
    assert len(tokenizer.encode("cat " * 300)) == 302
