"""Both maps and the MFCCs as one standardised feature vector."""

import numpy as np
from sklearn.base import clone

from skser.audio.clip import DEFAULT_SAMPLE_RATE, Audio, Entry, Noise
from skser.features.base import ClipFeatures
from skser.features.maps import DampingFrequencyMap, ScaleFrequencyMap
from skser.features.mfcc import MFCC
from skser.fitting import unfitted_on_failure
from skser.parameters import check_positive

# A cell that hardly varies in training would otherwise turn rounding errors into large features.
_MIN_DEVIATION = 1e-3


class BalancedMaps(ClipFeatures):
    """The two maps and optionally MFCCs, standardised, with the MFCCs weighted up.

    Unlike a `FeatureUnion` of the three, it reads and resamples each clip once.

    Parameters
    ----------
    scale_map, damping_map : transformer, optional
        By default `ScaleFrequencyMap()` and `DampingFrequencyMap()`.
    mfcc : MFCC, optional
        By default none.
    mfcc_weight : float
        The deviation of each MFCC, where each map cell has 1.
    sample_rate : float
        Used for all three, in place of their own.
    n_jobs : int, optional
    """

    def __init__(
        self,
        *,
        scale_map: ScaleFrequencyMap | None = None,
        damping_map: DampingFrequencyMap | None = None,
        mfcc: MFCC | None = None,
        mfcc_weight: float = 6.0,
        sample_rate: float = DEFAULT_SAMPLE_RATE,
        n_jobs: int | None = None,
    ):
        self.scale_map = scale_map
        self.damping_map = damping_map
        self.mfcc = mfcc
        self.mfcc_weight = mfcc_weight
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs

    def fit(self, X: Audio, y: object = None, noise: Noise = None) -> "BalancedMaps":
        """Learn each feature's mean and deviation."""
        self.fit_transform(X, y, noise)
        return self

    @unfitted_on_failure
    def fit_transform(self, X: Audio, y: object = None, noise: Noise = None) -> np.ndarray:
        """Learn each feature's mean and deviation, and return the standardised features."""
        features = super()._transform(self._fit(X, noise))
        self.mean_ = features.mean(axis=0)
        self.scale_ = np.maximum(features.std(axis=0), np.float32(_MIN_DEVIATION))
        if self.mfcc is not None:
            self.scale_[-self.mfcc.n_mfcc :] /= self.mfcc_weight
        return (features - self.mean_) / self.scale_

    def transform_samples(self, samples: np.ndarray) -> np.ndarray:
        """The standardised row of one clip that is mono, normalised and at `sample_rate`."""
        return (self._features(samples) - self.mean_) / self.scale_

    def _prepare(self) -> None:
        check_positive(self, "mfcc_weight")
        parts = self.scale_map or ScaleFrequencyMap(), self.damping_map or DampingFrequencyMap()
        # The parts learn nothing from clips.
        self._parts = [
            clone(part).set_params(sample_rate=self.sample_rate).fit([np.zeros(1)])
            for part in (*parts, self.mfcc)
            if part is not None
        ]

    def _transform(self, entries: list[Entry]) -> np.ndarray:
        return (super()._transform(entries) - self.mean_) / self.scale_

    def _features(self, samples: np.ndarray) -> np.ndarray:
        return np.concatenate([part.transform_samples(samples) for part in self._parts])

    def _feature_names(self) -> list[str]:
        return [name for part in self._parts for name in part.get_feature_names_out()]
