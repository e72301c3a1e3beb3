"""The spectrogram and the playable audio of a mistake, each of bounded size."""

import base64
import io
import math
import struct
import zlib
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import soundfile

from skser.audio.damage import DamagedRecording
from skser.audio.gate import OpenSource, normalise
from skser.audio.resampling import resample
from skser.evaluation.review import Mistake
from skser.numerics.spectra.short_time import magnitude_spectrogram
from skser.report.markup import Markup

_MOST_SAMPLES = 96_000
_LOWEST_PLAYED_RATE, _HIGHEST_PLAYED_RATE, _SLOWING = 8_000, 48_000, 10
_WIDTH, _HEIGHT, _RANGE_DB = 320, 128, 60
_COLOURS = np.array([[12, 10, 36], [78, 24, 112], [186, 56, 96], [248, 142, 40], [252, 250, 190]])


class Media(NamedTuple):
    """Two data addresses, for the audio from `start` to `stop` seconds and up to `top_hz`."""

    picture: Markup
    sound: Markup
    start: float
    stop: float
    top_hz: float
    slowing: int


def make_media(mistake: Mistake, bare_rate: float, heard_rate: float) -> Media:
    """What the model heard. Ultrasound is slowed down, so that people can hear it too."""
    audio = OpenSource(mistake.source, bare_rate, "The audio")
    rate = min(audio.rate, heard_rate)
    longest = _MOST_SAMPLES / max(rate, _LOWEST_PLAYED_RATE)
    if mistake.span:
        onset, offset = mistake.span
        margin = min(max(0.25, (offset - onset) / 2), longest / 6)
        start = max(0.0, min(onset, audio.seconds) - margin)
        samples = _read(audio, start, min(offset + margin - start, longest))
    else:
        start = _loudest_start(audio, longest) if audio.seconds > longest else 0.0
        samples = _read(audio, start, longest)
    samples = 0.9 * normalise(resample(samples, audio.rate, rate))
    slowing = _SLOWING if rate > _HIGHEST_PLAYED_RATE else 1
    picture, sound = _png(_levels(samples)), _flac(samples, rate / slowing)
    stop = start + len(samples) / rate
    return Media(
        _address("image/png", picture),
        _address("audio/flac", sound),
        start,
        stop,
        rate / 2,
        slowing,
    )


def _read(audio: OpenSource, start: float, seconds: float) -> np.ndarray:
    first = min(round(start * audio.rate), audio.length - 1)
    blocks = [np.zeros(0, np.float32)]
    with suppress(DamagedRecording):  # Its good audio is what the model heard.
        for block in audio.read(first, min(math.ceil(seconds * audio.rate), audio.length - first)):
            blocks.append(block)
    if not sum(map(len, blocks)):
        raise ValueError(f"{audio.name} has no audio at {start:.1f} s.")
    return np.concatenate(blocks)


def _loudest_start(audio: OpenSource, seconds: float) -> float:
    peak_at, peak, position = 0, 0.0, 0
    for block in audio.read():
        if (level := np.abs(block - block.mean())).max() > peak:
            peak_at, peak = position + int(level.argmax()), float(level.max())
        position += len(block)
    return min(max(0.0, peak_at / audio.rate - seconds / 3), audio.seconds - seconds)


def _levels(samples: np.ndarray) -> np.ndarray:
    """Bytes of shape (height, width), with the highest frequency first."""
    length = 4 * _HEIGHT if len(samples) > _MOST_SAMPLES // 4 else 2 * _HEIGHT
    hop = min(length // 2, max(1, len(samples) // _WIDTH))
    power = np.square(magnitude_spectrogram(samples, length, hop)[:, 1:])
    columns = np.maximum.reduceat(power, np.arange(_WIDTH) * len(power) // _WIDTH)
    decibels = 10 * np.log10(columns.reshape(_WIDTH, _HEIGHT, -1).mean(axis=2) + 1e-12)
    floor = max(decibels.max() - _RANGE_DB, np.percentile(decibels, 10))
    return np.interp(decibels.T[::-1], [floor, decibels.max() + 1e-3], [0, 255]).astype(np.uint8)


def _png(levels: np.ndarray) -> bytes:
    stops = np.linspace(0, 255, len(_COLOURS))
    palette = np.column_stack([np.interp(np.arange(256), stops, c) for c in _COLOURS.T])
    chunks = [
        b"IHDR" + struct.pack(">2I5B", _WIDTH, _HEIGHT, 8, 3, 0, 0, 0),  # 8-bit palette indices
        b"PLTE" + palette.astype(np.uint8).tobytes(),
        b"IDAT" + zlib.compress(np.pad(levels, ((0, 0), (1, 0))).tobytes()),  # Rows start with 0.
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def _flac(samples: np.ndarray, rate: float) -> bytes:
    played_rate = round(min(max(rate, _LOWEST_PLAYED_RATE), _HIGHEST_PLAYED_RATE))
    played = resample(samples, rate, played_rate).clip(-1, 1)
    soundfile.write(content := io.BytesIO(), played, played_rate, "PCM_16", format="FLAC")
    return content.getvalue()


def _address(kind: str, content: bytes) -> Markup:
    return Markup(f"data:{kind};base64,{base64.b64encode(content).decode()}")
