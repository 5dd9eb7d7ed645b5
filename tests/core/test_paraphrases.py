from itertools import combinations

import numpy as np
import pytest

from cince_index import CinceModel, Index, InputError
from cince_index.arrays import unit
from cince_index.search.paraphrases import pairs

PAIRS = [
    ("How do I reset my password?", "How can I reset my password?", True),
    ("When will my order arrive?", "When is my order going to arrive?", True),
    ("Is the motor waterproof?", "Can the motor get wet?", True),
    ("How do I charge the battery?", "How do I remove the battery?", False),
    ("Do you ship to Spain?", "Which oil suits the chain?", False),
]


class Angles:
    """The text "30" is the unit vector at 30 degrees."""

    def encode_documents(self, texts):
        angles = np.radians([float(text) if text[:1].isdigit() else 0 for text in texts])
        return np.stack([np.cos(angles), np.sin(angles)], axis=1)

    encode_queries = encode_documents


def index_of_angles(texts):
    index = Index.create(CinceModel.passthrough(Angles()))
    index.add(texts, texts)
    return index


def respaced(labelled):
    """Make ten different pairs of each, which all score alike."""
    return [(first, second + " " * spaces, same) for first, second, same in labelled for spaces in range(10)]


@pytest.fixture
def index(articles):
    return Index.build([*articles.values(), *(first for first, _, _ in PAIRS)], encoders="fast")


def test_paraphrases_are_found_with_the_score_of_similarity_or_not_at_all(index):
    [hit] = index.paraphrases(PAIRS[0][1])
    assert hit.text == PAIRS[0][0]
    assert hit.score == pytest.approx(index.model.similarity([hit.text], [PAIRS[0][1]])[0], abs=1e-5)
    assert index.paraphrases("Do you sell helmets?") == []
    assert index.paraphrases(PAIRS[0][1], filter={"tenant": "b"}) == []


def test_groups_and_lookups_have_no_cap(index):
    ids = index.add(["Where is my parcel?"] * 700 + ["Where's my parcel?"] * 300)
    assert index.duplicates() == [ids]
    assert index.duplicates(1) == [ids[:700], ids[700:]]
    assert len(index.paraphrases("Where is my parcel")) == 1000


def test_a_chain_of_close_texts_is_not_one_group():
    groups = index_of_angles([str(angle) for angle in range(0, 180, 10)]).duplicates(
        1 - 25 / 180, verify=False
    )
    assert sum(map(len, groups)) >= 16
    assert all(abs(int(a) - int(b)) <= 25 for group in groups for a, b in combinations(group, 2))


def test_a_large_group_of_different_texts_stays_whole():
    texts = [f"{n / 1000:.3f}" for n in range(2500)]
    assert index_of_angles([*texts, "90"]).duplicates(verify=False) == [texts]


def test_duplicates_keep_to_the_filter_and_an_empty_index_has_none():
    index = index_of_angles([])
    assert index.duplicates() == index.paraphrases("1") == []
    index.add(["1", "1", "2", "2"], list("abcd"), [{"tenant": n % 2} for n in range(4)])
    assert index.duplicates(filter={"tenant": 1}, verify=False) == [["b", "d"]]
    assert index.duplicates(filter={"tenant": 1}) == []


def test_cells_find_the_pairs_of_an_exact_search(monkeypatch):
    random = np.random.default_rng(0)
    originals = random.standard_normal((3000, 32))
    vectors = unit(np.vstack([originals, originals + 0.3 * random.standard_normal(originals.shape)]))
    exact = pairs.close_pairs(vectors, 0.85, cluster_width=32)
    monkeypatch.setattr(pairs, "ALL_PAIRS_UP_TO", 1000)

    found = pairs.close_pairs(vectors, 0.85, cluster_width=32)

    assert exact.nnz > 5900
    assert (found > exact).nnz == 0
    assert found.nnz >= 0.98 * exact.nnz


@pytest.mark.parametrize("all_pairs_up_to", [10_000, 1000])
def test_the_nearest_earlier_vector_is_found(monkeypatch, all_pairs_up_to):
    rng = np.random.default_rng(0)
    originals = rng.standard_normal((3000, 32))
    vectors = unit(np.vstack([originals, originals + 0.2 * rng.standard_normal(originals.shape)]))
    monkeypatch.setattr(pairs, "ALL_PAIRS_UP_TO", all_pairs_up_to)

    positions, cosines = pairs.nearest_earlier(vectors, 4, cluster_width=32)

    assert np.mean(positions[3000:, 0] == np.arange(3000)) >= 0.98
    assert ((positions < np.arange(6000)[:, None]) | np.isinf(cosines)).all()


