"""RBF kernel ridge regression on landmarks, with held-out scores at little extra cost."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from skser.numerics.learning.kernel_space import rbf, rbf_of_products, squared_norms
from skser.numerics.learning.products import row_products
from skser.numerics.learning.ridge import RidgeProblem
from skser.numerics.learning.scaling import Scaling
from skser.parallel import in_batches, parallel_batches, parallel_map, single_threaded_blas
from skser.persistence.state import State

_ROWS_PER_BATCH = 2048
_ROWS_SCORED_AT_ONCE = _TYPICAL_ROWS = 256
_EQUATIONS_PER_JOB = 4  # Held at once, each a matrix of n_landmarks squared.


class KernelMachine(NamedTuple):
    """`exp(-|scaling.apply(x) - landmarks|^2) @ dual_coef + intercept`."""

    scaling: Scaling
    landmarks: np.ndarray
    landmark_squares: np.ndarray
    dual_coef: np.ndarray  # In Fortran order, which `row_products` reads fastest.
    intercept: np.ndarray

    def scores(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_targets). A row's scores do not depend on the other rows."""
        scores = np.empty((len(X), len(self.intercept)))
        for rows, out in zip(
            *(in_batches(a, _ROWS_SCORED_AT_ONCE) for a in (X, scores)), strict=True
        ):
            scaled = self.scaling.apply(rows).astype(self.landmarks.dtype, copy=False)
            products = row_products(scaled, self.landmarks)
            values = rbf_of_products(products, squared_norms(scaled), self.landmark_squares)
            np.add(row_products(values, self.dual_coef.T), self.intercept, out=out)
        return scores

    def times(self, gains: np.ndarray) -> "KernelMachine":
        """The machine whose scores are these times `gains`."""
        dual_coef = np.asfortranarray(self.dual_coef * gains)
        return self._replace(dual_coef=dual_coef, intercept=self.intercept * gains)

    def beside(self, other: "KernelMachine") -> "KernelMachine":
        """One machine with the targets of both, which must have the same landmarks and scaling."""
        return self._replace(
            dual_coef=np.asfortranarray(np.hstack([self.dual_coef, other.dual_coef])),
            intercept=np.r_[self.intercept, other.intercept],
        )

    def arrays(self) -> dict[str, np.ndarray]:
        fitted = {
            "landmarks": self.landmarks,
            "dual_coef": self.dual_coef,
            "intercept": self.intercept,
        }
        return self.scaling.arrays() | fitted

    @classmethod
    def from_state(
        cls, state: State, n_features: int | None, n_targets: int | None
    ) -> "KernelMachine":
        """The machine whose `arrays` the state holds."""
        landmarks = state.array("landmarks", None, None)
        landmarks = np.ascontiguousarray(landmarks, np.result_type(landmarks, np.float32))
        scaling = Scaling.from_state(state, n_features, landmarks.shape[1])
        dual_coef = state.array("dual_coef", len(landmarks), n_targets)
        dual_coef = np.asfortranarray(dual_coef, landmarks.dtype)
        intercept = state.array("intercept", dual_coef.shape[1])
        return cls(scaling, landmarks, squared_norms(landmarks), dual_coef, intercept)


def fit_kernel_machine(
    scaled: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    folds: np.ndarray,
    landmarks: np.ndarray,
    scaling: Scaling,
    alpha: float,
    held_out: np.ndarray,
    n_jobs: int | None,
) -> tuple[KernelMachine, np.ndarray]:
    """The machine from all rows, and the scores of the rows `held_out` without their own fold.

    The rows and landmarks are float32, and have been through `scaling`.
    """

    def equations(batch: tuple[int, np.ndarray]) -> tuple[int, np.ndarray]:
        fold, rows = batch
        return fold, problem.equations(scaled[rows], targets[rows], weights[rows])

    def solve_without(fold: int | None) -> tuple[np.ndarray, np.ndarray]:
        """With only one fold, there is none to leave out."""
        dual_coef, intercept = problem.solve(
            [part for other, part in parts.items() if other != fold or len(parts) == 1]
        )
        for places in in_batches(np.flatnonzero(folds[held_out] == fold), _ROWS_PER_BATCH):
            scores[places] = rbf(scaled[held_out[places]], landmarks) @ dual_coef + intercept
        return dual_coef, intercept

    with single_threaded_blas():
        problem = RidgeProblem(landmarks, alpha, scaled[:: 1 + len(scaled) // _TYPICAL_ROWS])
    members = {
        fold: np.flatnonzero((folds == fold) & (weights > 0)) for fold in np.unique(folds).tolist()
    }
    # At least two batches a fold, so that two threads share three folds evenly.
    batches = [
        (fold, batch)
        for fold, rows in members.items()
        for batch in np.array_split(rows, 2 + len(rows) // _ROWS_PER_BATCH)
    ]
    parts: dict[int, np.ndarray] = {}
    done = parallel_batches(equations, batches, n_jobs, _EQUATIONS_PER_JOB, "batch", local=True)
    for fold, part in chain.from_iterable(done):
        parts[fold] = np.add(parts[fold], part, out=parts[fold]) if fold in parts else part
    scores = np.empty((len(held_out), targets.shape[1]), np.float32)
    solutions = parallel_map(solve_without, [None, *parts], n_jobs, "solve", local=True)
    dual_coef, intercept = solutions[0]
    squares = squared_norms(landmarks)
    return KernelMachine(
        scaling, landmarks, squares, np.asfortranarray(dual_coef), intercept
    ), scores
