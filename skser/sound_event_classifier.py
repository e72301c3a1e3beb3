"""The recommended model, and how it is saved."""

import os
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted

from skser.audio.batch import as_segments, check_not_sliced, pair_with_noise
from skser.audio.clip import DEFAULT_SAMPLE_RATE, Entry
from skser.classifiers.base import encode_labels
from skser.classifiers.kernel_ridge import CalibratedKernelRidge
from skser.features.base import validate_audio
from skser.features.texture import GammatoneTexture
from skser.numerics.learning.kernel_space import squared_norms
from skser.numerics.texture.features import texture_names
from skser.parameters import check_counts, check_positive, check_values
from skser.persistence.container import read_model, reporting_damage, write_model

_SAVED_ARRAYS = ("mean_", "scale_", "landmarks_", "dual_coef_", "intercept_")


class SoundEventClassifier(ClassifierMixin, BaseEstimator):
    """Classifies sound clips, and holds up in noise with no tuning.

    `fit` computes `GammatoneTexture` features of each clip and of noisy copies of it, and fits a
    `CalibratedKernelRidge` to them.

    Parameters
    ----------
    sample_rate : float
        The rate of bare arrays. Files and `Clip`s are resampled to it.
    n_copies : int
        Noisy copies of each training clip.
    snr_range_db : (float, float)
        The lowest and highest SNR of the copies.
    alpha, gamma, n_landmarks
        As in `CalibratedKernelRidge`.
    random_state : int, RandomState or None
    n_jobs : int, optional
        Threads; by default one for each core.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    features_ : GammatoneTexture
    classifier_ : CalibratedKernelRidge
    """

    __metadata_request__fit: ClassVar = {"noise": True}
    __metadata_request__predict: ClassVar = {"noise": True}
    __metadata_request__predict_proba: ClassVar = {"noise": True}
    __metadata_request__score: ClassVar = {"noise": True}

    def __init__(
        self,
        *,
        sample_rate: float = DEFAULT_SAMPLE_RATE,
        n_copies: int = 8,
        snr_range_db: tuple[float, float] = (-5.0, 25.0),
        alpha: float = 0.01,
        gamma: float = 1.0,
        n_landmarks: int = 1000,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ):
        self.sample_rate = sample_rate
        self.n_copies = n_copies
        self.snr_range_db = snr_range_db
        self.alpha = alpha
        self.gamma = gamma
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, noise: Any = None) -> "SoundEventClassifier":
        """Learn from labelled clips.

        `noise` is one or several noise-only recordings of the site. Without it, any segments
        attached by `with_noise` serve.
        """
        self._check_parameters()
        self._is_complete = False  # A fit that fails must not leave a half-new model in use.
        entries = validate_audio(self, X, reset=True)
        if y is None:
            raise ValueError(
                "SoundEventClassifier requires y to be passed, but the target y is None."
            )
        y = column_or_1d(y, warn=True)
        check_consistent_length(entries, y)
        labels = encode_labels(self, y)
        random = check_random_state(self.random_state)
        self._build_parts()
        features = self.features_.transform_with_copies(
            entries,
            _site_recordings(entries, noise),
            n_copies=self.n_copies,
            snr_range_db=self.snr_range_db,
            random_state=random,
        )
        clip_of_row = np.repeat(np.arange(len(y)), features.shape[1])
        self.classifier_.set_params(random_state=random.randint(2**31 - 1))
        self.classifier_.fit(
            features.reshape(len(clip_of_row), -1), labels[clip_of_row], clip_of_row
        )
        self._is_complete = True
        return self

    def predict_proba(self, X: Any, noise: Any = None) -> np.ndarray:
        """Calibrated probabilities, (n_clips, n_classes).

        `noise`, one segment or one for each clip, does not change them: no use of it that was
        measured helped. Give the site's noise to `fit`.
        """
        features = self._features(X, noise)
        return self.classifier_._probabilities(features)

    def predict(self, X: Any, noise: Any = None) -> np.ndarray:
        """The most probable class of each clip."""
        best = self.predict_proba(X, noise).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None, noise: Any = None) -> float:
        """Accuracy."""
        return float(accuracy_score(y, self.predict(X, noise), sample_weight=sample_weight))

    def save(self, path: str | os.PathLike) -> None:
        """Write the model to one file, which `load_model` reads. A failure leaves any old file."""
        check_is_fitted(self)
        parameters = {name: _plain(value) for name, value in self.get_params().items()}
        header = {
            "parameters": parameters | {"sample_rate": _plain(self.features_.sample_rate)},
            "classes": [_plain(label) for label in self.classes_],
            "class_type": self.classes_.dtype.kind
            if self.classes_.dtype.kind in "OU"
            else self.classes_.dtype.name,
            "sharpness": self.classifier_.sharpness_,
        }
        arrays = {name.rstrip("_"): getattr(self.classifier_, name) for name in _SAVED_ARRAYS}
        write_model(path, header, arrays)

    def _check_parameters(self) -> None:
        check_counts(self, "n_copies", minimum=0)
        check_counts(self, "n_landmarks")
        check_positive(self, "alpha", "gamma")
        check_values(self, "snr_range_db", -100, 100)
        if len(self.snr_range_db) != 2:
            raise ValueError(f"snr_range_db must be (lowest, highest), not {self.snr_range_db}.")

    def _build_parts(self) -> None:
        self.features_ = GammatoneTexture(sample_rate=self.sample_rate, n_jobs=self.n_jobs)
        self.features_.fit([np.zeros(1)])  # It learns nothing from clips.
        self.classifier_ = CalibratedKernelRidge(
            self.alpha, gamma=self.gamma, n_landmarks=self.n_landmarks, n_jobs=self.n_jobs
        )

    def _features(self, X: Any, noise: Any) -> np.ndarray:
        check_is_fitted(self)
        entries = validate_audio(self, X, reset=False)
        if noise is not None:
            pair_with_noise(entries, noise)
        self.features_.n_jobs = self.n_jobs  # It can be set after `fit`.
        return self.features_._transform(entries)

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "_is_complete", False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # On the checks' "clips" of two samples.
        return tags


