"""Events from audio that arrives in blocks."""

import math
import numbers
from collections.abc import Mapping
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skser.audio.clip import check_sample_rate
from skser.audio.gate import MAX_CHANNELS
from skser.audio.mono import Downmix, as_float, checked_finite
from skser.detection.listener import Listener
from skser.detection.plain import PlainListener
from skser.detection.search import Found, Search
from skser.parallel import in_batches, single_threaded_blas
from skser.protocols import Label, Model

MinScore = float | Mapping[Label, float] | None

_WINDOW_SECONDS = 0.4  # Less is held, because each round of work has a fixed cost.
_WINDOWS_AT_ONCE = 75
_PLAIN_MIN_SCORE = 0.5


class Event(NamedTuple):
    """A sound from `onset` to `offset` seconds, its label, and the probability that it is right."""

    onset: float
    offset: float
    label: Label
    score: float


@runtime_checkable
class _Detector(Protocol):
    @property
    def listener_(self) -> Listener: ...
    @property
    def min_score_(self) -> float: ...


class EventStream:
    """Finds events in live audio. They are the same as for the whole, whatever the blocks' sizes.

    Parameters
    ----------
    model, threshold_db, min_score
        As in `detect_events`.
    sample_rate : float
        The rate of the samples to be pushed.
    """

    def __init__(
        self,
        model: Model,
        sample_rate: float,
        *,
        threshold_db: float = 5.0,
        min_score: MinScore = None,
    ):
        listener, own_min_score = listener_of(model, threshold_db)
        check_sample_rate(sample_rate, "The stream")
        self._labels = model.classes_.tolist()
        self._min_scores = _min_scores(min_score, own_min_score, self._labels)
        self._search: Search | None = Search(listener, sample_rate)
        self._sample_rate, self._frame_seconds = sample_rate, listener.bands.frame_seconds
        self._window = math.ceil(_WINDOW_SECONDS * sample_rate)
        self._downmix: Downmix | None = None
        self._held: list[np.ndarray] = []
        self._n_held = self._n_pushed = self._n_channels = 0

    def push(self, samples: ArrayLike) -> list[Event]:
        """Take the next samples, (n_samples,) or (n_samples, n_channels); give finished events.

        A block that is refused changes nothing, so the stream can go on.
        """
        if self._search is None:
            raise ValueError("The stream is closed. Start a new one.")
        block = self._checked(np.asarray(samples))
        if not len(block):
            return []
        self._n_channels, self._n_pushed = block.shape[1], self._n_pushed + len(block)
        self._n_held += len(block)
        if self._n_held < self._window:
            self._held.append(block.copy())  # A sound card's buffer is written again.
            return []
        block = np.concatenate([*self._held, block]) if self._n_held > len(block) else block
        self._n_held %= self._window
        ready, rest = np.split(block, [len(block) - self._n_held])
        self._held = [rest.copy()]
        with single_threaded_blas():
            parts = in_batches(ready, _WINDOWS_AT_ONCE * self._window)
            return self._events(
                [f for part in parts for f in self._search.advance(self._mono(part))]
            )

    def close(self) -> list[Event]:
        """End the stream, and give the events that were still pending."""
        search, self._search = self._search, None
        if search is None or not self._n_pushed:
            return []
        with single_threaded_blas():
            return self._events(search.advance(self._mono(np.concatenate(self._held)), last=True))

    def _checked(self, block: np.ndarray) -> np.ndarray:
        if block.dtype.kind not in "fiub" or block.ndim not in (1, 2):
            raise ValueError(
                f"The block is not audio (shape {block.shape}, type {block.dtype}). Give an array "
                "of real samples; numpy.frombuffer makes one of bytes."
            )
        block = as_float(block if block.ndim == 2 else block[:, None])
        n_channels = block.shape[1]
        if len(block) and not (
            0 < n_channels <= MAX_CHANNELS and self._n_channels in (0, n_channels)
        ):
            raise ValueError(
                f"The block has shape {block.shape}. Give (n_samples,) or (n_samples, n_channels), "
                "with the same channels each time."
            )
        checked_finite(block.ravel(), f"The block at {self._n_pushed / self._sample_rate:.2f} s")
        return block

    def _mono(self, block: np.ndarray) -> np.ndarray:
        if self._n_channels == 1 or not len(block):
            return block[:, 0]
        downmix = self._downmix = self._downmix or Downmix(self._n_channels, _WINDOW_SECONDS)
        return np.concatenate(
            [downmix.average(w.T.copy()) for w in in_batches(block, self._window)]
        )

    def _events(self, found: list[Found]) -> list[Event]:
        end = self._n_pushed / self._sample_rate
        return [
            Event(
                round(start * self._frame_seconds, 6),
                round(min(stop * self._frame_seconds, end), 6),
                self._labels[label],
                probability,
            )
            for _, start, stop, label, probability in found
            if probability >= self._min_scores[label]
        ]


def listener_of(model: Model, threshold_db: float) -> tuple[Listener, float]:
    """How the model takes part in a search, and its own `min_score`."""
    if not hasattr(model, "predict_proba"):
        raise TypeError("detect_events needs a model with predict_proba.")
    check_is_fitted(model)
    if not math.isfinite(threshold_db):
        raise ValueError("threshold_db must be a finite number.")
    best = getattr(model, "best_estimator_", model)
    while isinstance(best, Pipeline) and isinstance(best[-1], _Detector | Pipeline):
        if all(step in (None, "passthrough") for _, step in best.steps[:-1]):
            best = best[-1]
        elif isinstance(best[-1], _Detector):
            raise TypeError(
                "A detector hears the recording itself. Give it without the steps before it."
            )
        else:
            break
    if isinstance(best, _Detector):
        return best.listener_, best.min_score_
    return PlainListener(best, threshold_db), _PLAIN_MIN_SCORE


def _min_scores(wanted: MinScore, own: float, labels: list[Label]) -> list[float]:
    by_class = (
        wanted
        if isinstance(wanted, Mapping)
        else {}
        if wanted is None
        else dict.fromkeys(labels, wanted)
    )
    for label, value in by_class.items():
        if label not in labels:
            raise ValueError(
                f"min_score names {label!r}, which is not one of the classes {labels}."
            )
        if not (isinstance(value, numbers.Real) and 0 <= float(value) <= 1):
            raise ValueError(f"min_score must be from 0 to 1, not {value!r}.")
    return [by_class.get(label, own) for label in labels]
