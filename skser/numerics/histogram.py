"""How the power of each band is distributed over time (Eq. 1 to 3 of the SPD paper)."""

import numpy as np

from skser.numerics.compiled import fast_log2, kernel

DB_PER_OCTAVE = 10 * np.log10(2.0)
_CHUNK = 32  # Frames whose bin numbers are computed before they are counted.


def level_histogram(power: np.ndarray, bin_db: float, n_bins: int) -> np.ndarray:
    """The share of each band's frames in each bin of level below the spectrogram's peak.

    `power` is (n_frames, n_bands) and the result (n_bands, n_bins). The last bin ends at the
    peak, and the first takes everything quieter than the second.
    """
    counts = np.zeros((power.shape[1], n_bins), np.uint32)
    power = np.ascontiguousarray(power, np.float32)
    _count(power, np.float32(power.max()), np.float32(DB_PER_OCTAVE / bin_db), counts)
    return counts.astype(np.float32) / np.float32(len(power))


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
    bins = np.empty(_CHUNK * n_bands, np.uint32)
    for start in range(0, len(values), len(bins)):
        chunk = values[start : start + len(bins)]
        for i in range(len(chunk)):
            octaves = fast_log2(max(chunk[i] * scale, np.float32(1e-30)))
            position = np.float32(n_bins) + bins_per_octave * octaves
            bins[i] = np.int32(min(max(position, np.float32(0)), last))
        for first in range(0, len(chunk), n_bands):
            for band in range(n_bands):
                cells[np.uint64(band * n_bins) + bins[np.uint64(first + band)]] += np.uint32(1)
