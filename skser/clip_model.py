"""What `SoundEventClassifier` and `SoundEventDetector` share: labelling clips, and saving."""

import os
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_consistent_length, column_or_1d

from skser.audio.batch import as_segments, check_not_sliced
from skser.audio.clip import Audio, Entry, Noise
from skser.classifiers.base import best_labels
from skser.persistence.formats import write_saved_model
from skser.persistence.state import SavedModel
from skser.protocols import Label

Subclass = TypeVar("Subclass", bound="ClipModel")


class Assessment(NamedTuple):
    """For each clip: its row of `predict_proba`, its `score_samples`, and if it has a class."""

    probabilities: np.ndarray
    presence: np.ndarray
    accepted: np.ndarray


class ClipModel(ClassifierMixin, BaseEstimator):
    """A model whose methods on clips all follow from `assess`.

    Their `noise` is one noise-only segment or one for each clip. It shows what a clip's margins
    hold, and which clips are only background.
    """

    KIND: ClassVar[str]
    FEATURE_VERSIONS: ClassVar[tuple[int, ...]]  # Those that `from_state` takes, oldest first.

    __metadata_request__fit: ClassVar = {"noise": True}
    __metadata_request__predict: ClassVar = {"noise": True}
    __metadata_request__predict_proba: ClassVar = {"noise": True}
    __metadata_request__score: ClassVar = {"noise": True}

    classes_: np.ndarray
    outlier_label: Label | None

    @property
    def sample_rate_(self) -> float:
        """The rate of analysis."""
        raise NotImplementedError

    def assess(self, X: Audio, noise: Noise = None) -> Assessment:
        raise NotImplementedError

    def export_state(self) -> SavedModel:
        raise NotImplementedError

    def predict_proba(self, X: Audio, noise: Noise = None) -> np.ndarray:
        """Calibrated probabilities, (n_clips, n_classes), nearly even for a clip of no class."""
        return self.assess(X, noise).probabilities

    def score_samples(self, X: Audio, noise: Noise = None) -> np.ndarray:
        """How likely each clip is to be of some trained class, from 0 to 1. Under 0.5 it is not."""
        return self.assess(X, noise).presence

    def predict(self, X: Audio, noise: Noise = None) -> np.ndarray:
        """The most probable class of each clip, or any `outlier_label` if it is of none."""
        probabilities, _, accepted = self.assess(X, noise)
        labels = best_labels(probabilities, self.classes_)
        if self.outlier_label is None:
            return labels
        outlier = np.asarray(self.outlier_label)
        if outlier.ndim:
            raise ValueError(f"outlier_label must be one label, not {self.outlier_label!r}.")
        kinds = {labels.dtype.kind, outlier.dtype.kind}
        # NumPy would turn numbers into text, and cut a long label short.
        alike = len(kinds) == 1 or kinds <= set("iuf")
        labels = labels.astype(np.result_type(labels, outlier) if alike else object)
        labels[~accepted] = self.outlier_label
        return labels

    def score(
        self, X: Audio, y: ArrayLike, sample_weight: ArrayLike | None = None, noise: Noise = None
    ) -> float:
        """Accuracy."""
        return float(accuracy_score(y, self.predict(X, noise), sample_weight=sample_weight))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `load_model` reads. A failure leaves any old file."""
        write_saved_model(path, self.export_state())

    @classmethod
    def _unfitted_from(cls: type[Subclass], state: SavedModel) -> Subclass:
        """A model with the state's parameters and classes."""
        if state.kind != cls.KIND or state.feature_version not in cls.FEATURE_VERSIONS:
            raise ValueError(f"it is a {state.kind!r} with feature version {state.feature_version}")
        model = cls()
        model.set_params(**state.parameters_for(model.get_params()))
        model.classes_ = state.classes()
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # On the checks' "clips" of two samples.
        return tags


def checked_labels(model: ClipModel, entries: list[Entry], y: ArrayLike | None) -> np.ndarray:
    """`y` as an array with one label for each clip."""
    if y is None:
        raise ValueError(
            f"{type(model).__name__} requires y to be passed, but the target y is None."
        )
    labels = np.asarray(column_or_1d(y, warn=True))
    check_consistent_length(entries, labels)
    return labels


def site_recordings(entries: list[Entry], noise: Noise) -> Noise:
    """The `noise` given to `fit` or, without it, the segments attached to the clips."""
    if noise is None:
        return [entry.noise.source for entry in entries if entry.noise] or None
    recordings, single = as_segments(noise)
    if single:
        check_not_sliced(recordings[0], len(entries))
    return recordings
