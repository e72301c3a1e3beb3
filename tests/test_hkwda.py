from itertools import combinations
from math import erf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from sklearn.datasets import load_digits, make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import rbf_kernel

from skser import HKWDA


def matrix_function(function, matrix):
    values, vectors = np.linalg.eigh(matrix)
    return vectors * function(values) @ vectors.T


def plain_chernoff(X, y, r, weighted, alpha):
    """The criterion with dense matrices, for a linear kernel: its eigenvalues and directions."""
    priors = np.bincount(y) / len(y)
    means = [X[y == c].mean(axis=0) for c in range(len(priors))]
    covariances = [np.cov(X[y == c].T, bias=True) for c in range(len(priors))]
    identity = np.eye(X.shape[1])
    within = np.tensordot(priors, covariances, 1) + alpha * X.var(axis=0).sum() / len(X) * identity
    white = matrix_function(lambda v: v**-0.5, within)
    G = [(1 - r) * white @ S @ white + r * identity for S in covariances]
    total = 0
    for i, j in combinations(range(len(priors)), 2):
        a, b = priors[[i, j]] / (priors[i] + priors[j])
        mixed = a * G[i] + b * G[j]
        d = matrix_function(lambda v: v**-0.5, mixed) @ white @ (means[i] - means[j])
        logs = [matrix_function(np.log, matrix) for matrix in (mixed, G[i], G[j])]
        S = np.outer(d, d) + (logs[0] - a * logs[1] - b * logs[2]) / (a * b)
        weight = erf(np.sqrt(np.trace(S)) / (2 * np.sqrt(2))) / (2 * np.trace(S)) if weighted else 1
        total = total + priors[i] * priors[j] * weight * S
    values, vectors = np.linalg.eigh(total)
    return values[::-1], white @ vectors[:, ::-1]


@given(
    sizes=st.lists(st.integers(3, 25), min_size=3, max_size=5),
    r=st.floats(0.05, 1),
    weighted=st.booleans(),
)
def test_matches_the_dense_criterion(sizes, r, weighted):
    random = np.random.default_rng(sum(sizes))
    X = np.vstack(
        [random.normal(random.normal(size=6), random.random(6) * 2, (n, 6)) for n in sizes]
    )
    y = np.repeat(np.arange(len(sizes)), sizes)
    values, directions = plain_chernoff(X, y, r, weighted, alpha=0.1)
    ours = HKWDA(6, kernel="linear", shrinkage=r, weighted=weighted).fit(X, y)
    np.testing.assert_allclose(ours.eigenvalues_, values, atol=1e-7 * values[0])
    expected = (X - X.mean(axis=0)) @ directions[:, :2]
    np.testing.assert_allclose(np.abs(ours.transform(X)[:, :2]), np.abs(expected), atol=1e-5)


def test_with_equal_covariances_it_spans_ldas_subspace(random):
    shared = random.normal(size=(150, 7)) @ (np.eye(7) + 0.3 * random.normal(size=(7, 7)))
    X = np.vstack([shared + mean for mean in random.normal(size=(4, 7))])
    y = np.repeat(np.arange(4), 150)
    ours = HKWDA(3, kernel="linear", weighted=False, alpha=1e-6).fit_transform(X, y)
    assert subspace_angles(ours, LinearDiscriminantAnalysis().fit_transform(X, y)).max() < 1e-5


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_separates_classes_that_differ_only_in_covariance(kernel, random):
    y = np.arange(1200) % 2
    X = random.normal(size=(1200, 6)) * np.array([[3, 3, 1, 1, 1, 1], [1, 1, 3, 3, 1, 1]])[y]
    assert LinearDiscriminantAnalysis().fit(X[:600], y[:600]).score(X[600:], y[600:]) < 0.58
    assert HKWDA(kernel=kernel).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.85


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear", "sigmoid"])
def test_tiny_classes_duplicates_and_wide_data(kernel):
    X, y = make_blobs([1, 2, 20, 6], n_features=100, random_state=0)
    X, y = np.vstack([X, X[y == 2]]), np.hstack([y, y[y == 2]])
    fitted = HKWDA(10, kernel=kernel).fit(X, y)
    assert fitted.transform(X).shape == (49, 10)
    assert fitted.score(X + 0.1, y) == 1


def test_callable_and_precomputed_kernels_match_the_named_one():
    X, y = make_blobs(40, random_state=0)
    named = HKWDA(3, gamma=0.1).fit(X[:30], y[:30]).transform(X[30:])
    called = HKWDA(3, kernel=lambda a, b: np.exp(-0.1 * np.sum((a - b) ** 2))).fit(X[:30], y[:30])
    kernel = rbf_kernel(X, X[:30], gamma=0.1)
    given_whole = HKWDA(3, kernel="precomputed").fit(kernel[:30], y[:30])
    np.testing.assert_allclose(called.transform(X[30:]), named, atol=1e-4)
    np.testing.assert_allclose(given_whole.transform(kernel[30:]), named, atol=1e-4)


def test_priors_move_the_boundary(random):
    X, y = random.normal(size=(200, 2)), np.arange(200) % 2
    assert HKWDA(kernel="linear", priors=[1, 19]).fit(X, y).predict(X).mean() > 0.95


def test_landmarks_lose_little():
    X, y = load_digits(return_X_y=True)
    assert HKWDA(n_landmarks=200).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.97


@pytest.mark.parametrize("options", [{}, {"shrinkage": 1}, {"max_class_rank": 1}])
def test_the_order_of_the_samples_does_not_matter(options, random):
    y = np.arange(250) % 2
    X, order = random.normal(y, 1 + y)[:, None], random.permutation(250)
    first, second = (HKWDA(**options).fit(X[rows], y[rows]) for rows in (order, order[::-1]))
    np.testing.assert_allclose(first.predict_proba(X), second.predict_proba(X), atol=1e-5)


def test_a_far_too_narrow_kernel_stays_finite():
    X, y = make_blobs(60, n_features=4, random_state=0)
    assert np.isfinite(HKWDA(gamma=1).fit(1e9 * X, y).predict_proba(1e9 * X)).all()
