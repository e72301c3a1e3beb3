"""Block moments of colour-mapped images: the SPD image feature and its spectrogram baseline."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skser.audio.clip import DEFAULT_SAMPLE_RATE
from skser.features.base import ClipFeatures, StatelessMixin, as_names, validate_images
from skser.fitting import unfitted_on_failure
from skser.numerics.spd.image_blocks import COLOURS, block_moments, moment_names
from skser.numerics.spectra.short_time import magnitude_spectrogram
from skser.parallel import in_batches, parallel_map
from skser.parameters import check_counts, check_option, check_positive
from skser.validation import check_fitted

_IMAGES_PER_TASK = 512


class SPDImageFeature(StatelessMixin, TransformerMixin, BaseEstimator):
    """The mean and variance of each block of each colour channel of an SPD image.

    Takes images of shape (n_clips, n_bands, n_bins) in [0, 1]; the rows of a 2-D array count as
    images of one band. Gives (n_clips, 2 * n_channels * n_blocks ** 2) features, each mean followed
    by its variance. A block with a NaN pixel, which noise has reached, is NaN.

    Parameters
    ----------
    n_blocks : int
        Blocks along each axis.
    colour_map : {"jet", "grey"}
        Three channels, or one.
    n_jobs : int, optional
    """

    def __init__(self, *, n_blocks: int = 10, colour_map: str = "jet", n_jobs: int | None = None):
        self.n_blocks = n_blocks
        self.colour_map = colour_map
        self.n_jobs = n_jobs

    @unfitted_on_failure
    def fit(self, X: ArrayLike, y: object = None) -> "SPDImageFeature":
        """Check the parameters. Nothing is learnt."""
        check_counts(self, "n_blocks")
        check_option(self, "colour_map", COLOURS)
        validate_images(self, X, reset=True, allow_nan=True)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Features of shape (n_clips, 600) with the default parameters."""
        check_fitted(self, "n_features_in_")
        images = validate_images(self, X, reset=False, allow_nan=True)
        batches = in_batches(images, _IMAGES_PER_TASK)
        moments = partial(block_moments, n_blocks=self.n_blocks, colour_map=self.colour_map)
        features = parallel_map(moments, batches, self.n_jobs, "batch", uses_blas=False)
        return np.concatenate(features).reshape(len(images), -1)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Names such as `red_band0_level9_mean`."""
        check_is_fitted(self)
        return as_names(moment_names(self.n_blocks, self.colour_map, "band", "level"))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags


class SpectrogramImageFeature(ClipFeatures):
    """Block moments of a colour-mapped STFT spectrogram: the SPD paper's baseline feature.

    Parameters
    ----------
    sample_rate : float
        The rate of bare arrays. Files and `Clip`s are resampled to it.
    frame_length, hop_length : int
        In samples.
    exponent : float
        The image is `(magnitude / peak) ** exponent`; 2 gives power.
    n_blocks : int
        Blocks along each axis.
    colour_map : {"jet", "grey"}
    n_jobs : int, optional

    References
    ----------
    Dennis, Tran and Li, "Spectrogram image feature for sound event classification in mismatched
    conditions", IEEE Signal Processing Letters 18, 2011.
    """

    def __init__(
        self,
        *,
        sample_rate: float = DEFAULT_SAMPLE_RATE,
        frame_length: int = 256,
        hop_length: int = 128,
        exponent: float = 1.0,
        n_blocks: int = 10,
        colour_map: str = "jet",
        n_jobs: int | None = None,
    ):
        self.sample_rate = sample_rate
        self.frame_length = frame_length
        self.hop_length = hop_length
        self.exponent = exponent
        self.n_blocks = n_blocks
        self.colour_map = colour_map
        self.n_jobs = n_jobs

    def _prepare(self) -> None:
        check_counts(self, "frame_length", "hop_length", "n_blocks")
        check_positive(self, "exponent")
        check_option(self, "colour_map", COLOURS)

    def _features(self, samples: np.ndarray) -> np.ndarray:
        image = magnitude_spectrogram(samples, self.frame_length, self.hop_length)
        image /= image.max() or 1
        image **= self.exponent
        return block_moments(image[None], self.n_blocks, self.colour_map)

    def _feature_names(self) -> list[str]:
        return moment_names(self.n_blocks, self.colour_map, "time", "frequency")