def load_model(path: str | os.PathLike) -> SoundEventClassifier:
    """Read a model that `SoundEventClassifier.save` wrote. No code from the file is run."""
    header, arrays = read_model(path)
    with reporting_damage(path):
        model = SoundEventClassifier(**header["parameters"])
        model.snr_range_db = tuple(model.snr_range_db)  # type: ignore[assignment]
        model._build_parts()
        model.classes_ = np.array(header["classes"], header["class_type"])
        n_features, n_classes = len(texture_names()), len(model.classes_)
        size = len(arrays["landmarks"])
        shapes = (n_features,), (n_features,), (size, n_features), (size, n_classes), (n_classes,)
        for name, shape in zip(_SAVED_ARRAYS, shapes, strict=True):
            array = arrays[name.rstrip("_")]
            if array.shape != shape or not np.isfinite(array).all():
                raise ValueError(f"its {name.rstrip('_')} is not a finite array of shape {shape}")
            setattr(model.classifier_, name, array)
        model.classifier_.landmark_squares_ = squared_norms(arrays["landmarks"])
        model.classifier_.sharpness_ = float(header["sharpness"])
        model.classifier_.classes_ = np.arange(n_classes)
        model.classifier_.n_features_in_ = n_features
    model._is_complete = True
    return model


def _site_recordings(entries: list[Entry], noise: Any) -> Any:
    if noise is None:
        return [entry.noise.source for entry in entries if entry.noise] or None
    recordings, single = as_segments(noise)
    if single:
        check_not_sliced(recordings[0], len(entries))
    return recordings


def _plain(value: Any) -> Any:
    """A parameter or label as JSON holds it. A `RandomState` has done its work, and is dropped."""
    if isinstance(value, np.random.RandomState):
        return None
    return np.asarray(value).tolist()
