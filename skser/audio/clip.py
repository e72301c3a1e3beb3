"""The forms in which audio is given."""

import math
import numbers
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

DEFAULT_SAMPLE_RATE = 16_000
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 100, 768_000


@dataclass(frozen=True, eq=False, repr=False)
class Clip:
    """Audio that knows its sample rate.

    Parameters
    ----------
    samples : array of shape (n_samples,), or 2-D with up to 32 channels on either axis
        Integer or float samples. Channels are averaged, after turning over any that cancel.
    sample_rate : float
        Samples a second.
    name : str, optional
        What error messages call the clip.
    """

    samples: np.ndarray
    sample_rate: float
    name: str | None = None

    def __post_init__(self) -> None:
        check_sample_rate(self.sample_rate, self.name or "The clip")
        object.__setattr__(self, "samples", np.asarray(self.samples))

    def __repr__(self) -> str:
        return f"Clip(<{self.samples.shape} {self.samples.dtype}>, {self.sample_rate})"


@dataclass(frozen=True)
class RawFile:
    """The path of a headerless file of mono, 16-bit, little-endian samples, and their rate."""

    path: str
    sample_rate: float

    def __post_init__(self) -> None:
        check_sample_rate(self.sample_rate, self.path)

    def __fspath__(self) -> str:
        return self.path

    def __str__(self) -> str:
        return self.path


@dataclass(frozen=True)
class Excerpt:
    """A stretch of an audio file. It serves wherever a path does, and only it is decoded.

    Parameters
    ----------
    file : path
        A recording of any length.
    onset, offset : float
        Where the stretch starts and ends, in seconds.
    """

    file: str | os.PathLike[str]
    onset: float
    offset: float

    def __post_init__(self) -> None:
        if not 0 <= self.onset < self.offset < math.inf:
            raise ValueError(f"{self} is not an excerpt. It needs 0 <= onset < offset.")

    def __str__(self) -> str:
        return f"{self.file} from {self.onset:.10g} to {self.offset:.10g} s"


OnDisk = str | os.PathLike[str] | Excerpt
Source = OnDisk | Clip | np.ndarray
"""One piece of audio: a path, an `Excerpt`, a `Clip` or an array of samples."""


@dataclass(frozen=True, eq=False)
class Segment:
    """A noise-only segment. Clips share one object, so it is pickled and analysed only once."""

    source: Source


@dataclass(frozen=True, eq=False)
class Entry:
    """One row of `X`: a piece of audio and the noise-only segment that goes with it, if any."""

    source: Source
    noise: Segment | None = None


Audio = Sequence[Source | Entry] | np.ndarray
"""Several clips: `X`. A pandas column of them also serves."""
Noise = Source | Sequence[Source | None] | None
"""One noise-only segment, or several."""


def is_path(source: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike)


def is_on_disk(source: object) -> TypeGuard[OnDisk]:
    return isinstance(source, str | os.PathLike | Excerpt)


def knows_its_rate(source: object) -> TypeGuard[OnDisk | Clip]:
    """Whether this is one piece of audio that is not a bare array."""
    return is_on_disk(source) or isinstance(source, Clip)


def describe(source: Source, role: str) -> str:
    """A name for error messages, such as `Clip 3 (knock.wav)`."""
    name = source if is_on_disk(source) else source.name if isinstance(source, Clip) else None
    return role if name is None else f"{role} ({name})"


def check_sample_rate(rate: object, name: str) -> None:
    if not (isinstance(rate, numbers.Real) and MIN_SAMPLE_RATE <= float(rate) <= MAX_SAMPLE_RATE):
        raise ValueError(
            f"{name} has a sample rate of {rate!r}. Give or resample to a rate from "
            f"{MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz."
        )
