"""What all estimators that take audio share: checking `X`, and the rules of how noise travels."""

import math
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from skser.audio.batch import (
    as_entries,
    check_not_channels,
    is_table,
    object_array,
    pair_with_noise,
)
from skser.audio.clip import (
    DEFAULT_SAMPLE_RATE,
    Audio,
    Clip,
    Entry,
    Noise,
    Source,
    check_sample_rate,
    is_on_disk,
)
from skser.audio.gate import MAX_CHANNELS, load, load_clip
from skser.fitting import unfitted_on_failure
from skser.parallel import parallel_map
from skser.validation import check_fitted, validate_queries

_SHORTEST_AUDIO_ROW = 64
_FEWEST_SAMPLES_FOR_THREADS = 4000  # In the average clip.

Transformer = TypeVar("Transformer", bound="AudioTransformer")
Mixed = TypeVar("Mixed", bound="NotTabularMixin")


class CarriedIndex(NamedTuple):
    """The index of a pandas `X`, and the number of axes that `X` had."""

    labels: object
    ndim: int


def validate_audio(estimator: BaseEstimator, X: Audio, *, reset: bool) -> list[Entry]:
    """The rows of `X`, with `n_features_in_` recorded or checked.

    Clips may have any length, so a 2-D array need not be as wide as the one given to `fit`,
    unless the rows of either are too short to be sounds: then one is probably transposed.
    """
    if reset:
        vars(estimator).pop("n_features_in_", None)
        vars(estimator).pop("feature_names_in_", None)
    fitted_width = getattr(estimator, "n_features_in_", math.inf)
    if is_table(X) and (reset or min(np.asarray(X).shape[1], fitted_width) < _SHORTEST_AUDIO_ROW):
        if not reset and fitted_width == math.inf:
            check_not_channels(np.asarray(X), MAX_CHANNELS)
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        X = check_array(X, ensure_all_finite=False)
    return as_entries(X)


def validate_images(
    estimator: BaseEstimator, X: Any, *, reset: bool, allow_nan: bool = False
) -> np.ndarray:
    """`X` as float32 (n_images, height, width). The rows of a 2-D array are images of height 1."""
    if hasattr(X, "iloc") and X.size and np.ndim(X.to_numpy().flat[0]) == 2:  # From `with_index`.
        X = list(X.to_numpy().flat)
    if reset:
        finite = "allow-nan" if allow_nan else True
        X = validate_data(estimator, X, allow_nd=True, dtype=np.float32, ensure_all_finite=finite)
    else:
        X = validate_queries(estimator, X, (np.float32,), allow_nan, allow_nd=True)
    if X.ndim > 3 or X.size == 0:
        raise ValueError(f"Expected (n_clips, n_bands, width), and got shape {X.shape}.")
    return X.reshape(len(X), -1, X.shape[-1])


def index_to_carry(X: Any) -> CarriedIndex | None:
    """A pandas index other than 0, 1, 2 and so on."""
    if hasattr(X, "iloc") and X.index.to_list() != list(range(len(X))):
        return CarriedIndex(X.index, X.ndim)
    return None


def with_index(images: np.ndarray, carried: CarriedIndex | None) -> np.ndarray:
    """The images as they are or, to carry an index, in the kind of pandas object that had it.

    `set_output` takes the index from a step's input, and would misalign rows without it.
    """
    if carried is None:
        return images
    import pandas

    column = pandas.Series(object_array(list(images)), carried.labels)
    return column if carried.ndim == 1 else column.to_frame()


def check_arrays(entries: list[Entry], sample_rate: float) -> None:
    """Raise now for a bad clip in memory. Files are checked when they are read."""
    for index, entry in enumerate(entries):
        if not is_on_disk(entry.source):
            load(entry.source, sample_rate, f"Clip {index}")


def jobs_for(entries: list[Entry], n_jobs: int | None) -> int | None:
    """`n_jobs`, or 1 for very short clips, whose work mostly holds the GIL. Files count as long."""
    n_samples = 0
    for entry in entries:
        source = entry.source
        samples = source.samples if isinstance(source, Clip) else source
        if not isinstance(samples, np.ndarray):
            return n_jobs
        n_samples += samples.size
    return n_jobs if n_samples >= _FEWEST_SAMPLES_FOR_THREADS * len(entries) else 1


