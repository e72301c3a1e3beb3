"""Where noise ends in each band of an SPD (Eq. 10 to 13). All levels are in histogram bins."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from skser.numerics.spd.histogram import histogram_quantiles

_QUIET, _LOUD = 0.25, 0.99
_AUDIBLE_DB = 40  # Bands further below the noise's strongest say nothing about its level.
_AGREEMENT_DB, _PENALTY = 3.0, 3.0


class NoiseProfile:
    """What the mask needs to know of a noise-only segment, from its `level_histogram`."""

    def __init__(self, histogram: np.ndarray, bin_db: float, quantile: float, smoothing: int):
        self.histogram, self.bin_db = histogram, bin_db
        levels = histogram_quantiles(histogram, np.array([_QUIET, _LOUD, quantile]))
        self._audible = levels[:, 1] >= levels[:, 1].max() - _AUDIBLE_DB / bin_db
        self._levels = levels[self._audible, :2]
        self.ceiling = uniform_filter1d(levels[:, 2] + 0.5, smoothing, mode="nearest")

    def boundary(self, clip_histogram: np.ndarray, tracking: str) -> np.ndarray:
        """The highest level that the noise reaches in each band of a clip."""
        if tracking == "correlation":
            return self.ceiling + self._shift_by_correlation(clip_histogram)
        levels = histogram_quantiles(clip_histogram, np.array([_QUIET, _LOUD, 0.999]))
        # Noise cannot be louder than the mixture.
        return np.minimum(self.ceiling + self._shift_by_quantiles(levels), levels[:, 2] + 0.5)

    def _shift_by_correlation(self, clip_histogram: np.ndarray) -> float:
        """Eq. 12: the lag of the highest cross-correlation in any band."""
        bands = zip(clip_histogram[:, 1:], self.histogram[:, 1:], strict=True)
        correlation = np.array([np.correlate(clip, noise, "full") for clip, noise in bands])
        return float(correlation.max(axis=0).argmax() - correlation.shape[1] // 2)

    def _shift_by_quantiles(self, clip_levels: np.ndarray) -> float:
        """The gain at which the noise just fits under the clip, lowered if it may be absent."""
        gaps = np.sort(clip_levels[self._audible, :2] - self._levels, axis=0)
        lowest, low, middle = (gaps[round(q * (len(gaps) - 1))] for q in (0.05, 0.35, 0.4))
        # Noise that is really there sets the quiet level of many bands, which then agree on the
        # gain. A steady sound with another spectrum, such as rain, does not.
        disagreement = middle[0] - lowest[0] - _AGREEMENT_DB / self.bin_db
        return float(low.min() - _PENALTY * max(disagreement, 0.0))
