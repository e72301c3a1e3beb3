"""The weighted pairwise Chernoff criterion (Loog and Duin, 2004), in whitened coordinates.

With priors p, shares `a = p_i / (p_i + p_j)` and `b = 1 - a`, class covariances
`G_i = (1 - r) S_i + r I`, their mixture `G = a G_i + b G_j` and the mean difference `d`:

    S_ij = G^(-1/2) d d' G^(-1/2) + (log G - a log G_i - b log G_j) / (a b)

Each `S_i` is given as a thin factor, `F_i' F_i`. For `G = r I + B' B`, any matrix function is
`f(G) = f(r) I + B' V diag((f(r + e) - f(r)) / e) V' B`, where `e` and `V` are the eigenvalues and
eigenvectors of the small matrix `B B'`. So every `S_ij` is a combination of the factors' rows and
the two means, and the sum over pairs is kept as coefficients of those rows.
"""

from itertools import combinations

import numpy as np
from scipy.linalg import eigh
from scipy.special import erf

_TINY = 1e-12


def covariance_factor(centred: np.ndarray, max_rank: int) -> np.ndarray:
    """Orthogonal rows `F` with `F' F` the covariance, or its `max_rank` strongest directions."""
    n_samples, n_features = centred.shape
    rank = max(1, min(max_rank, n_samples - 1, n_features))
    if n_samples <= n_features:
        _, vectors = leading_eigenvectors(centred @ centred.T, rank)
        return vectors.T @ centred / np.sqrt(n_samples)
    values, vectors = leading_eigenvectors(centred.T @ centred / n_samples, rank)
    return (vectors * np.sqrt(np.maximum(values, 0))).T


def leading_eigenvectors(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of a symmetric matrix, falling, and their vectors as columns."""
    size = len(matrix)
    if count < size // 5:
        values, vectors = eigh(matrix, subset_by_index=(size - count, size - 1))
        if len(values) == count:  # LAPACK can return fewer from a cluster of equal values.
            return values[::-1], vectors[:, ::-1]
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def pair_weight(squared_distance: float) -> float:
    """Loog's weight, which stops well separated pairs from dominating."""
    squared_distance = max(squared_distance, _TINY)
    return float(erf(np.sqrt(squared_distance / 8)) / (2 * squared_distance))


def chernoff_scatter(
    means: np.ndarray, factors: list[np.ndarray], priors: np.ndarray, r: float, weighted: bool
) -> np.ndarray:
    """The sum over class pairs of `p_i p_j w(trace S_ij) S_ij`, (n_features, n_features)."""
    n_classes = len(means)
    rows = np.vstack([means, *(np.sqrt(1 - r) * factor for factor in factors)])
    stops = n_classes + np.cumsum([len(factor) for factor in factors])
    own = [np.arange(stop - len(factor), stop) for stop, factor in zip(stops, factors, strict=True)]
    gram = rows @ rows.T
    variances = np.maximum(np.diag(gram), _TINY)
    coefficients = np.zeros_like(gram)
    for i, j in combinations(range(n_classes), 2):
        if priors[i] * priors[j] == 0:
            continue
        a = priors[i] / (priors[i] + priors[j])
        both = np.concatenate([own[i], own[j]])
        shares = np.repeat([a, 1 - a], [len(own[i]), len(own[j])])
        used = np.concatenate([[i, j], both])
        block = np.ix_(used, used)
        pair_gram = gram[block]
        pair = _pair_coefficients(pair_gram, shares, variances[both], r, a * (1 - a))
        weight = pair_weight(float(np.vdot(pair, pair_gram))) if weighted else 1.0
        coefficients[block] += priors[i] * priors[j] * weight * pair
    return rows.T @ (coefficients @ rows)


def _pair_coefficients(
    gram: np.ndarray, shares: np.ndarray, variances: np.ndarray, r: float, share_product: float
) -> np.ndarray:
    """`S_ij` in terms of the two means and then the two factors' rows, given their Gram matrix."""
    roots = np.sqrt(shares)
    values, vectors = np.linalg.eigh(roots[:, None] * gram[2:, 2:] * roots)
    values, vectors = np.maximum(values, _TINY), roots[:, None] * vectors
    inverse_root_slope = -1 / (np.sqrt(r * (r + values)) * (np.sqrt(r) + np.sqrt(r + values)))
    correction = vectors @ (inverse_root_slope * ((gram[0, 2:] - gram[1, 2:]) @ vectors))
    difference = np.concatenate([[r**-0.5, -(r**-0.5)], correction])
    logarithms = (vectors * (np.log1p(values / r) / values)) @ vectors.T
    logarithms.flat[:: len(shares) + 1] -= shares * np.log1p(variances / r) / variances
    pair = np.outer(difference, difference)
    pair[2:, 2:] += logarithms / share_product
    return pair