def model_sample_rate(estimator: BaseEstimator) -> float:
    """The rate of a model's or pipeline's bare arrays. Its outermost setting wins."""
    rates = {k: v for k, v in estimator.get_params().items() if k.split("__")[-1] == "sample_rate"}
    rate = rates[min(rates, key=lambda name: name.count("__"))] if rates else None
    rate = DEFAULT_SAMPLE_RATE if rate is None else rate
    check_sample_rate(rate, "The model")
    return rate


def as_names(names: list[str]) -> np.ndarray:
    return np.array(names, dtype=object)


class StatelessMixin:
    """For transformers that learn nothing from the clips and give float32."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class NotTabularMixin:
    """For transformers whose output is not a table, so that a pipeline's `set_output` works."""

    def set_output(self: Mixed, *, transform: str | None = None) -> Mixed:
        """Do nothing: the output has three axes, and stays as it is."""
        return self


class AudioTransformer(StatelessMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):
    """A transformer of audio. It takes `noise=`, and asks for it when metadata is routed."""

    __metadata_request__fit: ClassVar = {"noise": True}
    __metadata_request__transform: ClassVar = {"noise": True}

    sample_rate: float

    @unfitted_on_failure
    def fit(self: Transformer, X: Audio, y: object = None, noise: Noise = None) -> Transformer:
        """Check the parameters and the clips. Nothing is learnt from the clips."""
        check_arrays(self._fit(X, noise), self.sample_rate)
        return self

    @unfitted_on_failure
    def fit_transform(self, X: Audio, y: object = None, noise: Noise = None) -> Any:
        """Fit, and transform without any noise, so that training features are never masked."""
        return self._transform([Entry(entry.source) for entry in self._fit(X, noise)])

    def transform(self, X: Audio, noise: Noise = None) -> Any:
        """Transform audio. `noise` is one noise-only segment for all clips, or one for each."""
        check_fitted(self, "is_fitted_")
        entries = validate_audio(self, X, reset=False)
        return self._transform(self._with_known_noise(entries, noise))

    def _fit(self, X: Audio, noise: Noise) -> list[Entry]:
        check_sample_rate(self.sample_rate, type(self).__name__)
        entries = validate_audio(self, X, reset=True)
        self._prepare()
        self._remember_noise(None if noise is None else pair_with_noise(entries, noise))
        self.is_fitted_ = True
        return entries

    def _prepare(self) -> None:
        """Check the parameters, and build whatever depends on them alone."""
        raise NotImplementedError

    def _transform(self, entries: list[Entry]) -> Any:
        raise NotImplementedError

    def _remember_noise(self, entries: list[Entry] | None) -> None:
        """Keep what is needed of the noise given to `fit`. Most features need none of it."""

    def _with_known_noise(self, entries: list[Entry], noise: Noise) -> list[Entry]:
        return entries if noise is None else pair_with_noise(entries, noise)


class ClipFeatures(AudioTransformer):
    """An audio transformer that gives one row of features for each clip, whatever the noise."""

    n_jobs: int | None

    # scikit-learn applies `set_output` only to methods that the class itself defines.
    def fit_transform(self, X: Audio, y: object = None, noise: Noise = None) -> np.ndarray:
        """Fit, and return features of shape (n_clips, n_features)."""
        return super().fit_transform(X, y, noise)

    def transform(self, X: Audio, noise: Noise = None) -> np.ndarray:
        """Return features of shape (n_clips, n_features). `noise` does not change them."""
        return super().transform(X, noise)

    def transform_samples(self, samples: np.ndarray) -> np.ndarray:
        """The row of one clip that is already mono, normalised and at `sample_rate`."""
        return self._features(samples).ravel()

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The name of each feature."""
        check_is_fitted(self)
        return as_names(self._feature_names())

    def _transform(self, entries: list[Entry]) -> np.ndarray:
        sources = [(index, entry.source) for index, entry in enumerate(entries)]
        rows = parallel_map(self._row, sources, jobs_for(entries, self.n_jobs))
        return np.array(rows, np.float32)

    def _row(self, numbered_source: tuple[int, Source]) -> np.ndarray:
        index, source = numbered_source
        return self._features(load_clip(source, self.sample_rate, index)).ravel()

    def _features(self, samples: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _feature_names(self) -> list[str]:
        raise NotImplementedError
