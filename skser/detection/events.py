"""Finding and labelling events in a long recording."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skser.audio.batch import with_noise
from skser.audio.clip import Audio, Source
from skser.audio.damage import warning_of_damage
from skser.audio.gate import open_source
from skser.audio.resampling import resampled_blocks
from skser.classifiers.base import best_labels
from skser.detection.activity import FRAME_SECONDS, active_runs, excess_db
from skser.features.base import model_sample_rate
from skser.numerics.spectra.filterbank import Bands
from skser.parallel import progress
from skser.protocols import Label, Model

# In frames. Each minute is analysed with 15 s of context on both sides. The grid is fixed, so
# results do not depend on the blocks in which the audio arrives.
_CORE, _CONTEXT = 6000, 1500
_LEAD, _TAIL = 5, 10  # Kept around an event for the classifier.
_MIN_GAP, _MAX_GAP = 50, 500  # Of noise-only audio for the classifier.
_N_BANDS = 24
_MEDIAN_STEP = 97


class Event(NamedTuple):
    """A sound from `onset` to `offset` seconds, its label, and that label's probability."""

    onset: float
    offset: float
    label: Label
    score: float


def detect_events(
    model: Model, recording: Source, *, threshold_db: float = 5.0, min_score: float = 0.5
) -> list[Event]:
    """Find the sounds that stand out from a recording's background, and label them.

    The background is followed over 6 s either side, so a sound that stays steady for over about
    4 s becomes background. Sounds less than 0.4 s apart count as one event. The gaps between events
    set the threshold in each band, and go to the model as noise-only segments.

    Parameters
    ----------
    model : fitted estimator with `predict_proba`
        `SoundEventClassifier`, or a pipeline that starts with a skser transformer.
    recording : path, Clip or array
        Of any length. Files are read in blocks. A cut-off or damaged one gives the events in its
        good audio, and a `DamageWarning` with the time of the fault.
    threshold_db : float
        How far an event must rise above the highest levels of the noise in the gaps.
    min_score : float
        Events whose label is less probable are left out.

    Returns
    -------
    list of Event
        In order of onset.
    """
    if not hasattr(model, "predict_proba"):
        raise TypeError("detect_events needs a model with predict_proba.")
    check_is_fitted(model)
    if not (math.isfinite(threshold_db) and 0 <= min_score <= 1):
        raise ValueError("threshold_db must be a finite number, and min_score from 0 to 1.")
    bands = Bands.spanning(model_sample_rate(model), _N_BANDS, FRAME_SECONDS)
    events: list[Event] = []
    with open_source(recording, bands.sample_rate, "The recording") as (blocks, rate, seconds):
        samples_heard = resampled_blocks(warning_of_damage(blocks), rate, bands.sample_rate)
        windows = _windows(samples_heard, bands.hop)
        n_windows = math.ceil(seconds / (_CORE * bands.frame_seconds))
        for first_frame, core, samples in progress(windows, n_windows, "minute"):
            # A damaged file's header can give too short a duration.
            end = (first_frame * bands.hop + len(samples)) / bands.sample_rate
            for start, stop, label, score in _find(model, bands, samples, core, threshold_db):
                onset, offset = ((first_frame + at) * bands.frame_seconds for at in (start, stop))
                # An event that began in the minute before can seem to begin again here.
                if score >= min_score and (not events or round(onset, 6) >= events[-1].offset):
                    events.append(Event(round(onset, 6), round(min(offset, end), 6), label, score))
    return events


def _windows(blocks: Iterator[np.ndarray], hop: int) -> Iterator[tuple[int, range, np.ndarray]]:
    """Each window's first frame in the recording, its core frames, and its samples."""
    held, first_frame, core_start = np.zeros(0, np.float32), 0, 0
    while True:
        size = (core_start + _CORE + _CONTEXT) * hop
        parts, n_held = [held], len(held)
        while n_held < size and (block := next(blocks, None)) is not None:
            parts.append(block)
            n_held += len(block)
        held = np.concatenate(parts)
        if len(held) <= core_start * hop:
            return
        yield first_frame, range(core_start, core_start + _CORE), held[:size]
        dropped = core_start + _CORE - _CONTEXT
        held, first_frame, core_start = held[dropped * hop :], first_frame + dropped, _CONTEXT


def _find(
    model: Model, bands: Bands, samples: np.ndarray, core: range, threshold_db: float
) -> list[tuple[int, int, Label, float]]:
    """Start frame, stop frame, label and score of the events that begin in a window's core."""
    # Unlike the mean, the median leaves digital silence at zero, with no click at its ends.
    centred = samples - np.median(samples[::_MEDIAN_STEP])
    power = bands.power(centred / (np.abs(centred).max() or 1))
    excess, gaps = excess_db(power[: max(1, len(power) - 2)])  # The resampler rings at the end.
    runs = active_runs(excess, threshold_db)
    for start, stop in runs:
        gaps[start:stop] = False
    # The window before saw up to `seen`, and a run that goes on past it continues as a new event.
    seen = core.start + _CONTEXT
    runs = [
        (a if a in core else seen, b) for a, b in runs if a in core or a < core.start < seen < b
    ]
    if not runs:
        return []
    hop = bands.hop
    clips: Audio = [
        samples[max(start - _LEAD, 0) * hop : (stop + _TAIL) * hop] for start, stop in runs
    ]
    gap_frames = np.flatnonzero(gaps[: len(samples) // hop])
    if len(gap_frames) >= _MIN_GAP:
        frames = samples[: len(samples) // hop * hop].reshape(-1, hop)
        nearest = (np.argsort(np.abs(gap_frames - start), kind="stable") for start, _ in runs)
        segments = [frames[gap_frames[np.sort(order[:_MAX_GAP])]].ravel() for order in nearest]
        clips = with_noise(clips, segments)
    probabilities = model.predict_proba(clips)
    labels = best_labels(probabilities, model.classes_).tolist()
    return [
        (*run, label, float(row.max()))
        for run, label, row in zip(runs, labels, probabilities, strict=True)
    ]
