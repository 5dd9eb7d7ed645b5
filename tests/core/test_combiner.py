from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import FastICA
from threadpoolctl import threadpool_info, threadpool_limits

from cince_index import Combiner, InputError, angular_similarity
from cince_index.arrays import unit
from cince_index.model.steps import fast_ica


def views_of_one_source(count, widths, seed=0, noise=0.5):
    random = np.random.default_rng(seed)
    source = random.standard_normal((count, 4))
    return [
        source @ random.standard_normal((4, w)) + noise * random.standard_normal((count, w)) for w in widths
    ]


def test_two_views_without_a_ridge_give_the_canonical_correlations():
    views = [unit(view) for view in views_of_one_source(2000, [9, 6], noise=2)]
    # Björck and Golub's CCA: the singular values of the product of two orthonormal bases.
    left, right = (np.linalg.qr(view - view.mean(axis=0))[0] for view in views)
    expected = np.linalg.svd(left.T @ right, compute_uv=False)[:4]

    combiner = Combiner.fit(views, 4, ridge=0)
    a, b = views[0] @ combiner.projection[:9], views[1] @ combiner.projection[9:]

    assert [np.corrcoef(a[:, i], b[:, i])[0, 1] for i in range(4)] == pytest.approx(expected, abs=1e-4)


def test_ica_recovers_planted_sources():
    random = np.random.default_rng(1)
    sources = random.exponential(size=(4000, 5)) - 1
    # Far from the origin, scaling to unit length is almost linear.
    view = 100 + sources @ random.standard_normal((5, 12))
    view += 0.1 * random.standard_normal(view.shape)

    components = Combiner.fit([view], 5).components([view])

    correlations = np.corrcoef(sources.T, components.T)[:5, 5:]
    assert correlations.max(axis=1).min() > 0.98
    assert len(set(correlations.argmax(axis=1))) == 5


@pytest.mark.parametrize("width", [2, 20])
def test_fast_ica_finds_the_components_that_scikit_learn_does(width):
    rng = np.random.default_rng(0)
    mixed = rng.exponential(size=(2000, width)) @ rng.standard_normal((width, width))
    centred = mixed - mixed.mean(axis=0)
    expected = FastICA(whiten_solver="eigh", random_state=0).fit_transform(centred)
    np.testing.assert_allclose(centred @ fast_ica(centred), expected, atol=1e-6)


def test_ica_changes_no_similarity(monkeypatch):
    views = views_of_one_source(500, [10, 14])
    with_ica = Combiner.fit(views, 6).transform(views)
    monkeypatch.setattr("cince_index.model.steps._MOST_TOPICS", 0)
    without = Combiner.fit(views, 6)

    assert without.components(views).shape == (500, 0)
    np.testing.assert_allclose(without.transform(views), with_ica, atol=1e-4)


@pytest.mark.parametrize("count", [3, 400])
def test_the_order_of_the_views_changes_nothing(count):
    views = views_of_one_source(count + 50, [12, 20, 12])
    fitted = [view[:count] for view in views]

    forwards, backwards = Combiner.fit(fitted, 10), Combiner.fit(fitted[::-1], 10)

    np.testing.assert_allclose(forwards.transform(views), backwards.transform(views[::-1]), atol=1e-3)


def test_fusing_finds_the_shared_source_better_than_either_view():
    random = np.random.default_rng(2)
    source = unit(random.standard_normal((600, 4)))
    views = [
        source @ np.linalg.qr(random.standard_normal((30, 4)))[0].T + 0.2 * random.standard_normal((600, 30))
        for _ in "ab"
    ]

    def agreement(vectors):
        return np.corrcoef((unit(vectors) @ unit(vectors).T).ravel(), (source @ source.T).ravel())[0, 1]

    assert agreement(Combiner.fit(views, 4).transform(views)) > max(map(agreement, views)) + 0.1


def test_a_fit_reads_a_bounded_seeded_sample_with_fixed_signs():
    views = views_of_one_source(60_000, [5, 7])
    first = Combiner.fit(views)
    unread = np.setdiff1d(np.arange(60_000), np.random.default_rng(0).choice(60_000, 5000, replace=False))
    views[0][unread] = 1

    np.testing.assert_array_equal(Combiner.fit(views).projection, first.projection)
    assert (first.projection.max(axis=0) > -first.projection.min(axis=0)).all()


@settings(max_examples=30)
@given(
    count=st.integers(1, 40),
    widths=st.lists(st.integers(2, 24), min_size=1, max_size=3),
    repeats=st.sampled_from([1, 30]),
    twins=st.booleans(),
    share=st.floats(0.1, 1),
)
def test_few_or_repeated_rows_and_twin_views_give_unit_vectors(count, widths, repeats, twins, share):
    views = [np.repeat(view, repeats, axis=0) for view in views_of_one_source(count, widths)] * (1 + twins)
    dim = max(int(share * sum(widths)), 1)

    vectors = Combiner.fit(views, dim).transform(views)

    assert vectors.shape == (count * repeats, dim)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-4)


def test_a_fit_on_two_rows_still_tells_other_rows_apart():
    views = views_of_one_source(102, [40, 40], noise=2)
    combiner = Combiner.fit([view[:2] for view in views])
    blurred = [view + 0.3 * np.random.default_rng(1).standard_normal(view.shape) for view in views]

    found = (combiner.transform(blurred) @ combiner.transform(views).T).argmax(axis=1)

    assert found.tolist() == list(range(102))


@pytest.mark.parametrize(
    ("views", "dim", "cause"),
    [
        ([], None, "list of 2-D arrays"),
        (np.ones((4, 3)), None, "list of 2-D arrays"),
        ([np.ones((4, 3)), np.ones((5, 3))], None, "same number of rows"),
        ([np.full((4, 3), np.nan)], None, "NaN"),
        ([np.eye(3)], 4, "total width, 3"),
    ],
)
def test_bad_views_are_refused_with_the_cause(views, dim, cause):
    with pytest.raises(InputError, match=cause):
        Combiner.fit(views, dim)


def test_angular_similarity_is_one_a_half_and_zero():
    others = [[3, 0], [0, 2], [-1, 0], [0, 0]]
    assert angular_similarity([[1, 0]] * 4, others).tolist() == pytest.approx([1, 0.5, 0, 0.5])


def test_without_a_ridge_too_few_rows_are_refused():
    with pytest.raises(InputError, match="Use a ridge"):
        Combiner.fit(views_of_one_source(46, [384, 384]), ridge=0)


def test_fits_in_several_threads_leave_the_number_of_blas_threads_as_it_was():
    views = views_of_one_source(200, [8, 6])
    with threadpool_limits(2, user_api="blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        list(pool.map(Combiner.fit, [views] * 12))
        assert threadpool_info() == before
