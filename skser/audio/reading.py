"""Opening an audio file with the decoder for its kind, and reading any stretch of it."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from skser.audio.blocks import Block, Part
from skser.audio.clip import RawFile, check_sample_rate
from skser.audio.damage import FaultLog
from skser.audio.mono import mono_blocks
from skser.audio.pcm import PcmPart, SampleFormat
from skser.audio.plain import PlainPart, is_plain
from skser.audio.wav import WAV_SIGNATURES, find_layouts

MAX_CLIP_SECONDS = 300

# These count as audio so that they are named, not skipped.
_UNREADABLE = {".wac": "Wildlife Acoustics", ".w4v": "Wildlife Acoustics"}
_FORMATS = """3gp aac aif aifc aiff amr au bwf caf flac m4a mka mp3 mp4 oga ogg opus raw rf64 sph
w64 wav wave webm wma wv"""
AUDIO_SUFFIXES = frozenset([*(f".{name}" for name in _FORMATS.split()), *_UNREADABLE])

_ONLY_IN_LIBSNDFILE = (0x38, 0x40)  # The WAV format tags of NMS ADPCM and G.721.


class Recording:
    """An audio file whose header has been checked. Errors start with `name`."""

    def __init__(self, file: str | os.PathLike[str], name: str):
        self._name = name
        self._parts = _open_parts(file, name)
        self.rate = self._parts[0].rate
        self.seconds = sum(part.seconds for part in self._parts)
        self.is_cut_off = any(part.is_cut_off for part in self._parts)
        if not self.seconds:
            raise ValueError(f"{name} has a header and no samples. Copy it again or remove it.")

    def read(self, start: float = 0.0, seconds: float = math.inf) -> Iterator[np.ndarray]:
        """Mono blocks at `rate`. After the last, `DamagedRecording` is raised for any fault."""
        faults, n_samples = FaultLog(start), 0
        blocks = faults.watch(_first(seconds, self._blocks(start)))
        for samples in mono_blocks(blocks, self.rate, self._name):
            n_samples += len(samples)
            yield samples
        faults.raise_any(self._name)
        if not n_samples:
            raise ValueError(f"{self._name} has no samples from {start:g} s on. Check the file.")

    def _blocks(self, start: float) -> Iterator[Block]:
        for part in self._parts:
            is_near_or_past_end = start > 0 and start > part.seconds - 1
            if (
                part is not self._parts[-1]
                and is_near_or_past_end
                and start >= part.decoded_seconds
            ):
                start -= part.decoded_seconds
            else:
                yield from part.read(start)
                start = 0


def header_rate(file: str | os.PathLike[str], name: str) -> float:
    return _open_parts(file, name, first_only=True)[0].rate


def check_duration(seconds: float, limit: float, name: str) -> None:
    if seconds > limit:
        raise ValueError(
            f"{name} lasts {seconds:.0f} s, over the limit of {limit:.0f} s. Cut it shorter, or "
            "search a long recording with `skser detect` or detect_events."
        )


def _open_parts(file: str | os.PathLike[str], name: str, first_only: bool = False) -> list[Part]:
    path = Path(file)
    size = _checked_size(path, name)
    if isinstance(file, RawFile):
        return [PcmPart(path, range(size), SampleFormat(file.sample_rate), bool(size % 2))]
    _check_suffix(path.suffix.lower(), name)

    def compressed(span: range, is_cut_off: bool = False) -> list[Part]:
        from skser.audio.compressed import compressed_parts  # PyAV is slow to import.

        return [*compressed_parts(path, span, name, is_cut_off, first_only)]

    parts: list[Part] = []
    with path.open("rb") as content:
        opening = content.read(24)
        if opening[:4] in WAV_SIGNATURES and opening[8:12] == b"WAVE":
            for wav in find_layouts(content, size, name):
                if wav.header.format:
                    parts.append(PcmPart(path, wav.audio, wav.header.format, wav.is_cut_off))
                elif wav.header.format_tag in _ONLY_IN_LIBSNDFILE:
                    parts = [PlainPart(path, name)]
                else:
                    parts += compressed(range(wav.start, wav.audio.stop), wav.is_cut_off)
        else:
            parts = [PlainPart(path, name)] if is_plain(opening) else compressed(range(size))
    for part in parts:
        check_sample_rate(part.rate, name)
    return parts


def _checked_size(path: Path, name: str) -> int:
    if path.is_dir():
        raise IsADirectoryError(f"{name} is a folder. Give one audio file.")
    if not path.exists():
        raise FileNotFoundError(f"{name}: there is no such file. Check the path.")
    if not path.is_file():
        raise ValueError(f"{name} is a pipe or a device. Save its audio to a file first.")
    if not (size := path.stat().st_size):
        raise ValueError(f"{name} is an empty file (0 bytes). Copy it again or remove it.")
    return size


def _check_suffix(suffix: str, name: str) -> None:
    if suffix == ".raw":
        raise ValueError(
            f"{name} has no header to give its sample rate. Pass raw_sample_rate to load_clips, "
            "or --raw-rate to the command."
        )
    if suffix in _UNREADABLE:
        raise ValueError(
            f"{name} is in the {suffix} format of {_UNREADABLE[suffix]} recorders, which skser "
            "cannot read. Convert it to WAV with the maker's software."
        )


def _first(seconds: float, blocks: Iterator[Block]) -> Iterator[Block]:
    for block in blocks:
        if len(block.samples) >= seconds * block.rate - 0.5:
            yield block._replace(samples=block.samples[: round(seconds * block.rate)])
            return
        seconds -= block.seconds
        yield block
