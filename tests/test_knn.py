import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

from skser import MissingFeatureKNN, make_spd_pipeline
from skser.numerics.spd.hellinger import hellinger_distance


@given(seed=st.integers(0, 999), n_blocks=st.integers(1, 70), k=st.integers(1, 40))
def test_hellinger_search_is_exact(seed, n_blocks, k):
    random = np.random.default_rng(seed)
    X = random.random((45, 2 * n_blocks)) ** 4 * np.tile([1, 0.25], n_blocks)
    queries = np.where(random.random(X[:8].shape) < 0.2, np.nan, X[:8])
    knn = MissingFeatureKNN(metric="hellinger").fit(X[5:], np.arange(40) % 3)
    distances, indices = knn.kneighbors(queries, k)
    expected = np.array([hellinger_distance(query, X[5:], 1e-3) for query in queries])
    np.testing.assert_allclose(distances, np.sort(expected)[:, :k], atol=1e-3)
    np.testing.assert_allclose(distances, np.take_along_axis(expected, indices, 1), atol=1e-3)
    assert all(len(set(row)) == k for row in indices)


def test_hellinger_search_is_exact_on_spd_features(events):
    X = make_spd_pipeline()[:-1].fit_transform(events[0])
    knn = MissingFeatureKNN().fit(X, events[1])
    assert knn.metric_ == "hellinger"
    expected = np.sort([hellinger_distance(query, X, 1e-3) for query in X])[:, :5]
    np.testing.assert_allclose(knn.kneighbors(X)[0], expected, atol=1e-3)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_euclidean_matches_scikit_learn_on_the_reliable_columns(weights, random):
    X, y, mask = 1e4 + random.normal(size=(90, 6)), np.arange(90) % 3, np.arange(6) != 2
    ours = MissingFeatureKNN(4, weights=weights).fit(X[:60], y[:60])
    theirs = KNeighborsClassifier(4, weights=weights).fit(X[:60, mask], y[:60])
    expected = theirs.predict_proba(X[60:, mask])
    np.testing.assert_allclose(ours.predict_proba(X[60:], mask=mask), expected, atol=1e-9)
    np.testing.assert_allclose(
        ours.predict_proba(np.where(mask, X[60:], np.nan)), expected, atol=1e-9
    )


def test_a_query_with_nothing_reliable_gets_the_class_shares(random):
    knn = MissingFeatureKNN().fit(random.random((4, 6)) / 4, ["a", "b", "b", "b"])
    np.testing.assert_allclose(knn.predict_proba(np.full((1, 6), np.nan)), [[0.25, 0.75]])


def test_bad_input_is_refused(random):
    X, y = random.random((4, 6)) / 4, [0, 0, 1, 1]
    knn = MissingFeatureKNN().fit(X, y)
    with pytest.raises(ValueError, match="infinity"):
        knn.predict(X * np.inf)
    with pytest.raises(ValueError, match="mask must be Boolean"):
        knn.predict(X, mask=np.ones(4, bool))
    with pytest.raises(ValueError, match="euclidean"):
        MissingFeatureKNN(metric="hellinger").fit(-X, y)
