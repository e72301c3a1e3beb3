"""Finding what a detector would fire on in long noise, so that it can learn not to."""

import heapq
from functools import partial

import numpy as np

from skser.audio.clip import Source
from skser.audio.damage import warning_of_damage
from skser.audio.gate import OpenSource
from skser.detection.listener import Listener
from skser.detection.recorded_material import hear_stretch
from skser.detection.search import Search
from skser.features.hearing import Hearing
from skser.parallel import in_batches, parallel_map

_HEARD_WHOLE_SECONDS = 20  # In all. So little noise recurs often enough in the scenes.
_PART_SECONDS, _BLOCK_SECONDS = 600, 30
_LEAST_PROBABILITY, _FEWEST_TO_MATTER = 0.15, 0.3
_MOST_ALARMS, _MARGIN_SECONDS, _LONGEST_SECONDS = 300, 1.0, 6.0

_Alarm = tuple[float, int, float, float]  # Probability, recording, onset and offset.


def false_alarms(
    listener: Listener, hearing: Hearing, recordings: list[Source], n_jobs: int | None
) -> list[np.ndarray]:
    """Spectrograms of the likeliest false events and their surroundings, if any matter."""
    seconds = [OpenSource(each, hearing.bare_rate, "The noise").seconds for each in recordings]
    if sum(seconds) <= _HEARD_WHOLE_SECONDS:
        return []
    parts = [
        (index, recordings[index], start)
        for index, length in enumerate(seconds)
        for start in range(0, max(int(length), 1), _PART_SECONDS)
    ]
    found = parallel_map(partial(_scan, listener, hearing), parts, n_jobs, "part")
    alarms = heapq.nlargest(_MOST_ALARMS, (alarm for part in found for alarm in part))
    if not alarms or alarms[0][0] < _FEWEST_TO_MATTER:
        return []

    def hear(alarm: _Alarm) -> np.ndarray:
        _, index, onset, offset = alarm
        stop = min(offset, onset + _LONGEST_SECONDS) + _MARGIN_SECONDS
        return hear_stretch(hearing, recordings[index], "The noise", onset - _MARGIN_SECONDS, stop)

    return parallel_map(hear, alarms, n_jobs, "alarm", local=True)


def _scan(listener: Listener, hearing: Hearing, part: tuple[int, Source, int]) -> list[_Alarm]:
    index, recording, start = part
    audio = OpenSource(recording, hearing.bare_rate, "The noise")
    search, found = Search(listener, audio.rate), []
    first = round(start * audio.rate)
    length = min(round(_PART_SECONDS * audio.rate), audio.length - first)
    for block in warning_of_damage(audio.read(first, length)):
        for samples in in_batches(block, round(_BLOCK_SECONDS * audio.rate)):
            found += search.advance(samples)
    found += search.advance(np.zeros(0, np.float32), last=True)
    frame = hearing.bands.frame_seconds
    return [
        (event.probability, index, start + event.start * frame, start + event.stop * frame)
        for event in found
        if event.probability > _LEAST_PROBABILITY
    ]
