"""How the power of each band is distributed over time (Eq. 1 to 5 of the SPD paper).

`normalised_levels` and `subband_distribution` are the plain form of `level_histogram`'s kernel.
"""

import numpy as np

from skser.numerics.compiled import CACHE_LINE, fast_log2, kernel, prefetch

DB_PER_OCTAVE = 10 * np.log10(2.0)
_CHUNK = 128  # Values whose cells are computed before they are counted.
_AHEAD = 8 * _CHUNK


def normalised_levels(power: np.ndarray) -> np.ndarray:
    """Eq. 1, in dB below the peak: `G(f, t) = 10 log10(S(f, t) / max S)`.

    The paper's `log S / max(log S)` depends on the recording's gain.
    """
    return 10 * np.log10(power / power.max())


def subband_distribution(levels: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Eq. 2: `D_f(z) = P(G_f = z)`, the chance that band `f`'s level lies between two `edges`.

    `levels` is (n_frames, n_bands) and the result (n_bands, n_bins).
    """
    return np.array([np.histogram(band, edges)[0] for band in levels.T]) / len(levels)


def level_histogram(power: np.ndarray, bin_db: float, n_bins: int) -> np.ndarray:
    """Eq. 3: `H_R(f, b) = sum over t of 1_b(G(f, t)) / t_max`, each band's share of frames by bin.

    `power` is (n_frames, n_bands) and the result (n_bands, n_bins). The last bin ends at the
    peak, and the first takes everything quieter than the second.
    """
    counts = np.zeros((power.shape[1], n_bins), np.uint32)
    power = np.ascontiguousarray(power, np.float32)
    _count(power, np.float32(power.max()), np.float32(DB_PER_OCTAVE / bin_db), counts)
    return as_shares(counts, len(power))


def as_shares(counts: np.ndarray, n_frames: int) -> np.ndarray:
    """Eq. 4: `0 <= H_R(f, b) <= 1`, since each count is taken as a share of all frames."""
    return counts.astype(np.float32) / np.float32(n_frames)


def stretch_contrast(shares: np.ndarray, contrast: float, gamma: float) -> np.ndarray:
    """Eq. 5: `H(f, b) = min(h H_R(f, b), 1) ** gamma`. `h` is `contrast`."""
    return np.minimum(contrast * shares, 1) ** gamma


@kernel
def histogram_quantiles(histogram: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """The bin in which each quantile of each band lies: (n_bands, n_quantiles)."""
    bins = np.empty((len(histogram), len(quantiles)), np.int64)
    for band in range(len(histogram)):
        for i in range(len(quantiles)):
            level = histogram.shape[1] - 1
            above = histogram[band, level]
            while level > 0 and above <= 1 - quantiles[i]:
                level -= 1
                above += histogram[band, level]
            bins[band, i] = level
    return bins


@kernel
def _count(
    power: np.ndarray, peak: np.float32, bins_per_octave: np.float32, counts: np.ndarray
) -> None:
    n_bands, n_bins = counts.shape
    values, cells = power.reshape(-1), counts.reshape(-1)
    last = np.float32(n_bins - 1)
    scale = np.float32(1) / max(peak, np.float32(1e-30))
    first_cell = np.empty(n_bands + _CHUNK, np.uint32)
    for i in range(len(first_cell)):
        first_cell[i] = i % n_bands * n_bins
    chosen = np.empty(_CHUNK, np.uint32)
    for start in range(0, len(values), _CHUNK):
        size, band = min(_CHUNK, len(values) - start), start % n_bands
        for i in range(size):
            octaves = fast_log2(max(values[np.uint64(start + i)] * scale, np.float32(1e-30)))
            position = min(max(np.float32(n_bins) + bins_per_octave * octaves, np.float32(0)), last)
            chosen[i] = first_cell[np.uint64(band + i)] + np.uint32(np.int32(position))
        # A long clip is not in the cache, and the processor stops reading ahead while it counts.
        for byte in range(0, 4 * _CHUNK, CACHE_LINE):
            prefetch(values.ctypes.data + 4 * (start + _AHEAD) + byte)
        for i in range(size):
            cells[chosen[i]] += np.uint32(1)
