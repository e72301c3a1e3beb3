"""Kernel ridge regression on landmarks, and the temperature that calibrates its scores."""

from functools import reduce

import numpy as np
from scipy.linalg import cho_solve
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from skser.numerics.kernel_space import rbf

_JITTER = 1e-5


class RidgeProblem:
    """Weighted least squares from kernel values to one-hot labels, penalised by the kernel norm.

    The normal equations are summed fold by fold, so leaving a fold out costs only one more solve.
    """

    def __init__(self, landmarks: np.ndarray, n_classes: int, penalty: float):
        self._landmarks = landmarks = landmarks.astype(np.float32)
        self._squares = (landmarks**2).sum(axis=1)
        self._n_classes = n_classes
        kernel = rbf(landmarks, landmarks, self._squares)
        self._penalty = np.float32(penalty) * kernel
        # Centred kernel values lose less in float32, and leave only the priors to the intercept.
        self._centre = kernel.mean(axis=0)

    def design(self, rows: np.ndarray) -> np.ndarray:
        """Centred kernel values, and a last column of ones."""
        design = np.ones((len(rows), len(self._landmarks) + 1), np.float32)
        kernel = rbf(rows.astype(np.float32, copy=False), self._landmarks, self._squares)
        np.subtract(kernel, self._centre, out=design[:, :-1])
        return design

    def equations(self, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """These rows' part of the normal equations: the matrix, then the right-hand sides."""
        design = self.design(rows)
        roots = np.sqrt(weights, dtype=np.float32)[:, None]
        design *= roots
        targets = roots * (labels[:, None] == np.arange(self._n_classes))
        return np.hstack([design.T @ design, design.T @ targets])

    def solve(self, parts: list[np.ndarray]) -> np.ndarray:
        """Coefficients of the `design` columns, (n_landmarks + 1, n_classes)."""
        equations = reduce(np.add, parts)
        size = len(equations)
        matrix = equations[:, :size].astype(np.float64)
        jitter = _JITTER * max(np.trace(matrix[:-1, :-1]) / size, 1e-3)
        matrix[:-1, :-1] += self._penalty
        # Rounding in float32 can leave the matrix of near-duplicate rows slightly indefinite.
        while True:
            matrix.flat[:: size + 1] += jitter
            try:
                factor = np.linalg.cholesky(matrix.T)  # SciPy's would hold the GIL.
            except np.linalg.LinAlgError:
                jitter *= 10
            else:
                return cho_solve((factor.T, False), equations[:, size:], check_finite=False)

    def uncentred(self, solution: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of plain kernel values, and the intercept."""
        return solution[:-1], solution[-1] - self._centre @ solution[:-1]


def fit_sharpness(scores: np.ndarray, labels: np.ndarray, n_independent: int) -> float:
    """The factor on held-out `scores` whose softmax has the least log loss.

    As in Platt's method, labels are softened by what `n_independent` samples cannot show, so the
    factor stays finite when they are all classified rightly.
    """
    doubt = 1 / (n_independent + 2)

    def loss(log_factor: float) -> float:
        logs = log_softmax(np.exp(log_factor) * scores, axis=1)
        return -float(
            (1 - doubt) * logs[np.arange(len(labels)), labels].mean() + doubt * logs.mean()
        )

    best = minimize_scalar(loss, bounds=(-1, 5), method="bounded", options={"xatol": 0.01})
    return float(np.exp(best.x))
