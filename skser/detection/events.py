"""Finding and labelling the events of a whole recording."""

from collections.abc import Iterable, Iterator

import numpy as np

from skser.audio.clip import Source
from skser.audio.damage import warning_of_damage
from skser.audio.gate import open_source
from skser.detection.stream import Event, EventStream, MinScore, listener_of
from skser.features.base import model_sample_rate
from skser.parallel import progress
from skser.protocols import Model

_MINUTE = 60


def detect_events(
    model: Model, recording: Source, *, threshold_db: float = 5.0, min_score: MinScore = None
) -> list[Event]:
    """Find the events in a recording.

    Parameters
    ----------
    model : fitted estimator with `predict_proba`
        Best a `SoundEventDetector`. A `SoundEventClassifier`, or a pipeline that starts with a
        skser transformer, labels whatever stands out from the background: it joins sounds under
        0.4 s apart, and takes one that is steady for over 4 s for background.
    recording : path, Clip or array
        Of any length. Files are read in blocks. A cut-off or damaged one gives the events in its
        good audio, and a `DamageWarning` with the time of the fault.
    threshold_db : float
        For a model that is not a detector: how far an event must rise above the noise's peaks.
    min_score : float, or dict from class to float, optional
        Less probable events are left out. By default a detector's `min_score_`, and else 0.5.

    Returns
    -------
    list of Event
        In order of onset.
    """
    listener_of(model, threshold_db)  # A wrong model is named before the recording is opened.
    with open_source(recording, model_sample_rate(model), "The recording") as (
        blocks,
        rate,
        seconds,
    ):
        counted = _with_progress(warning_of_damage(blocks), rate, seconds)
        found = events_in_blocks(
            model, counted, rate, threshold_db=threshold_db, min_score=min_score
        )
        return sorted(found, key=lambda event: event.onset)


def events_in_blocks(
    model: Model,
    blocks: Iterable[np.ndarray],
    rate: float,
    *,
    threshold_db: float = 5.0,
    min_score: MinScore = None,
) -> Iterator[Event]:
    """Each event as soon as it is known. If `blocks` raises, the pending events come first."""
    stream = EventStream(model, rate, threshold_db=threshold_db, min_score=min_score)
    remaining = iter(blocks)
    while True:
        try:
            block = next(remaining)
        except StopIteration:
            break
        except BaseException:
            yield from stream.close()
            raise
        yield from stream.push(block)
    yield from stream.close()


def _with_progress(
    blocks: Iterator[np.ndarray], rate: float, seconds: float
) -> Iterator[np.ndarray]:
    """Pass the blocks on, and count their minutes on any progress bar."""
    minutes = progress(iter(range(1 << 62)), int(seconds // _MINUTE) + 1, "minute")
    n_samples, minute = 0, next(minutes)
    for block in blocks:
        yield block
        n_samples += len(block)
        while minute < n_samples / rate // _MINUTE:
            minute = next(minutes)
