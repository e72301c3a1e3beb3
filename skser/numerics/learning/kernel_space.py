"""The RBF kernel, and coordinates in the space that a kernel's landmarks span."""

from contextlib import suppress

import numpy as np
from scipy.linalg.lapack import dtrtri

from skser.parallel import single_threaded_blas

_LEAST_EIGENVALUE = 1e-11  # Of the largest.


def squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def rbf(
    rows: np.ndarray, landmarks: np.ndarray, squares: np.ndarray | None = None, gamma: float = 1
) -> np.ndarray:
    """`exp(-gamma * |row - landmark|^2)`. The landmarks' `squares` can be given to save time."""
    squares = squared_norms(landmarks) if squares is None else squares
    return rbf_of_products(rows @ landmarks.T, squared_norms(rows), squares, gamma)


def rbf_of_products(
    exponents: np.ndarray, row_squares: np.ndarray, squares: np.ndarray, gamma: float = 1
) -> np.ndarray:
    """Turn the products of rows and landmarks into their kernel values, in place."""
    exponents *= 2 * gamma
    exponents -= gamma * squares
    exponents -= gamma * row_squares[:, None]
    # Lower values would lead to denormals, and higher ones come only from rounding.
    return np.exp(exponents.clip(-30, 0, out=exponents), out=exponents)


def inverse_cholesky(matrix: np.ndarray) -> np.ndarray:
    """The upper triangle `W` for which `W' matrix W` is the identity."""
    upper = np.linalg.cholesky(matrix).T
    with single_threaded_blas():  # SciPy's BLAS threads would fight NumPy's.
        return dtrtri(upper, overwrite_c=True)[0]


def orthonormal_basis(gram: np.ndarray) -> np.ndarray:
    """The map from kernel values to orthonormal coordinates, given the landmarks' kernel.

    Directions whose eigenvalues are negative or lost in rounding are dropped.
    """
    with suppress(np.linalg.LinAlgError):
        basis = inverse_cholesky(gram)
        # The product bounds the condition number, so there is nothing to drop.
        if np.einsum("ij,ij->", basis, basis) * np.trace(gram) < 1 / _LEAST_EIGENVALUE:
            return basis
    values, vectors = np.linalg.eigh(gram)
    keep = values > _LEAST_EIGENVALUE * np.abs(values).max()
    if not keep.any():  # All samples are the same.
        return np.zeros((len(values), 1))
    return vectors[:, keep] / np.sqrt(values[keep])
