import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_digits, make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import normalize, scale

from skser import KernelWeightedFisherSRC, SparseRepresentationClassifier

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


@given(
    n_atoms=st.integers(3, 300),
    n_features=st.integers(1, 40),
    alpha=st.sampled_from([1e-4, 0.01, 0.3]),
    spread=st.sampled_from([0, 1e-6, 1e-3, 0.1, 10]),
)
def test_codes_are_optimal_even_for_near_duplicates(n_atoms, n_features, alpha, spread):
    random = np.random.default_rng(n_atoms)
    y = np.arange(n_atoms) % 3
    X = random.normal(size=(3, n_features))[y] + spread * random.normal(size=(n_atoms, n_features))
    queries = normalize(np.vstack([random.normal(size=(4, n_features)), X[:1], 0 * X[:1]]))
    src = SparseRepresentationClassifier(alpha, lift=0).fit(X, y)
    codes = src.sparse_codes(queries).toarray()
    correlations = (queries - codes @ normalize(X)) @ normalize(X).T
    assert np.abs(correlations).max() <= alpha * (1 + 1e-5)
    np.testing.assert_allclose(
        correlations[codes != 0], alpha * np.sign(codes[codes != 0]), rtol=1e-5
    )


def test_objective_and_residuals_match_scikit_learns_lasso(random):
    X, y = normalize(random.normal(size=(200, 30))), np.arange(200) % 4
    queries = normalize(random.normal(size=(5, 30)))
    src = SparseRepresentationClassifier(0.02, lift=0).fit(X, y)
    theirs = (
        Lasso(0.02 / 30, fit_intercept=False, tol=1e-10, max_iter=10**5).fit(X.T, queries.T).coef_
    )

    def objective(codes):
        return 0.5 * ((queries - codes @ X) ** 2).sum(axis=1) + 0.02 * np.abs(codes).sum(axis=1)

    np.testing.assert_allclose(
        objective(src.sparse_codes(queries).toarray()), objective(theirs), 1e-6
    )
    residuals = [np.linalg.norm(queries - (theirs * (y == c)) @ X, axis=1) for c in range(4)]
    np.testing.assert_allclose(src.decision_function(queries), -np.transpose(residuals), atol=1e-4)


def test_stopping_early_warns(random):
    X = random.normal(size=(60, 20))
    src = SparseRepresentationClassifier(max_iter=2).fit(X[3:], np.arange(57) % 3)
    with pytest.warns(ConvergenceWarning, match="3 of 3"):
        src.predict(X[:3])


@pytest.mark.parametrize("size", [12, 0.2])
def test_dictionary_size_draws_evenly(size, random):
    y = np.repeat([0, 1, 2], [40, 15, 5])
    src = SparseRepresentationClassifier(dictionary_size=size).fit(random.normal(size=(60, 20)), y)
    np.testing.assert_array_equal(np.bincount(y[src.atom_indices_]), [4, 4, 4])


@pytest.mark.parametrize(
    "classifier",
    [SparseRepresentationClassifier(), KernelWeightedFisherSRC(), KernelWeightedFisherSRC(1)],
    ids=str,
)
def test_two_classes(classifier):
    cancer = load_breast_cancer()
    for X, y in (make_moons(200, noise=0.15, random_state=0), (scale(cancer.data), cancer.target)):
        assert cross_val_score(classifier, X, y, cv=FOLDS).mean() > 0.94


def test_opposite_classes():
    X, y = make_blobs(300, centers=[[3] * 12, [-3] * 12, [9] + [0] * 11], random_state=0)
    assert cross_val_score(SparseRepresentationClassifier(), X, y, cv=FOLDS).mean() > 0.99


def test_digits():
    scores = cross_val_score(KernelWeightedFisherSRC(), *load_digits(return_X_y=True), cv=FOLDS)
    assert scores.mean() >= 0.985
