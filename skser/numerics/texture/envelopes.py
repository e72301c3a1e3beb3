"""The sums of `sums_of` that tell how each quarter of the spectrum swells and beats."""

import numpy as np

from skser.numerics.compiled import subroutine

N_QUARTERS = 4  # Each is two zones.
# In frames of twice the usual length. Between two edges, the best lag counts.
SWELL_LAGS: tuple[int, ...] = (0, 1, 2, 4, 8, 16, 32, 64)
BEAT_EDGES: tuple[int, ...] = (0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144)


@subroutine
def add_envelopes(zones: np.ndarray, n_frames: int, swell: np.ndarray, beat: np.ndarray) -> None:
    """The autocorrelation of each quarter's envelope, and of its rises."""
    curves = np.empty((2, N_QUARTERS, n_frames), np.float32)
    for quarter in range(N_QUARTERS):
        levels, rises = curves[0, quarter], curves[1, quarter]
        mean_level = mean_rise = np.float32(0)
        for t in range(n_frames):
            levels[t] = zones[t, 2 * quarter] + zones[t, 2 * quarter + 1]
            rises[t] = max(levels[t] - levels[max(t - 1, 0)], np.float32(0))
            mean_level += levels[t] / np.float32(n_frames)
            mean_rise += rises[t] / np.float32(n_frames)
        for t in range(n_frames):
            levels[t], rises[t] = levels[t] - mean_level, rises[t] - mean_rise
    for row in range(len(swell) + len(beat)):  # One loop compiles sooner than two.
        part = row - len(swell)
        if part < 0:
            first, stop, best = SWELL_LAGS[row], SWELL_LAGS[row] + 1, swell[row]
        else:
            first, stop, best = BEAT_EDGES[part], BEAT_EDGES[part + 1], beat[part]
        _best_products(curves[int(part >= 0)], first, min(stop, n_frames), best)


@subroutine
def _best_products(rows: np.ndarray, first: int, stop: int, best: np.ndarray) -> None:
    """For each of four rows, its highest autocorrelation at these lags."""
    a, b, c, d = rows[0], rows[1], rows[2], rows[3]
    for lag in range(first, stop):
        aa = bb = cc = dd = np.float32(0)
        for t in range(len(a) - lag):
            later = np.uint64(t + lag)
            aa, bb = aa + a[t] * a[later], bb + b[t] * b[later]
            cc, dd = cc + c[t] * c[later], dd + d[t] * d[later]
        for row, product in enumerate((aa, bb, cc, dd)):
            best[row] = product if lag == first else max(best[row], product)
