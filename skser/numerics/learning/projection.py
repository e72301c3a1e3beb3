"""Fewer directions for a kernel, with less weight on those in which a class varies."""

import numpy as np
from scipy.linalg import eigh

from skser.numerics.learning.scaling import Scaling, class_sums
from skser.parallel import single_threaded_blas

# From few samples, whitening learns to ignore their own differences and not those of new ones.
_WHITENING, _ENOUGH_SAMPLES = 0.15, 450
_MOST_ROWS = 4000


@single_threaded_blas()
def with_projection(
    scaling: Scaling, X: np.ndarray, labels: np.ndarray, count: int, n_independent: int
) -> Scaling:
    """The scaling, followed by the `count` widest directions. It keeps the mean squared distance.

    They solve `T v = l (w W + (1 - w) I) v`, for the total scatter `T`, and the scatter `W` within
    classes scaled to a mean variance of 1. Rows with a negative label count only in `T`.
    The others come from `n_independent` samples, with which `w` grows.
    """
    if count >= X.shape[1]:
        return scaling
    chosen = np.random.default_rng(0).permutation(len(X))[:_MOST_ROWS]
    rows, labels = scaling.apply(X[chosen]), labels[chosen]
    members, others = rows[labels >= 0], rows[labels < 0]
    sums, counts = class_sums(members, labels[labels >= 0])
    scatter = members.T @ members
    within = scatter - sums.T @ (sums / np.maximum(counts, 1)[:, None]).astype(rows.dtype)
    total, size = scatter + others.T @ others, X.shape[1]
    n_spare = max(n_independent - int(np.count_nonzero(counts)), 0)
    whitening = _WHITENING * min(n_spare / _ENOUGH_SAMPLES, 1) ** 1.5
    within *= whitening * size / (np.trace(within) + 1e-3 * np.trace(total) + 1e-9)
    within.flat[:: size + 1] += 1 - whitening
    widths, directions = eigh(total, within, driver="gvd", check_finite=False)
    gain = np.sqrt((np.trace(total) + 1e-9) / (widths[-count:].sum() + 1e-9))
    return scaling._replace(projection=np.ascontiguousarray(gain * directions[:, -count:].T, "f4"))
