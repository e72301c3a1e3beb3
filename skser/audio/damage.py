"""Reporting cut-off and damaged recordings without losing their good audio."""

import warnings
from collections.abc import Iterator

import numpy as np

from skser.audio.blocks import CUT_OFF, Block

_FAULTS_SHOWN = 3


class DamagedRecording(ValueError):
    """Raised after the last of a cut-off or damaged recording's good audio has been given."""


class DamageWarning(UserWarning):
    """A result comes from only the good audio of a cut-off or damaged recording."""


def warning_of_damage(*readings: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Pass on the blocks of each reading, and turn the first `DamagedRecording` into a warning."""
    messages = []
    for blocks in readings:
        try:
            yield from blocks
        except DamagedRecording as damage:
            messages.append(str(damage))
    if messages:
        warnings.warn(messages[0], DamageWarning, stacklevel=2)


class FaultLog:
    """Notes the times of the faults in blocks that begin `start` seconds into a recording."""

    def __init__(self, start: float):
        self._start = self._now = start
        self._faults: list[tuple[str, float, float]] = []

    def watch(self, blocks: Iterator[Block]) -> Iterator[Block]:
        for block in blocks:
            start, self._now = self._now, self._now + block.seconds
            if block.fault:
                if self._faults and self._faults[-1][2] == start:
                    start = self._faults.pop()[1]
                self._faults.append((block.fault, start, self._now))
            yield block

    def raise_any(self, name: str) -> None:
        if not self._faults:
            return
        places = [self._place(*fault) for fault in self._faults[:_FAULTS_SHOWN]]
        if n_more := len(self._faults) - len(places):
            places.append(f"in {n_more} more places")
        raise DamagedRecording(
            f"{name} is {' and '.join(places)}. Copy it again, or export what is left from an "
            "editor."
        )

    def _place(self, fault: str, start: float, stop: float) -> str:
        if fault == CUT_OFF and 0 < self._start == stop:  # The reading began past the end.
            return f"{fault} before {stop:.1f} s"
        if stop - start < 0.1:
            return f"{fault} at {start:.1f} s"
        return f"{fault} from {start:.1f} to {stop:.1f} s"
