"""A matrix product whose rounding, unlike BLAS's, does not depend on the other rows.

So a clip scores the same in any batch, and a stream the same in any blocks.
"""

import numpy as np

from skser.numerics.compiled import kernel

_ROWS_IN_CACHE = 64


def row_products(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`rows @ others.T`, in the type of `others`, which must be C-contiguous."""
    products = np.empty((len(rows), len(others)), others.dtype)
    _products(np.ascontiguousarray(rows, others.dtype), others, products)
    return products


@kernel
def _products(rows: np.ndarray, others: np.ndarray, out: np.ndarray) -> None:
    # Four rows by three others fill AVX2's registers. At an edge, the last one is repeated.
    for first in range(0, len(rows), _ROWS_IN_CACHE):
        stop = min(first + _ROWS_IN_CACHE, len(rows))
        for p in range(0, len(others), 3):
            q, r = min(p + 1, len(others) - 1), min(p + 2, len(others) - 1)
            x, y, z = others[p], others[q], others[r]
            for i in range(first, stop, 4):
                j, k, m = min(i + 1, stop - 1), min(i + 2, stop - 1), min(i + 3, stop - 1)
                a, b, c, d = rows[i], rows[j], rows[k], rows[m]
                ax = ay = az = bx = by = bz = cx = cy = cz = dx = dy = dz = np.float32(0)
                for t in range(len(x)):
                    ax, ay, az = ax + a[t] * x[t], ay + a[t] * y[t], az + a[t] * z[t]
                    bx, by, bz = bx + b[t] * x[t], by + b[t] * y[t], bz + b[t] * z[t]
                    cx, cy, cz = cx + c[t] * x[t], cy + c[t] * y[t], cz + c[t] * z[t]
                    dx, dy, dz = dx + d[t] * x[t], dy + d[t] * y[t], dz + d[t] * z[t]
                out[i, p], out[i, q], out[i, r] = ax, ay, az
                out[j, p], out[j, q], out[j, r] = bx, by, bz
                out[k, p], out[k, q], out[k, r] = cx, cy, cz
                out[m, p], out[m, q], out[m, r] = dx, dy, dz
