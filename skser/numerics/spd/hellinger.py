"""Nearest templates by summed Hellinger distance between Gaussian blocks (Eq. 17).

The Hellinger distance is a metric, so for any fixed Gaussian `p`, `|H(a, p) - H(b, p)|` is at most
`H(a, b)`. With a few such pivots and one byte a distance, that bound is cheap, and on SPD features
it rules out all but a few templates in a hundred. The search is exact.
"""

import numpy as np

from skser.numerics.compiled import aligned, fast_exp2, kernel, padded, subroutine

# (mean, variance): empty and half-lit flat blocks, nearly empty and nearly full textured ones.
_PIVOTS = np.array([[0.0, 0.0], [0.5, 0.0], [0.1, 0.05], [0.9, 0.05]])
_N_PIVOTS = len(_PIVOTS)
_BYTE = 255
_BYTE_LANES = 32


def hellinger_distance(
    query: np.ndarray, templates: np.ndarray, variance_floor: float
) -> np.ndarray:
    """Eq. 17: the distance to each template, summed over the query's reliable blocks.

        d = sum of sqrt(1 - sqrt(2 s t / (s^2 + t^2)) exp(-(m - n)^2 / (4 (s^2 + t^2))))

    A block has mean `m` and deviation `s` in the query, and `n` and `t` in a template. This is the
    plain form of what `HellingerIndex` computes.
    """
    query, templates = query.astype(float), templates.astype(float)
    own, other = query[1::2] + variance_floor, templates[:, 1::2] + variance_floor
    overlap = np.sqrt(2 * np.sqrt(own * other) / (own + other))
    overlap *= np.exp(-0.25 * (query[::2] - templates[:, ::2]) ** 2 / (own + other))
    return np.nansum(np.sqrt(np.maximum(1 - overlap, 0)), axis=1)


class HellingerIndex:
    """Templates of shape (n_templates, 2 * n_blocks), as pairs of mean and variance."""

    def __init__(self, templates: np.ndarray, variance_floor: float):
        self.variance_floor = variance_floor
        self._gaussians = aligned(self._to_gaussians(templates)[0])
        self._pivots = self._to_gaussians(np.tile(_PIVOTS, self._gaussians.shape[2]))[0]
        self._codes = _pivot_codes(self._gaussians, self._pivots)

    def nearest(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Distances and indices, (n_queries, k). A block with a NaN in the query is left out."""
        gaussians, reliable = self._to_gaussians(queries)
        codes = _pivot_codes(gaussians, self._pivots)
        bounds = _lower_bounds(self._codes, codes, reliable * np.uint8(_BYTE))
        first_tries = np.argpartition(bounds, k - 1, axis=1)[:, :k].copy()
        weights = reliable.astype(np.float32)
        return _search(self._gaussians, gaussians, weights, bounds, first_tries)

    def _to_gaussians(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows of mean, deviation and root of the deviation, and which blocks are reliable."""
        n_blocks = features.shape[1] // 2
        filled = np.full((len(features), 3, padded(n_blocks, _BYTE_LANES)), np.nan, np.float32)
        filled[:, 0, :n_blocks], filled[:, 1, :n_blocks] = features[:, 0::2], features[:, 1::2]
        missing = np.isnan(filled)
        filled[missing] = 0
        filled[:, 1] = np.sqrt(filled[:, 1] + np.float32(self.variance_floor))
        filled[:, 2] = np.sqrt(filled[:, 1])
        return filled, ~(missing[:, 0] | missing[:, 1])


@subroutine
def _block_distances(a: np.ndarray, b: np.ndarray, work: np.ndarray) -> None:
    """Put each block's distance in `work[0]`. Two short loops pipeline better than one long one."""
    for i in range(a.shape[1]):
        scale = np.float32(1) / np.sqrt(a[1, i] * a[1, i] + b[1, i] * b[1, i])
        gap, spread = (a[0, i] - b[0, i]) * scale, (a[1, i] - b[1, i]) * scale
        work[0, i] = np.float32(np.sqrt(2.0)) * a[2, i] * b[2, i] * scale
        work[1, i] = np.float32(0.25) * gap * gap
        work[2, i] = work[1, i] + np.float32(0.5) * spread * spread
    for i in range(a.shape[1]):
        overlap = work[0, i] * fast_exp2(np.float32(-1 / np.log(2.0)) * work[1, i])
        # For close Gaussians `1 - overlap` loses its digits, and its first-order series does not.
        series = work[2, i]
        work[0, i] = np.sqrt(series if series < np.float32(5e-4) else np.float32(1) - overlap)


@kernel
def _pivot_codes(gaussians: np.ndarray, pivots: np.ndarray) -> np.ndarray:
    """Each block's distance to each pivot, as a byte."""
    codes = np.empty((len(gaussians), _N_PIVOTS, gaussians.shape[2]), np.uint8)
    work = np.empty((3, gaussians.shape[2]), np.float32)
    for row in range(len(gaussians)):
        for pivot in range(_N_PIVOTS):
            _block_distances(gaussians[row], pivots[pivot], work)
            for i in range(work.shape[1]):
                codes[row, pivot, i] = np.int32(np.float32(_BYTE) * work[0, i])
    return codes


@kernel
def _lower_bounds(templates: np.ndarray, queries: np.ndarray, masks: np.ndarray) -> np.ndarray:
    n_blocks = masks.shape[1]
    bounds = np.empty((len(queries), len(templates)), np.float32)
    gaps = np.empty(n_blocks, np.uint8)
    for t in range(len(templates)):
        for q in range(len(queries)):
            for i in range(n_blocks):
                gap = np.uint8(0)
                for pivot in range(_N_PIVOTS):
                    a, b = templates[t, pivot, i], queries[q, pivot, i]
                    gap = max(gap, np.uint8(max(a, b) - min(a, b)))
                gaps[i] = gap & masks[q, i]
            total = np.int32(-n_blocks)  # Rounding to bytes can widen each gap by one.
            for i in range(n_blocks):
                total = np.int32(total + np.int32(gaps[i]))
            bounds[q, t] = np.float32(total) * np.float32(1 / _BYTE)
    return bounds


@kernel
def _search(
    templates: np.ndarray,
    queries: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    first_tries: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    k = first_tries.shape[1]
    far = np.float32(1e30)
    distances = np.empty(first_tries.shape, np.float32)
    indices = np.empty(first_tries.shape, np.int64)
    work = np.empty((3, weights.shape[1]), np.float32)
    for q in range(len(queries)):
        best, best_index = distances[q], indices[q]
        for i in range(k):
            best[i] = far
        for attempt in range(-k, len(templates)):
            t = first_tries[q, attempt] if attempt < 0 else attempt
            if bounds[q, t] > best[k - 1]:
                continue
            bounds[q, t] = 2 * far  # Never try it again.
            _block_distances(queries[q], templates[t], work)
            distance = np.float32(0)
            for i in range(work.shape[1]):
                distance += weights[q, i] * work[0, i]
            place = k  # Insert in order of distance, then of index.
            while place > 0 and (distance, t) < (best[place - 1], best_index[place - 1]):
                place -= 1
                if place < k - 1:
                    best[place + 1], best_index[place + 1] = best[place], best_index[place]
            if place < k:
                best[place], best_index[place] = distance, t
    return distances, indices
