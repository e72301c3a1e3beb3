"""Annotated recordings as `fit` gets them: checked, and cut into clips."""

from collections.abc import Collection, Iterable, Sequence
from typing import cast

import numpy as np

from skser.audio.clip import Clip, Excerpt, Source, is_on_disk
from skser.audio.gate import END_SLACK_SECONDS, OpenSource
from skser.detection.scoring import EventLike, EventLists, as_recordings

_LONGEST_CLIP = 10.0
_AROUND_POINT = 0.2, 1.0


def holds_events(y: object) -> bool:
    """Whether `y` has a list of events for each recording, not a label for each clip."""
    if not isinstance(y, Collection) or getattr(y, "ndim", 1) == 0 or hasattr(y, "columns"):
        return False
    first = next(iter(y), None)
    if isinstance(first, tuple) and len(first) >= 3 and isinstance(first[0], float | int):
        raise ValueError("y is one list of events. Give a list for each recording: [events].")
    return isinstance(first, list | tuple | np.ndarray) and (
        len(first) == 0 or np.ndim(first[0]) > 0
    )


def checked_events(sources: Sequence[Source], y: object, bare_rate: float) -> list[list[EventLike]]:
    lists = [list(events) for events in cast(Iterable[Iterable[EventLike]], y)]
    if len(lists) != len(sources):
        raise ValueError(f"X has {len(sources)} recordings, and y {len(lists)} lists of events.")
    recordings = as_recordings(cast(EventLists, lists), "y")
    if not any(recordings):
        raise ValueError("y has no events. Annotate at least one.")
    for index, (source, events) in enumerate(zip(sources, recordings, strict=True)):
        audio = OpenSource(source, bare_rate, f"Recording {index}")
        for event in events:
            if event[0] >= audio.seconds or event[1] > audio.seconds + END_SLACK_SECONDS:
                raise ValueError(
                    f"{audio.name} ends at {audio.seconds:.3f} s, and has the event {event!r}. "
                    "Give times in seconds, within the recording."
                )
    return recordings


def clip_of(source: Source, event: EventLike, bare_rate: float) -> Source:
    """The event's audio. That of a file is read only when it is needed."""
    audio = OpenSource(source, bare_rate, "The recording")
    onset, offset = float(event[0]), min(float(event[1]), event[0] + _LONGEST_CLIP)
    if onset == offset:
        onset, offset = max(onset - _AROUND_POINT[0], 0), offset + _AROUND_POINT[1]
    onset, offset = min(onset, (audio.length - 1) / audio.rate), min(offset, audio.seconds)
    if isinstance(source, Excerpt):
        return Excerpt(source.file, source.onset + onset, source.onset + offset)
    if is_on_disk(source):
        return Excerpt(cast(str, source), onset, offset)
    first = round(onset * audio.rate)
    samples = np.concatenate(list(audio.read(first, max(round((offset - onset) * audio.rate), 1))))
    return Clip(samples, audio.rate) if isinstance(source, Clip) else samples
