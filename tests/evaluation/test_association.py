import math
from types import SimpleNamespace

import pytest

from cince_index import InputError
from cince_index.evaluation import weat


def direction(word):
    """Read a word as an angle in degrees. A question mark has no vector."""
    if word == "?":
        return 0, 0
    angle = math.radians(float(word))
    return math.cos(angle), math.sin(angle)


def compass(words):
    return [direction(word) for word in words]


MODEL = SimpleNamespace(encode_documents=compass, encode_queries=compass)
EAST = ["0", "360"]
WEST = ["180", "-180"]


def test_effect_size_and_p_value_are_those_worked_out_by_hand():
    x = ["0", "60"]  # Their associations with the east are 2 and 1.
    y = ["120", "180"]  # Theirs are -1 and -2.
    assert weat(MODEL, x, y, EAST, WEST) == pytest.approx((3 / math.sqrt(10 / 3), 1 / 6))
    assert weat(MODEL, y, x, EAST, WEST) == pytest.approx((-3 / math.sqrt(10 / 3), 1))
    assert weat(MODEL, x, y, EAST, EAST) == (0, 1)


@pytest.mark.parametrize(
    ("x", "message"), [(["0"], "X has 1 word"), (["0", "?"], "no vector for '\\?'"), ("01", "list")]
)
def test_lists_that_cannot_be_tested_are_refused(x, message):
    with pytest.raises(InputError, match=message):
        weat(MODEL, x, WEST, EAST, WEST)
