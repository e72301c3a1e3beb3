"""AIFF, Wave64, AU, SPHERE and CAF files, which soundfile reads whole, header and all."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal

import soundfile

from skser.audio import blocks
from skser.audio.blocks import Block, cut_off_end

_SLACK_BYTES = 1024
_SIGNATURE = re.compile(rb"FORM|riff|\.snd|dns\.|NIST_1A|caff.{16}lpcm", re.DOTALL)


def is_plain(opening: bytes) -> bool:
    return bool(_SIGNATURE.match(opening))


class PlainPart:
    def __init__(self, path: Path, name: str):
        self._path = path if os.name == "nt" else os.fsencode(path)
        try:
            with soundfile.SoundFile(self._path) as sound:
                self.rate, self._length = sound.samplerate, sound.frames
        except soundfile.LibsndfileError as error:
            raise ValueError(
                f"{name} cannot be decoded ({error.error_string.strip('. ')}). Copy it again, or "
                "export it from an editor."
            ) from error
        self.seconds = self.decoded_seconds = self._length / self.rate
        with path.open("rb") as file:  # libsndfile would shorten a cut-off file without a word.
            self.is_cut_off = _promises_more(file, path.stat().st_size, self._length)
            if _has_unlisted_aiff_audio(file):
                raise ValueError(
                    f"{name} was not closed properly: it holds more audio than its header gives. "
                    "Import it into an editor as raw data, and export it again."
                )

    def read(self, start: float) -> Iterator[Block]:
        at = min(round(start * self.rate), self._length)
        with soundfile.SoundFile(self._path) as sound:
            size = blocks.BLOCK_VALUES // sound.channels
            with suppress(soundfile.LibsndfileError):
                if at and sound.seekable():
                    sound.seek(at)
                else:
                    for skipped in range(0, at, size):
                        sound.read(min(size, at - skipped))
                while len(samples := sound.read(size, "float32", always_2d=True)):
                    at += len(samples)
                    yield Block(samples, self.rate)
            if self.is_cut_off or at < self._length:
                yield cut_off_end(self.rate, sound.channels)


def _promises_more(file: BinaryIO, file_size: int, n_samples: int) -> bool:
    """Whether the header gives more than the file holds. A size of all ones means "unknown"."""
    header = file.read(1024)
    if header[:4] == b"FORM":
        return _end_of_aiff_audio(file) > file_size
    if header[:4] == b"riff" and header[16:24] != b"\xff" * 8:
        return int.from_bytes(header[16:24], "little") > file_size
    if header[:4] in (b".snd", b"dns.") and header[8:12] != b"\xff" * 4:
        order: Literal["little", "big"] = "big" if header[:4] == b".snd" else "little"
        return int.from_bytes(header[4:8], order) + int.from_bytes(header[8:12], order) > file_size
    count = re.match(rb"NIST_1A.*?sample_count -i (\d+)", header, re.DOTALL)
    return count is not None and int(count[1]) > n_samples


def _has_unlisted_aiff_audio(file: BinaryIO) -> bool:
    file.seek(0)
    if file.read(4) != b"FORM" or not (end := _end_of_aiff_audio(file)):
        return False
    if end == file.tell():  # libsndfile takes a size of zero to mean the rest of the file.
        return False
    file.seek(end)
    after = file.read(_SLACK_BYTES)
    return (
        len(after) == _SLACK_BYTES and any(after) and not re.match(rb"\0?([\w ]{4}|ID3|TAG)", after)
    )


def _end_of_aiff_audio(file: BinaryIO) -> int:
    file.seek(12)
    while len(head := file.read(8)) == 8 and any(head):
        size = int.from_bytes(head[4:], "big")
        if head[:4] == b"SSND":
            return file.tell() + size
        file.seek(size + size % 2, os.SEEK_CUR)
    return 0
