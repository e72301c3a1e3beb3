"""Exact lasso codes, `argmin 0.5 * |y - x @ atoms|^2 + alpha * |x|_1`, by an active-set method.

This is Goldfarb and Idnani's dual method on the lasso's dual problem. The atom that most violates
optimality, `|atom . residual| <= alpha`, is raised until it stops doing so, while the active atoms
stay optimal and any whose coefficient reaches zero leaves. It copes with dependent atoms. Most
steps look at a small working set, and a pass over all atoms renews it. Atoms are chosen in float32
until that finds no more, and a pass in float64 then proves optimality.
"""

import numpy as np

from skser.numerics.compiled import aligned, kernel, padded, subroutine

_WORKING_CUT = 0.15
_ROWS = 4  # Rows that share one pass over a vector.
_ROUGH_MARGIN = 2e-5  # Over the error of a float32 correlation.
_NEEDS_SECOND_PASS = 0.01  # Gram-Schmidt loses accuracy when it leaves less than this.
_DEPENDENT = 1e-20  # Squared distance from the active atoms' span below which an atom lies in it.


class Lasso:
    """Codes over `atoms` of shape (n_atoms, n_features), each of norm 1 or 0."""

    def __init__(self, atoms: np.ndarray):
        self._max_support = min(atoms.shape)
        self._atoms = _padded(atoms)
        self._rough_atoms = aligned(self._atoms.astype(np.float32))

    def solve(
        self, queries: np.ndarray, alpha: float, tol: float, max_steps: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Atom indices and coefficients, (n_queries, max_support + 1), and the step counts.

        Unused places have coefficient 0. A code is optimal to within `tol * alpha` unless its step
        count is above `max_steps`.
        """
        capacity, (n_atoms, width) = self._max_support + 1, self._atoms.shape
        indices = np.zeros((len(queries), capacity), np.int64)
        values, steps = np.zeros(indices.shape), np.empty(len(queries), np.int64)
        work = (
            _padded(np.zeros((capacity, width))),
            np.empty((capacity, capacity)),
            _padded(np.zeros((6, max(n_atoms, width) + _ROWS))),
            np.arange(n_atoms + _ROWS, dtype=np.uint32),
            np.zeros(n_atoms + _ROWS, np.uint32),
        )
        limits = float(alpha), float(alpha * (1 + tol)), int(max_steps)
        for q, query in enumerate(_padded(queries)[: len(queries)]):
            steps[q] = _solve(
                self._atoms, self._rough_atoms, query, *limits, indices[q], values[q], *work
            )
        return indices, values, steps


def _padded(rows: np.ndarray) -> np.ndarray:
    """Zeros fill the rows to whole vectors, and their number to whole groups."""
    filled = np.zeros((padded(len(rows), _ROWS), padded(rows.shape[1], 8)))
    filled[: len(rows), : rows.shape[1]] = rows
    return aligned(filled)


@subroutine
def _dots(
    rows: np.ndarray, which: np.ndarray, count: int, vector: np.ndarray, dots: np.ndarray
) -> None:
    """`rows[which[:count]] @ vector`, four rows at a time."""
    for i in range(0, count, _ROWS):
        a = b = c = d = np.float32(0)  # Numba widens these for float64 rows.
        row_a, row_b, row_c, row_d = which[i], which[i + 1], which[i + 2], which[i + 3]
        for j in range(rows.shape[1]):
            a += rows[row_a, j] * vector[j]
            b += rows[row_b, j] * vector[j]
            c += rows[row_c, j] * vector[j]
            d += rows[row_d, j] * vector[j]
        dots[i], dots[i + 1], dots[i + 2], dots[i + 3] = a, b, c, d


@subroutine
def _choose(
    which: np.ndarray, count: int, dots: np.ndarray, limit: float, cut: float, working: np.ndarray
) -> tuple[int, int]:
    """Keep violations over `cut` times the worst in `working`; return that atom and the count."""
    worst, place = 0.0, 0
    for i in range(count):
        if abs(dots[i]) > worst:
            worst, place = abs(dots[i]), i
    entering = which[place]
    if worst <= limit:
        return -1, 0
    size, least = 0, limit + cut * (worst - limit)
    for i in range(count):
        working[np.uint64(size)] = which[i]
        size += abs(dots[i]) > least
    return entering, size


@subroutine
def _take_out(basis: np.ndarray, k: int, overlaps: np.ndarray, direction: np.ndarray) -> float:
    """Subtract `overlaps[:k] @ basis` from `direction`, and return the rest's squared norm."""
    for i in range(k, k + _ROWS):
        overlaps[i] = 0
    for first in range(0, k, _ROWS):
        a, b, c, d = overlaps[first], overlaps[first + 1], overlaps[first + 2], overlaps[first + 3]
        row_a, row_b = np.uint64(first), np.uint64(first + 1)
        row_c, row_d = np.uint64(first + 2), np.uint64(first + 3)
        for j in range(basis.shape[1]):
            pair = a * basis[row_a, j] + b * basis[row_b, j]
            direction[j] -= pair + c * basis[row_c, j] + d * basis[row_d, j]
    rest = 0.0
    for j in range(basis.shape[1]):
        rest += direction[j] * direction[j]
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
    rough_atoms: np.ndarray,
    query: np.ndarray,
    alpha: float,
    limit: float,
    max_steps: int,
    indices: np.ndarray,
    values: np.ndarray,
    basis: np.ndarray,
    factor: np.ndarray,
    vectors: np.ndarray,
    in_order: np.ndarray,
    working: np.ndarray,
) -> int:
    # The k active atoms are `factor @ basis`: a lower triangle times orthonormal rows.
    residual, direction, projection, rates = vectors[0], vectors[1], vectors[2], vectors[3]
    signs, dots, size = vectors[4], vectors[5], len(query)
    for j in range(size):
        residual[j] = query[j]
    k = n_working = steps = 0
    rough_residual, exact = np.empty(size, np.float32), False
    while steps <= max_steps:
        # Choose the entering atom: from the working set, or from all atoms if that is empty.
        all_atoms = n_working == 0
        which, count = (in_order, len(atoms)) if all_atoms else (working, n_working)
        if exact:
            _dots(atoms, which, count, residual, dots)
        else:
            for j in range(size):
                rough_residual[j] = residual[j]
            _dots(rough_atoms, which, count, rough_residual, dots)
        threshold = limit if exact else limit + _ROUGH_MARGIN
        cut = _WORKING_CUT * all_atoms
        entering, n_working = _choose(which, count, dots, threshold, cut, working)
        if entering < 0:
            if all_atoms and exact:
                break
            exact = exact or all_atoms
            continue
        correlation = 0.0
        for j in range(size):
            correlation += atoms[np.uint64(entering), j] * residual[j]
        sign, violation, raised = 1.0 if correlation > 0 else -1.0, abs(correlation) - alpha, 0.0
        while True:
            steps += 1
            # The entering atom is `rates` times the active ones, plus `direction` at right angles.
            for j in range(size):
                direction[j] = atoms[np.uint64(entering), j]
            for second_pass in range(2):
                _dots(basis, in_order, k, direction, dots)
                slope = _take_out(basis, k, dots, direction)
                for i in range(k):
                    projection[i] = rates[i] = dots[i] + (projection[i] if second_pass else 0.0)
                if slope > _NEEDS_SECOND_PASS:
                    break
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