def test_calibration_reports_what_it_reaches_on_pairs_that_it_did_not_see():
    labelled = [("0", str(angle), angle <= 20) for angle in range(1, 41)]
    result = index_of_angles([]).calibrate(labelled, verify=False)

    assert result == pytest.approx(1 - 20 / 180, abs=1e-5)
    assert (result.precision, result.recall) == (1, 0.95)  # The farthest true pair is missed when held out.


@pytest.mark.parametrize(("same", "others"), [(1, 1), (9, 20), (20, 9), (20, 0)])
def test_calibration_needs_ten_different_pairs_of_each_label(same, others):
    labelled = [("0", str(angle), angle < 50) for angle in [*range(same), *range(50, 50 + others)]]
    index = index_of_angles([])
    with pytest.raises(InputError, match=f"at least 10 .* got {same} and {others}"):
        index.calibrate(labelled * 10, verify=False)
    assert index.threshold == 0.77


def test_calibration_refuses_pairs_that_it_cannot_separate_and_stores_nothing():
    index = index_of_angles([])
    with pytest.raises(InputError, match="No threshold separates"):
        index.calibrate([("0", str(angle), angle % 2 == 0) for angle in range(1, 41)], verify=False)
    assert index.threshold == 0.77


def test_a_threshold_that_counts_on_the_verifier_is_not_used_without_it(index):
    labelled = [
        ("Can I get my money back?", "How do I request a refund?", True),
        ("The parcel is late", "My package is delayed", True),
        ("The lamp is broken", "The light doesn't work", True),
        ("Take 5 mg a day", "Take 50 mg a day", False),
        ("Turn the alarm on", "Turn the alarm off", False),
    ]
    labelled = respaced(labelled)
    with pytest.raises(InputError, match="No threshold separates"):
        index.calibrate(labelled, verify=False)
    result = index.calibrate(labelled)
    index.add(["How do I request a refund?"])

    assert index.threshold == result < 0.77
    assert result.precision == 1
    assert len(index.paraphrases("Can I get my money back?")) == 1
    assert index.paraphrases("Can I get my money back?", verify=False) == []
    index.refit()
    assert 0.58 < index.threshold < 0.77


def test_calibration_is_stored_and_done_again_by_a_refit(index, tmp_path):
    def lowest_true_score(model):
        return min(model.similarity([a], [b])[0] for a, b, same in PAIRS if same)

    assert index.calibrate(respaced(PAIRS[:3] + PAIRS[4:]), verify=False) == pytest.approx(
        lowest_true_score(index.model), abs=1e-5
    )
    before, fingerprint = index.threshold, index.model.fingerprint
    index.add([f"The motor of model {n} is sealed against rain." for n in range(100)])
    assert index.model.fingerprint == fingerprint
    index.save(tmp_path)

    with Index.open(tmp_path) as reopened:
        assert reopened.threshold == before
        reopened.refit()
        assert reopened.threshold == pytest.approx(lowest_true_score(reopened.model), abs=1e-5)
        assert reopened.threshold != pytest.approx(before, abs=1e-3)


def test_calibration_finds_the_best_f1_or_the_wanted_precision():
    labels = {9: True, 18: True, 27: False, 36: True, 45: True, 54: False, 63: False}
    few = [("0", str(angle), same) for angle, same in labels.items()]
    labelled = respaced(few)
    index = index_of_angles([])

    assert index.calibrate(labelled, verify=False) == pytest.approx(1 - 45 / 180, abs=1e-5)
    assert index.calibrate(labelled, precision=0.9, verify=False) == pytest.approx(1 - 18 / 180, abs=1e-5)
    with pytest.raises(InputError, match="No threshold reaches"):
        index.calibrate(respaced([("0", "5", False), *few[:2], *few[5:] * 3]), precision=0.9, verify=False)
    assert index.threshold == pytest.approx(0.9, abs=1e-5)


@pytest.mark.parametrize(
    "pair", [1, "abc", ("1", "2"), ("1", "2", "yes"), {"a": "1", "b": "2", "same": True}]
)
def test_what_is_no_labelled_pair_is_refused(pair):
    with pytest.raises(InputError, match=r"pairs\[1\] must be"):
        index_of_angles([]).calibrate([("1", "2", False), pair])


@pytest.mark.parametrize("threshold", [0.3, 1.1, float("nan"), "high"])
def test_a_threshold_that_is_no_score_is_refused(threshold):
    with pytest.raises(InputError, match="threshold"):
        index_of_angles(["1"]).duplicates(threshold)
