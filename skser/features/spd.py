"""Spectrograms to subband power distribution images."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_non_negative

from skser.audio.clip import Segment
from skser.features.base import (
    NotTabularMixin,
    StatelessMixin,
    as_names,
    jobs_for,
    validate_images,
    with_index,
)
from skser.features.gammatone import RememberedSegment, Spectrograms
from skser.fitting import unfitted_on_failure
from skser.numerics.spd.histogram import level_histogram, stretch_contrast
from skser.numerics.spd.noise_boundary import NoiseProfile, mask_unreliable
from skser.parallel import parallel_map
from skser.parameters import check_counts, check_option, check_positive
from skser.validation import check_fitted

_BELOW_IMAGE_DB = 70  # Noise can lie below the image's range and is measured there too.

SpectrogramInput = Spectrograms | Sequence[np.ndarray] | np.ndarray
Profiles = dict[tuple[float, ...], NoiseProfile | None]  # By the image's settings.

# Analysing the noise takes far longer than one clip. The result is kept here, for as long as the
# segment lives, so that predicting changes no model.
_remembered_profiles: WeakKeyDictionary[Segment, Profiles] = WeakKeyDictionary()


class SPDImage(
    NotTabularMixin, StatelessMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None
):
    """Subband power distribution images: for each band, a histogram of its level over time.

    Takes the output of `GammatoneSpectrogram`, or any (n_bands, n_frames) power spectrograms; the
    rows of a 2-D array count as spectrograms of one band. Gives an array of shape
    (n_clips, n_bands, n_bins) in [0, 1], NaN where a clip's noise reaches.

    Parameters
    ----------
    n_bins : int
        Bins of the level axis, whose last ends at the clip's peak.
    range_db : float
        How far the axis reaches below the peak.
    contrast, gamma : float
        A pixel is `min(1, contrast * share of frames) ** gamma`. The paper has 50 and 1.
    noise_quantile : float
        The quantile of each noise band that counts as its upper edge. The paper's is 1.
    noise_smoothing : int
        Bands over which that edge is averaged.
    noise_tracking : {"quantile", "correlation"}
        How the noise's level in each clip is found. "correlation" is the paper's Eq. 12.
    n_jobs : int, optional
        Threads, which also read the files and run the filterbank.

    References
    ----------
    Dennis, Tran and Chng, "Image feature representation of the subband power distribution for
    robust sound event classification", IEEE TASLP 21, 2013.
    """

    def __init__(
        self,
        *,
        n_bins: int = 100,
        range_db: float = 50.0,
        contrast: float = 35.0,
        gamma: float = 0.5,
        noise_quantile: float = 0.99,
        noise_smoothing: int = 5,
        noise_tracking: str = "quantile",
        n_jobs: int | None = None,
    ):
        self.n_bins = n_bins
        self.range_db = range_db
        self.contrast = contrast
        self.gamma = gamma
        self.noise_quantile = noise_quantile
        self.noise_smoothing = noise_smoothing
        self.noise_tracking = noise_tracking
        self.n_jobs = n_jobs

    @unfitted_on_failure
    def fit(self, X: SpectrogramInput, y: object = None) -> "SPDImage":
        """Check the parameters. Nothing is learnt."""
        check_counts(self, "n_bins", "noise_smoothing")
        check_positive(self, "range_db", "contrast", "gamma")
        check_positive(self, "noise_quantile", maximum=1)
        check_option(self, "noise_tracking", ("quantile", "correlation"))
        self._validate(X, reset=True)
        self.bin_db_ = self.range_db / self.n_bins
        return self

    def transform(self, X: SpectrogramInput) -> np.ndarray:
        """Images, (n_clips, n_bands, n_bins); in a pandas column if the clips had an index."""
        check_fitted(self, "bin_db_")
        X = self._validate(X, reset=False)
        if isinstance(X, Spectrograms):
            entries = [entry for _, entry in X.numbered_entries]
            noises = [entry.noise for entry in entries]
            # A shared segment is analysed once here, and a clip's own one by its worker.
            shared = [noise for noise, n in Counter(noises).items() if noise and n > 1]
            profiles = {noise: self._profile(X, noise) for noise in shared}
            clips = [X[i : i + 1] for i in range(len(X))]
            masked_image = partial(self._masked_image, profiles)
            n_jobs = jobs_for(entries, self.n_jobs)
            images = parallel_map(masked_image, clips, n_jobs, uses_blas=False)
        else:
            images = parallel_map(self._image, X, self.n_jobs, uses_blas=False)
        return with_index(np.array(images, np.float32), getattr(X, "pandas_index", None))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The lower edge of each level bin."""
        check_fitted(self, "bin_db_")
        return as_names([f"{(i - self.n_bins) * self.bin_db_:g}dB" for i in range(self.n_bins)])

    def _validate(self, X: SpectrogramInput, reset: bool) -> Spectrograms | list[np.ndarray]:
        if isinstance(X, Spectrograms):
            return X
        if isinstance(X, list) and X and np.ndim(X[0]) == 2:
            X = [check_array(spectrogram, dtype=np.float32) for spectrogram in X]
        else:
            X = validate_images(self, X, reset=reset)
        for spectrogram in X:
            check_non_negative(spectrogram, "SPDImage, which takes power, not decibels")
        return list(X)

    def _histogram(self, spectrogram: np.ndarray) -> np.ndarray:
        n_below = math.ceil(_BELOW_IMAGE_DB / self.bin_db_)
        return level_histogram(spectrogram.T, self.bin_db_, self.n_bins + n_below)

    def _profile(self, X: Spectrograms, noise: Segment) -> NoiseProfile | None:
        remembered = isinstance(noise, RememberedSegment)
        cache = _remembered_profiles.setdefault(noise, {}) if remembered else {}
        settings = self.bin_db_, self.noise_quantile, self.noise_smoothing
        if (key := (self.n_bins, *settings)) not in cache:
            power = X.noise_spectrogram(noise)
            cache[key] = None if power is None else NoiseProfile(self._histogram(power), *settings)
        return cache[key]

    def _masked_image(
        self, profiles: dict[Segment, NoiseProfile | None], clip: Spectrograms
    ) -> np.ndarray:
        noise = clip.numbered_entries[0][1].noise
        if noise is None:
            return self._image(clip.spectrogram(0))
        profile = profiles[noise] if noise in profiles else self._profile(clip, noise)
        return self._image(clip.spectrogram(0), profile)

    def _image(self, spectrogram: np.ndarray, noise: NoiseProfile | None = None) -> np.ndarray:
        histogram = self._histogram(spectrogram)
        image = stretch_contrast(histogram[:, -self.n_bins :], self.contrast, self.gamma)
        if noise is None:
            return image
        bins = np.arange(histogram.shape[1] - self.n_bins, histogram.shape[1])
        return mask_unreliable(image, bins, noise.boundary(histogram, self.noise_tracking))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.positive_only = True
        return tags
