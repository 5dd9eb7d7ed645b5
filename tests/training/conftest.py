import numpy as np
import pytest

from cince_index.training import train_word_trigram

SYNONYMS = [
    ("car", "automobile"),
    ("big", "huge"),
    ("doctor", "physician"),
    ("buy", "purchase"),
    ("quick", "rapid"),
    ("house", "dwelling"),
    ("child", "kid"),
    ("begin", "start"),
]


@pytest.fixture(scope="session")
def synonyms():
    return SYNONYMS


@pytest.fixture(scope="session")
def pairs():
    """Three words, and their synonyms."""
    rng = np.random.default_rng(0)
    chosen = (rng.permutation(SYNONYMS)[:3] for _ in range(100))
    return [(" ".join(words[:, 0]), " ".join(words[:, 1])) for words in chosen]


@pytest.fixture(scope="session")
def word_trigram(pairs, tmp_path_factory):
    return train_word_trigram(pairs, tmp_path_factory.mktemp("trained") / "索引 é", epochs=30)


@pytest.fixture(scope="session")
def bert_tiny():
    return "google/bert_uncased_L-2_H-128_A-2"


@pytest.fixture(scope="session")
def ten_sentences():
    return [
        "The price of bread rose in the spring.",
        "A dog chased the ball across the garden.",
        "She is one of the best doctors in the city.",
        "The train to the coast leaves at noon.",
        "Most of the children walk to school.",
        "He plays the piano and sings in a band.",
        "The roof of the old church fell in a storm.",
        "We drank a cup of tea by the river.",
        "The army lost control of the bridge.",
        "Two of the players were hurt in the game.",
    ]
