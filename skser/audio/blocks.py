"""What every decoder gives: blocks of samples, from the parts of a recording."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

BLOCK_VALUES = 1 << 17
CUT_OFF, DAMAGED = "cut off", "damaged"


class Block(NamedTuple):
    """Samples of shape (n_samples, n_channels).

    With a `fault`, they are the silence that stands for lost audio, or none at a cut-off end.
    """

    samples: np.ndarray
    rate: float
    fault: str | None = None

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


class Part(Protocol):
    """A stretch of a file with a header of its own. Only joined files have several."""

    @property
    def rate(self) -> float: ...

    @property
    def seconds(self) -> float:
        """The duration, found without decoding."""

    @property
    def decoded_seconds(self) -> float:
        """The duration to the sample, which places the next part."""

    @property
    def is_cut_off(self) -> bool:
        """Whether the part is known to be cut off before it is decoded."""

    def read(self, start: float) -> Iterator[Block]:
        """The blocks from `start` seconds on."""


def cut_off_end(rate: float, n_channels: int) -> Block:
    return Block(np.zeros((0, n_channels), np.float32), rate, CUT_OFF)


def silence(seconds: float, rate: float, n_channels: int, fault: str | None) -> Iterator[Block]:
    length, size = round(seconds * rate), BLOCK_VALUES // n_channels
    for at in range(0, max(length, 1), size):
        yield Block(np.zeros((min(size, length - at), n_channels), np.float32), rate, fault)
