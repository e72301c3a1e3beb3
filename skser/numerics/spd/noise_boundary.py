"""Where noise ends in each band of an SPD (Eq. 10 to 15). All levels are in histogram bins."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from skser.numerics.spd.histogram import histogram_quantiles

_QUIET, _LOUD = 0.25, 0.99
_AUDIBLE_DB = 40  # Bands further below the noise's strongest say nothing about its level.
_AGREEMENT_DB, _PENALTY = 3.0, 3.0


def noise_edge(noise_histogram: np.ndarray, quantile: float) -> np.ndarray:
    """Eq. 10: `n_max(f) = max b where H_N(f, b) > 0`, if `quantile` is 1.

    A lower quantile ignores stray peaks. The edge is the middle of its bin.
    """
    return histogram_quantiles(noise_histogram, np.array([quantile], float))[:, 0] + 0.5


def smoothed_edge(edge: np.ndarray, n_bands: int) -> np.ndarray:
    """Eq. 11: `n'_max(f)`, the mean of `n_max` over the `M = n_bands` bands around `f`."""
    return uniform_filter1d(edge, n_bands, mode="nearest")


def shift_by_correlation(clip_histogram: np.ndarray, noise_histogram: np.ndarray) -> float:
    """Eq. 12: `a_max`, the lag `a` of the highest `H(f, b) * H_N(f, b + a)` in any band."""
    bands = zip(clip_histogram[:, 1:], noise_histogram[:, 1:], strict=True)
    correlation = np.array([np.correlate(clip, noise, "full") for clip, noise in bands])
    return float(correlation.max(axis=0).argmax() - correlation.shape[1] // 2)


def noise_estimate(edge: np.ndarray, shift: float) -> np.ndarray:
    """Eq. 13: `n(f) = n'_max(f) + a_max`, the noise's edge at its level in the clip."""
    return edge + shift


def reliable_region(boundary: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Eq. 14: the pixels `(f, b)` above the boundary, which come from the sound alone."""
    return bins >= boundary[:, None]


def mask_unreliable(image: np.ndarray, bins: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    """Eq. 15: `H(f, b)` where `b > n(f)`, and NaN elsewhere. `bins` has each column's `b`."""
    return np.where(reliable_region(estimate, bins), image, np.float32(np.nan))


class NoiseProfile:
    """What the mask needs to know of a noise-only segment, from its `level_histogram`."""

    def __init__(self, histogram: np.ndarray, bin_db: float, quantile: float, smoothing: int):
        self.histogram, self.bin_db = histogram, bin_db
        levels = histogram_quantiles(histogram, np.array([_QUIET, _LOUD]))
        self._audible = levels[:, 1] >= levels[:, 1].max() - _AUDIBLE_DB / bin_db
        self._levels = levels[self._audible]
        self.ceiling = smoothed_edge(noise_edge(histogram, quantile), smoothing)

    def boundary(self, clip_histogram: np.ndarray, tracking: str) -> np.ndarray:
        """The highest level that the noise reaches in each band of a clip."""
        if tracking == "correlation":
            return noise_estimate(
                self.ceiling, shift_by_correlation(clip_histogram, self.histogram)
            )
        levels = histogram_quantiles(clip_histogram, np.array([_QUIET, _LOUD, 0.999]))
        estimate = noise_estimate(self.ceiling, self._shift_by_quantiles(levels))
        return np.minimum(estimate, levels[:, 2] + 0.5)  # Noise cannot be louder than the mixture.

    def _shift_by_quantiles(self, clip_levels: np.ndarray) -> float:
        """The gain at which the noise just fits under the clip, lowered if it may be absent."""
        gaps = np.sort(clip_levels[self._audible, :2] - self._levels, axis=0)
        lowest, low, middle = (gaps[round(q * (len(gaps) - 1))] for q in (0.05, 0.35, 0.4))
        # Noise that is really there sets the quiet level of many bands, which then agree on the
        # gain. A steady sound with another spectrum, such as rain, does not.
        disagreement = middle[0] - lowest[0] - _AGREEMENT_DB / self.bin_db
        return float(low.min() - _PENALTY * max(disagreement, 0.0))
