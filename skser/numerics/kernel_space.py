"""The RBF kernel, and coordinates in the space that a kernel's landmarks span."""

from contextlib import suppress

import numpy as np
from scipy.linalg.lapack import dtrtri

from skser.parallel import single_threaded_blas

_LEAST_EIGENVALUE = 1e-11  # Of the largest.


def rbf(rows: np.ndarray, landmarks: np.ndarray, landmark_squares: np.ndarray) -> np.ndarray:
    """`exp(-|row - landmark|^2)`, of shape (n_rows, n_landmarks)."""
    exponents = rows @ landmarks.T
    exponents *= 2
    exponents -= landmark_squares
    exponents -= np.einsum("ij,ij->i", rows, rows)[:, None]
    return np.exp(np.maximum(exponents, -30, out=exponents), out=exponents)  # No denormals.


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
