"""The model that finds events in recordings and live streams."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from skser.audio.batch import as_entries
from skser.audio.clip import Audio, Entry, Noise
from skser.classifiers.base import choose_evenly, encode_labels
from skser.classifiers.kernel_ridge import CalibratedKernelRidge
from skser.clip_model import Assessment, ClipModel, checked_labels, site_recordings
from skser.detection.annotated import checked_events, clip_of, holds_events
from skser.detection.clip_material import from_clips
from skser.detection.events import detect_events
from skser.detection.false_alarms import false_alarms
from skser.detection.learned import LearnedListener
from skser.detection.material import Material
from skser.detection.recorded_material import from_recordings
from skser.detection.scoring import EventLists, score_events
from skser.detection.stream import EventStream, MinScore
from skser.detection.training import Trainer
from skser.features.base import model_sample_rate, validate_audio
from skser.features.hearing import Hearing, distinct_recordings
from skser.features.texture import GammatoneTexture
from skser.fitting import unfitted_on_failure
from skser.parallel import parallel_map
from skser.parameters import Seed, check_counts
from skser.persistence.state import SavedModel, class_settings, parameter_settings
from skser.protocols import Label
from skser.sound_event_classifier import SoundEventClassifier
from skser.validation import check_fitted

_MOST_EXCERPTS = 2000  # Of annotated events, for the classifier of clips.
_SCENES, _USUAL_SOUNDS, _USUAL_CLASSES = 700, 100, 40

_Gather = Callable[[Hearing], Material]


class SoundEventDetector(ClipModel):
    """Finds sound events in long recordings and live streams, and also labels clips.

    `fit` places the training sounds in made-up scenes, with noise, rooms, overlaps and sounds of no
    class. On those it learns where events start and stop, and which intervals are events of which
    class. Its probabilities and threshold come from sounds that were held out. Use it with
    `detect_events` or `stream`.

    Parameters
    ----------
    sample_rate, outlier_label
        As in `SoundEventClassifier`.
    n_scenes : int, optional
        The size of the training, to which its time is proportional. By default 700, less for
        under 100 sounds and more for over 40 classes.
    random_state : int, RandomState or None
    n_jobs : int, optional
        Threads; by default one for each core.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    sample_rate_ : float
        The rate of analysis.
    min_score_ : float
        The least score of the events that it gives by default.
    clip_model_ : SoundEventClassifier
        What labels clips. `features_` and `classifier_` are its own.
    """

    KIND: ClassVar[str] = "detector"
    FEATURE_VERSIONS: ClassVar = (2,)

    def __init__(
        self,
        *,
        sample_rate: float | None = None,
        outlier_label: Label | None = None,
        n_scenes: int | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = -1,
    ):
        self.sample_rate = sample_rate
        self.outlier_label = outlier_label
        self.n_scenes = n_scenes
        self.random_state = random_state
        self.n_jobs = n_jobs

    @unfitted_on_failure
    def fit(self, X: Audio, y: ArrayLike | EventLists, noise: Noise = None) -> "SoundEventDetector":
        """Learn from clips and their labels, or from recordings and their events.

        A recording's events are a list of `(onset, offset, label)`, in seconds, and must be all
        that it holds of those classes. `noise` is any number of recordings, of any length, with
        none of the classes in them. The detector learns not to fire on whatever they hold.

        To cross-validate on your own lists of events, give a splitter such as `KFold`.
        """
        check_counts(self, "n_scenes", optional=True)
        entries = validate_audio(self, X, reset=True)
        random, site = check_random_state(self.random_state), site_recordings(entries, noise)
        prepare = self._from_recordings if holds_events(y) else self._from_clips
        clips, labels, gather = prepare(entries, y, random)
        self.clip_model_ = SoundEventClassifier(
            sample_rate=self.sample_rate, random_state=random.randint(2**31 - 1), n_jobs=self.n_jobs
        )
        self.clip_model_.fit(clips, self.classes_[labels], noise=site)
        hearing = self.clip_model_.hearing_
        known = gather(hearing)
        known = replace(known, site=known.site + hearing.site(site))
        trainer = partial(
            Trainer,
            bands=hearing.bands,
            n_scenes=self.n_scenes or _usual_scenes(known),
            seed=random.randint(2**31 - 1),
            n_jobs=self.n_jobs,
        )
        finders = (first := trainer(known)).finders()
        self.listener_, self.min_score_ = first.listener(finders)
        if alarms := false_alarms(self.listener_, hearing, distinct_recordings(site), self.n_jobs):
            self.listener_, self.min_score_ = trainer(replace(known, alarms=alarms)).listener(
                finders
            )
        return self

    @property
    def sample_rate_(self) -> float:
        return self.clip_model_.sample_rate_

    @property
    def features_(self) -> GammatoneTexture:
        return self.clip_model_.features_

    @property
    def classifier_(self) -> CalibratedKernelRidge:
        return self.clip_model_.classifier_

    def stream(self, sample_rate: float, *, min_score: MinScore = None) -> EventStream:
        """An object whose `push(samples)` and `close()` each return the newly finished events."""
        return EventStream(self, sample_rate, min_score=min_score)

    def assess(self, X: Audio, noise: Noise = None) -> Assessment:
        """`predict_proba`, `score_samples` and whether each clip has a class, in one pass."""
        check_fitted(self, "listener_")
        classifier = copy(self.clip_model_)
        classifier.n_jobs = self.n_jobs  # It can be set after `fit`.
        return classifier.assess(validate_audio(self, X, reset=False), noise)

    def score(
        self,
        X: Audio,
        y: ArrayLike | EventLists,
        sample_weight: ArrayLike | None = None,
        noise: Noise = None,
    ) -> float:
        """F1 by event on annotated recordings, and accuracy on clips."""
        if not holds_events(y):
            return super().score(X, cast(ArrayLike, y), sample_weight, noise)
        sources = [entry.source for entry in as_entries(X)]
        found = parallel_map(partial(detect_events, self), sources, self.n_jobs, "recording")
        return score_events(found, cast(EventLists, y)).f1

    def export_state(self) -> SavedModel:
        """Everything that `from_state` needs to detect and predict as this model does."""
        check_fitted(self, "listener_")
        settings = {
            **parameter_settings(self.get_params()),
            **class_settings(self.classes_),
            "min_score": self.min_score_,
        }
        saved = SavedModel(settings, {}, self.KIND, self.FEATURE_VERSIONS[-1])
        saved = saved.with_part("classifier", self.clip_model_.export_state())
        return saved.with_part("listener", self.listener_.export_state())

    @classmethod
    def from_state(cls, state: SavedModel) -> "SoundEventDetector":
        """A fitted model. A state whose parts do not fit together raises `ValueError`."""
        model, part = cls._unfitted_from(state), state.part("classifier")
        saved = SavedModel(
            part.settings, part.arrays, SoundEventClassifier.KIND, state.feature_version
        )
        model.clip_model_ = SoundEventClassifier.from_state(saved)
        if not np.array_equal(model.clip_model_.classes_, model.classes_):
            raise ValueError("its classifier has other classes")
        model.min_score_ = float(state.settings["min_score"])
        bands = model.clip_model_.hearing_.bands
        model.listener_ = LearnedListener.from_state(
            state.part("listener"), bands, len(model.classes_)
        )
        return model

    def _from_clips(
        self, entries: list[Entry], y: object, random: np.random.RandomState
    ) -> tuple[Audio, np.ndarray, _Gather]:
        """The classifier's clips, their classes' indices, and a way to the scenes' material."""
        labels = encode_labels(
            self, checked_labels(self, entries, cast(ArrayLike, y)), min_classes=1
        )
        sources = [entry.source for entry in entries]
        return (
            entries,
            labels,
            lambda hearing: from_clips(hearing, sources, labels, random, self.n_jobs),
        )

    def _from_recordings(
        self, entries: list[Entry], y: object, random: np.random.RandomState
    ) -> tuple[Audio, np.ndarray, _Gather]:
        sources, rate = [entry.source for entry in entries], model_sample_rate(self)
        recordings = checked_events(sources, y, rate)
        events = [(source, e) for source, own in zip(sources, recordings, strict=True) for e in own]
        labels = encode_labels(self, np.array([event[2] for _, event in events]), min_classes=1)
        rows = np.column_stack([[event[:2] for _, event in events], labels]).astype(float)
        tables = np.split(rows, np.cumsum([len(own) for own in recordings])[:-1])
        chosen = choose_evenly(labels, max(_MOST_EXCERPTS, len(self.classes_)), random)
        clips = [clip_of(*events[index], rate) for index in chosen]
        return (
            clips,
            labels[chosen],
            lambda hearing: from_recordings(hearing, sources, tables, random, self.n_jobs),
        )


def _usual_scenes(known: Material) -> int:
    few = np.clip(np.sqrt(len(known.sounds) / _USUAL_SOUNDS), 0.6, 1)
    many = np.clip(np.sqrt(known.n_classes / _USUAL_CLASSES), 1, 3)
    return round(_SCENES * few * many)
