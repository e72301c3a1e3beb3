"""Measured rooms and microphones, and test clips and scenes made with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import soxr
from scipy.signal import fftconvolve

from benchmarks.common import RATE, real_noise, real_set, recordings_in

Random = np.random.Generator
Truth = list[tuple[float, float, str]]

SCENES = ("10 dB", "0 dB", "overlap", "strangers", "room")
FIELD = ("room", "microphone", "8 kHz", "loose", "far")


@dataclass(frozen=True)
class Site:
    """The noise that a model may hear, and what only its tests get."""

    heard: np.ndarray
    noise: np.ndarray
    rooms: Sequence[np.ndarray]
    microphones: Sequence[np.ndarray]

    def background(self, length: int, random: Random) -> np.ndarray:
        """Looped test noise with a power of 1."""
        return (
            np.resize(np.roll(self.noise, random.integers(len(self.noise))), length)
            / self.noise.std()
        )

    def noisy(
        self, clip: np.ndarray, snr_db: float, random: Random, loose: bool = False
    ) -> np.ndarray:
        padded = np.pad(clip, random.integers(RATE // 2, 2 * RATE, 2) * loose)
        noise = self.background(len(padded), random)
        return padded + noise * (clip.std() / noise.std() * 10 ** (-snr_db / 20))

    def in_field(self, condition: str, clip: np.ndarray, random: Random) -> np.ndarray:
        changes: dict[str, Callable[[np.ndarray], np.ndarray]] = {
            "room": lambda x: through(self.rooms, x, random),
            "microphone": lambda x: through(self.microphones, x, random),
            "8 kHz": lambda x: soxr.resample(soxr.resample(x, RATE, 8000), 8000, RATE),
            "loose": lambda x: self.noisy(x, 10, random, loose=True),
            "far": lambda x: self.noisy(changes["microphone"](changes["room"](x)), 10, random),
        }
        return changes[condition](clip)

    def scene(
        self, kind: str, clips: Sequence[np.ndarray], labels: Sequence[str | None], random: Random
    ) -> tuple[np.ndarray, Truth]:
        """Trimmed clips 1 to 3 s apart. Those labelled None are not events."""
        sounds = [(trimmed(clip), label) for clip, label in zip(clips, labels, strict=True)]
        if kind == "strangers":
            others = random.permutation(real_set("esc10").data)
            sounds += [(trimmed(x[: 3 * RATE]), None) for x in others if x[: 3 * RATE].any()][
                : len(clips)
            ]
        room = self.rooms[random.integers(len(self.rooms))]
        placed: list[tuple[int, int, str | None, np.ndarray]] = []
        for turn, index in enumerate(random.permutation(len(sounds))):
            sound, label = sounds[index]
            start = max((stop for _, stop, *_ in placed), default=0) + random.integers(
                RATE, 3 * RATE
            )
            if kind == "overlap" and turn % 2 and label != placed[-1][2]:
                start = round(np.interp(random.uniform(0.2, 0.8), [0, 1], placed[-1][:2]))
            snr_db = {"0 dB": 0, "overlap": random.choice([0, 6, 12])}.get(kind, 10)
            heard = fftconvolve(sound, room) if kind == "room" else sound
            gain = 10 ** (snr_db / 20) * np.sqrt(len(sound) / np.sum(heard**2))
            placed.append((start, start + len(sound), label, gain * heard))
        samples = self.background(max(stop for _, stop, *_ in placed) + 3 * RATE, random)
        for start, _, _, sound in placed:
            samples[start : start + len(sound)] += sound
        truth = [(a / RATE, b / RATE, label) for a, b, label, _ in placed if label is not None]
        return samples / np.abs(samples).max(), truth

    def steady_scene(
        self, clips: Sequence[np.ndarray], labels: Sequence[str], random: Random
    ) -> tuple[np.ndarray, Truth]:
        """Each clip looped to 30 s at 10 dB, with 20 s of noise between."""
        samples, truth = self.background((50 * len(clips) + 20) * RATE, random), []
        for turn, index in enumerate(random.permutation(len(clips))):
            sound, start = np.resize(trimmed(clips[index]), 30 * RATE), 20 + 50 * turn
            samples[start * RATE :][: len(sound)] += sound / sound.std() * 10**0.5
            truth.append((start, start + 30, labels[index]))
        return samples / np.abs(samples).max(), truth


@cache
def site(noise: str = "cafe") -> Site:
    heard, rest = np.split(real_noise(noise), [len(real_noise(noise)) // 3])
    return Site(heard, rest, recordings_in("rooms"), recordings_in("microphones"))


def through(responses: Sequence[np.ndarray], clip: np.ndarray, random: Random) -> np.ndarray:
    """The clip through a random one of the responses, with 0.25 s of tail."""
    return fftconvolve(clip, responses[random.integers(len(responses))])[: len(clip) + RATE // 4]


def trimmed(clip: np.ndarray) -> np.ndarray:
    """From the first 10 ms within 25 dB of the loudest to the last."""
    size = RATE // 100
    levels = np.square(clip[: len(clip) // size * size]).reshape(-1, size).sum(axis=1)
    loud = np.flatnonzero(levels >= levels.max() * 10**-2.5)
    return clip[size * loud[0] : size * (loud[-1] + 1)]
