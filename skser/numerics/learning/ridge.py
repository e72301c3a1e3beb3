"""The normal equations of kernel ridge regression on landmarks."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from skser.numerics.learning.kernel_space import rbf

_JITTER = 2e-5


class RidgeProblem:
    """Weighted least squares from kernel values to targets, penalised by the kernel norm.

    The normal equations are summed fold by fold, so leaving a fold out costs only one more solve.
    """

    def __init__(self, landmarks: np.ndarray, penalty: float, typical_rows: np.ndarray):
        self._landmarks = landmarks = landmarks.astype(np.float32)
        self._penalty = rbf(landmarks, landmarks)
        # Centred kernel values lose less in float32, and leave only the priors to the intercept.
        self._centre = self._kernel(typical_rows).mean(axis=0)
        self._penalty *= np.float32(penalty)

    def equations(self, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """These rows' part of the normal equations: the matrix, then the right-hand sides.

        `targets` is (n_rows, n_targets), with any real values.
        """
        size = len(self._landmarks)
        columns = np.empty((len(rows), size + 1 + targets.shape[1]), np.float32)
        np.subtract(self._kernel(rows), self._centre, out=columns[:, :size])
        columns[:, size] = 1
        columns[:, size + 1 :] = targets
        columns *= np.sqrt(weights, dtype=np.float32)[:, None]
        return (columns.T @ columns)[: size + 1]

    def solve(self, parts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of kernel values, (n_landmarks, n_targets), and the intercept."""
        size = len(self._landmarks) + 1
        matrix = np.empty((size, size), np.float32)
        jitter = _JITTER * max(sum(np.trace(part[:-1, : size - 1]) for part in parts) / size, 1e-3)
        # Rounding in float32 can leave the matrix of near-duplicate rows slightly indefinite.
        while True:
            matrix[:] = parts[0][:, :size]
            for part in parts[1:]:
                matrix += part[:, :size]
            matrix[:-1, :-1] += self._penalty
            matrix.flat[:: size + 1] += jitter
            try:
                factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
                break
            except np.linalg.LinAlgError:
                jitter *= 10
        solution = cho_solve(factor, sum(part[:, size:] for part in parts), check_finite=False)
        return solution[:-1], solution[-1] - self._centre @ solution[:-1]

    def _kernel(self, rows: np.ndarray) -> np.ndarray:
        return rbf(rows.astype(np.float32, copy=False), self._landmarks)
