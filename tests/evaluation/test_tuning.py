from dataclasses import replace

import numpy as np
import pytest

from cince_index import Index, InputError
from cince_index.evaluation import JudgedQuery, tune, tuning
from cince_index.evaluation.methods import score_index


@pytest.fixture
def index(grid, words):
    encoders = [words("a"), words("b"), "keywords"]
    with Index.build(grid.documents.values(), list(grid.documents), encoders=encoders) as index:
        yield index


@pytest.fixture
def by_b_alone(grid):
    """All documents with the query's b-word are relevant, and its a-word misleads."""
    queries = [
        JudgedQuery(
            query.text,
            {id: 1 for id, text in grid.documents.items() if text.split()[1] in query.text.split()},
        )
        for query in grid.queries
    ]
    return replace(grid, queries=queries[:25]), replace(grid, queries=queries[25:])


@pytest.mark.parametrize("vector_only", [False, True])
def test_tuning_helps_on_other_queries_and_leaves_documents_alone(index, by_b_alone, vector_only):
    seen, unseen = by_b_alone
    before = [score_index(part, index, vector_only=vector_only).score for part in by_b_alone]
    vector = index.get_vectors(["0-0"])["0-0"]
    result = tune(index, seen.queries, vector_only=vector_only)
    assert result.kept and result.weights == index.model.weights
    assert result.cross_validated > result.before == pytest.approx(before[0])
    assert score_index(unseen, index, vector_only=vector_only).score > before[1] + 5
    assert np.array_equal(index.get_vectors(["0-0"])["0-0"], vector)


def test_trials_score_as_the_installed_weights_do(index, by_b_alone):
    data, options = by_b_alone[0], tuning.candidates(index, vector_only=False)[::8]
    trials = tuning.score_weights(index, data.queries, options, vector_only=False)
    for weights, trial in zip(options, trials, strict=True):
        index.set_weights(weights)
        assert score_index(data, index, vector_only=False).score == pytest.approx(trial.mean())


def test_an_index_that_cannot_gain_is_unchanged_and_encodes_each_query_once(grid, words):
    spy = words("a")
    with Index.build(grid.documents.values(), list(grid.documents), encoders=[spy, words("b")]) as index:
        fingerprint, spy.seen = index.model.fingerprint, []
        assert not tune(index, grid.queries).kept
        assert index.model.fingerprint == fingerprint
    assert len(spy.seen) == len(grid.queries)


def test_a_lucky_candidate_is_seldom_kept():
    rng = np.random.default_rng(0)
    trials = [np.vstack([np.zeros(40), rng.normal(-0.5, 10, (30, 40))]) for _ in range(100)]
    assert all(scores.mean(axis=1).argmax() for scores in trials)
    assert sum(bool(tuning.choose(scores)[0]) for scores in trials) < 20


def test_too_few_queries_and_unknown_records_are_refused(index, grid):
    with pytest.raises(InputError, match=r"needs 20 queries .* not 5"):
        tune(index, grid.queries[:5])
    with pytest.raises(InputError, match="no record 'gone'"):
        tune(index, [*grid.queries, JudgedQuery("a1", {"gone": 1})])
