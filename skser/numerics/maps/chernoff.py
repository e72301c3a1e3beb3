"""The weighted pairwise Chernoff criterion (Loog and Duin, 2004), in whitened coordinates.

With priors p, shares `a = p_i / (p_i + p_j)` and `b = 1 - a`, class covariances
`G_i = (1 - r) S_i + r I`, their mixture `G = a G_i + b G_j` and the mean difference `d`:

    S_ij = G^(-1/2) d d' G^(-1/2) + (log G - a log G_i - b log G_j) / (a b)

Each `S_i` is given as a thin factor, `F_i' F_i`. For `G = r I + B' B`, any matrix function is
`f(G) = f(r) I + B' V diag((f(r + e) - f(r)) / e) V' B`, where `e` and `V` are the eigenvalues and
eigenvectors of the small matrix `B B'`. So every `S_ij` is a combination of the factors' rows and
the two means, and the sum over pairs is kept as coefficients of those rows.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.linalg import eigh
from scipy.special import erf

from skser.parallel import in_batches, single_threaded_blas

_TINY = 1e-12
_VALUES_PER_BATCH = 1 << 15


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
        with single_threaded_blas():  # SciPy's BLAS threads would fight NumPy's.
            values, vectors = eigh(matrix, subset_by_index=(size - count, size - 1))
        if len(values) == count:  # LAPACK can return fewer from a cluster of equal values.
            return values[::-1], vectors[:, ::-1]
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def pair_weights(squared_distances: np.ndarray) -> np.ndarray:
    """Loog's weights, which stop well separated pairs from dominating."""
    squared_distances = np.maximum(squared_distances, _TINY)
    return erf(np.sqrt(squared_distances / 8)) / (2 * squared_distances)


def chernoff_scatter(
    means: np.ndarray, factors: list[np.ndarray], priors: np.ndarray, r: float, weighted: bool
) -> np.ndarray:
    """The sum over class pairs of `p_i p_j w(trace S_ij) S_ij`, (n_features, n_features)."""
    rows = np.vstack([means, *(np.sqrt(1 - r) * factor for factor in factors)])
    ranks = [len(factor) for factor in factors]
    row_priors = np.concatenate([priors, np.repeat(priors, ranks)])
    gram = rows @ rows.T
    coefficients = np.zeros(gram.size)
    with single_threaded_blas():
        for used in _rows_of_pairs(ranks):
            cells = used[:, :, None] * len(gram) + used[:, None, :]
            grams, own_priors = gram.take(cells), row_priors[used]
            pairs = _pair_coefficients(grams, own_priors / own_priors[:, :2].sum(1)[:, None], r)
            weights = own_priors[:, 0] * own_priors[:, 1]
            if weighted:
                weights *= pair_weights(np.einsum("pij,pij->p", pairs, grams))
            np.add.at(coefficients, cells.ravel(), (weights[:, None, None] * pairs).ravel())
    return rows.T @ (coefficients.reshape(gram.shape) @ rows)


def _rows_of_pairs(ranks: list[int]) -> Iterator[np.ndarray]:
    """Batches of class pairs of one size, each as the rows of its two means and two factors."""
    stops = len(ranks) + np.cumsum(ranks)
    own = [range(stop - rank, stop) for stop, rank in zip(stops, ranks, strict=True)]
    by_size = defaultdict(list)
    for i, j in combinations(range(len(ranks)), 2):
        by_size[ranks[i] + ranks[j]].append((i, j))
    for size, pairs in by_size.items():
        for batch in in_batches(pairs, -(-_VALUES_PER_BATCH // (2 + size) ** 2)):
            yield np.array([[i, j, *own[i], *own[j]] for i, j in batch])


def _pair_coefficients(grams: np.ndarray, shares: np.ndarray, r: float) -> np.ndarray:
    """Each pair's `S_ij` in terms of its rows, given their Gram matrix and their class's share."""
    factor_grams, roots = grams[:, 2:, 2:], np.sqrt(shares[:, 2:, None])
    values, vectors = np.linalg.eigh(roots * factor_grams * roots.swapaxes(1, 2))
    values, vectors = np.maximum(values, _TINY)[:, None], roots * vectors
    transposed = vectors.swapaxes(1, 2)
    inverse_root_slope = -1 / (np.sqrt(r * (r + values)) * (np.sqrt(r) + np.sqrt(r + values)))
    overlaps = (grams[:, :1, 2:] - grams[:, 1:2, 2:]) @ vectors
    difference = np.empty((len(grams), 1, grams.shape[1]))
    difference[..., :2] = r**-0.5, -(r**-0.5)
    difference[..., 2:] = (inverse_root_slope * overlaps) @ transposed
    logarithms = (vectors * (np.log1p(values / r) / values)) @ transposed
    own = np.arange(logarithms.shape[1])
    variances = np.maximum(factor_grams[:, own, own], _TINY)
    logarithms[:, own, own] -= shares[:, 2:] * np.log1p(variances / r) / variances
    pairs = difference.swapaxes(1, 2) * difference
    pairs[:, 2:, 2:] += logarithms / (shares[:, 0] * shares[:, 1])[:, None, None]
    return pairs
