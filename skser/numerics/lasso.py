"""Exact lasso codes, `argmin 0.5 * |y - x @ atoms|^2 + alpha * |x|_1`, by an active-set method.

This is Goldfarb and Idnani's dual method on the lasso's dual problem. The atom that most violates
optimality, `|atom . residual| <= alpha`, is raised until it stops doing so, while the active atoms
stay optimal and any whose coefficient reaches zero leaves. It copes with dependent atoms. Most
steps look at a small working set, and a pass over all atoms renews it or proves optimality.
"""

from typing import Any

import numpy as np

from skser.numerics.compiled import kernel, subroutine

_WORKING_SET = 48
_NEEDS_SECOND_PASS = 1e-4  # Gram-Schmidt loses accuracy when it leaves less than this.
_DEPENDENT = 1e-20  # Squared distance from the active atoms' span below which an atom lies in it.


def lasso_codes(
    atoms: np.ndarray, queries: np.ndarray, alpha: float, tol: float, max_steps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Atom indices and coefficients, (n_queries, max_support), and each query's step count.

    Atoms have norm 1 or 0. Unused places have coefficient 0. A code is optimal to within
    `tol * alpha` unless its step count is above `max_steps`.
    """
    shape = len(queries), min(atoms.shape) + 1
    indices, values = np.zeros(shape, np.int64), np.zeros(shape)
    steps = np.empty(len(queries), np.int64)
    atoms, queries = np.require(atoms, float, ["C", "W"]), np.require(queries, float, ["C", "W"])
    basis, factor = np.empty((shape[1], atoms.shape[1])), np.empty((shape[1], shape[1]))
    vectors, working = (
        np.empty((5, max(shape[1], atoms.shape[1]))),
        np.empty(_WORKING_SET, np.int64),
    )
    limits = float(alpha), float(alpha * (1 + tol)), int(max_steps)
    for q, query in enumerate(queries):
        work = basis, factor, vectors, working
        steps[q] = _solve(atoms, query, *limits, indices[q], values[q], *work)
    return indices, values, steps


@subroutine
def _dot(rows: np.ndarray, i: int, vector: np.ndarray) -> float:
    total = 0.0
    for j in range(rows.shape[1]):
        total += rows[np.uint64(i), j] * vector[j]
    return total


@subroutine
def _renew(atoms: np.ndarray, residual: np.ndarray, limit: float, working: np.ndarray) -> int:
    """Fill `working` with the worst violator of each of its strides, and return their number."""
    size = 0
    for first in range(len(working)):
        worst = limit
        for atom in range(first, len(atoms), len(working)):
            correlation = abs(_dot(atoms, atom, residual))
            if correlation > worst:
                worst, working[size] = correlation, atom
        size += worst > limit
    return size


@subroutine
def _split(basis: np.ndarray, k: int, direction: np.ndarray, projection: np.ndarray) -> float:
    """Move the part of `direction` in the basis to `projection`; return the rest's squared norm."""
    for i in range(k):
        projection[i] = 0
    for _ in range(2):
        for i in range(k):
            overlap = _dot(basis, i, direction)
            projection[i] += overlap
            for j in range(basis.shape[1]):
                direction[j] -= overlap * basis[i, j]
        rest = 0.0
        for j in range(basis.shape[1]):
            rest += direction[j] * direction[j]
        if rest > _NEEDS_SECOND_PASS:
            break
    return rest


@subroutine
def _drop(basis: np.ndarray, factor: np.ndarray, leaving: int, k: int) -> None:
    """Remove an active atom's row of `factor`, and rotate it back to a triangle."""
    for i in range(leaving, k - 1):
        for j in range(i + 2):
            factor[np.uint64(i), j] = factor[np.uint64(i + 1), j]
    for j in range(leaving, k - 1):
        left, right = np.uint64(j), np.uint64(j + 1)
        length = np.sqrt(
            factor[left, left] * factor[left, left] + factor[left, right] * factor[left, right]
        )
        cos, sin = factor[left, left] / length, factor[left, right] / length
        for i in range(j, k - 1):
            a, b = factor[i, left], factor[i, right]
            factor[i, left], factor[i, right] = cos * a + sin * b, cos * b - sin * a
        for i in range(basis.shape[1]):
            a, b = basis[left, i], basis[right, i]
            basis[left, i], basis[right, i] = cos * a + sin * b, cos * b - sin * a


@kernel
def _solve(
    atoms: np.ndarray,
    query: np.ndarray,
    alpha: float,
    limit: float,
    max_steps: int,
    indices: np.ndarray,
    values: np.ndarray,
    basis: np.ndarray,
    factor: np.ndarray,
    vectors: np.ndarray,
    working: np.ndarray,
) -> int:
    # The k active atoms are `factor @ basis`: a lower triangle times orthonormal rows.
    residual, direction, projection, rates = vectors[0], vectors[1], vectors[2], vectors[3]
    signs, size = vectors[4], len(query)
    for j in range(size):
        residual[j] = query[j]
    k: Any = np.int64(0)  # A plain 0 would have Numba compile the subroutines twice.
    n_working = steps = 0
    while steps <= max_steps:
        entering, correlation = -1, limit
        for w in range(n_working):
            candidate = _dot(atoms, working[w], residual)
            if abs(candidate) > abs(correlation):
                entering, correlation = working[w], candidate
        if entering < 0:
            n_working = _renew(atoms, residual, limit, working)
            if n_working == 0:
                break
            continue
        sign, violation, raised = 1.0 if correlation > 0 else -1.0, abs(correlation) - alpha, 0.0
        while True:
            steps += 1
            # The entering atom is `rates` times the active ones, plus `direction` at right angles.
            for j in range(size):
                direction[j] = atoms[np.uint64(entering), j]
            slope = _split(basis, k, direction, projection)
            for i in range(k):
                rates[i] = projection[i]
            for i in range(k - 1, -1, -1):
                rate = rates[i] = rates[i] / factor[i, i]
                for j in range(i):
                    rates[j] -= rate * factor[np.uint64(i), j]
            independent = slope > _DEPENDENT and k < len(indices) - 1
            step, leaving = violation / slope if independent else 1e300, -1
            for i in range(k):
                shrinking = sign * signs[i] * rates[i]
                if shrinking > 0 and abs(values[i]) < step * shrinking:
                    step, leaving = abs(values[i]) / shrinking, i
            if leaving < 0 and not independent:  # Rounding has hidden the way on.
                return max_steps + 1
            raised, violation = raised + step, violation - step * slope
            for i in range(k):
                values[i] -= sign * step * rates[i]
            for j in range(size):
                residual[j] -= sign * step * direction[j]
            if leaving < 0:
                break
            _drop(basis, factor, leaving, k)
            k -= 1
            for i in range(leaving, k):
                indices[i], signs[i], values[i] = indices[i + 1], signs[i + 1], values[i + 1]
            values[k] = 0
        projection[k] = np.sqrt(slope)
        for j in range(size):
            basis[np.uint64(k), j] = direction[j] / projection[k]
        for i in range(k + 1):
            factor[np.uint64(k), i] = projection[i]
        indices[k], signs[k], values[k] = entering, sign, sign * raised
        k += 1
    return steps
