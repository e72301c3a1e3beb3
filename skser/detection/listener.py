"""What a stream needs of a model: curves to propose from, and scores for the proposals."""

from typing import NamedTuple, Protocol

import numpy as np

from skser.detection.timing import Timing
from skser.numerics.events.proposals import Pairing, Proposals
from skser.numerics.spectra.filterbank import Bands

LEAST_MIN_SCORE = 0.49
"""No model's default `min_score` is lower."""


class Heard(NamedTuple):
    """A stretch of a recording from frame `first`. It ends early only where the recording does."""

    first: int
    power: np.ndarray
    samples: np.ndarray


class Listener(Protocol):
    """It holds no state of any recording. Steps and frames count from the start of `heard`."""

    @property
    def bands(self) -> Bands: ...
    @property
    def timing(self) -> Timing: ...
    @property
    def pairing(self) -> Pairing: ...

    context: tuple[int, int]
    """The steps before and after a moment that its curves depend on."""
    chunk: int
    """Curves are asked for in multiples of this many steps, except at the end."""

    def curves(self, heard: Heard, first: int, stop: int) -> np.ndarray:
        """How likely an onset, an offset and a sound are at each of these steps."""

    def candidates(self, heard: Heard, proposals: Proposals) -> np.ndarray:
        """`CANDIDATE` records, in the proposals' order."""

    def probabilities(self, chosen: np.ndarray) -> np.ndarray:
        """How likely each chosen candidate is to be right."""

    def window_probabilities(self, heard: Heard, spans: np.ndarray) -> np.ndarray:
        """How likely each of `timing.lasting` is to fill each window."""
