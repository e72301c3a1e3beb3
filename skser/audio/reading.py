"""Reading audio files in blocks, and naming the ones that cannot be trusted."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import soundfile

from skser.audio.clip import Clip, check_sample_rate
from skser.audio.completeness import find_fault

MAX_CLIP_SECONDS = 300
MAX_NOISE_SECONDS = 3600

# Some cannot be decoded. They count as audio so that they are named, not skipped.
_FORMATS = """3gp aac aif aifc aiff amr au bwf caf flac m4a mp3 mp4 oga ogg opus raw rf64 sph
w64 wav wave webm wma"""
AUDIO_SUFFIXES = frozenset(f".{name}" for name in _FORMATS.split())

_BLOCK_VALUES = 1 << 20
_UNKNOWN_LENGTH = 2**63 - 1


class _ForwardFile(soundfile.SoundFile):
    """soundfile seeks after each read unless it cannot, and a seek upsets the MP3 decoder."""

    def seekable(self) -> bool:
        return False


@contextmanager
def open_audio(path: str | os.PathLike, name: str) -> Iterator[soundfile.SoundFile]:
    """Open a file whose header has been checked. Errors start with `name`."""
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(f"{name} is a folder. Give one audio file.")
    if not path.is_file():
        raise FileNotFoundError(f"{name}: there is no such file. Check the path.")
    if path.stat().st_size == 0:
        raise ValueError(f"{name} is an empty file (0 bytes). Copy it again or remove it.")
    if path.suffix.lower() == ".raw":
        raise ValueError(
            f"{name} has no header to give its sample rate. Pass raw_sample_rate to load_clips, "
            "or --raw-rate to the command."
        )
    try:
        with _ForwardFile(path if os.name == "nt" else os.fsencode(path)) as file:
            check_sample_rate(file.samplerate, name)
            if file.frames in (0, _UNKNOWN_LENGTH):
                raise ValueError(
                    f"{name} has a header that gives no samples, as when a recording is not "
                    "closed properly. Export it again or remove it."
                )
            if fault := find_fault(path, file.frames, file.samplerate, file.format == "MP3"):
                raise ValueError(f"{name} {fault}. Copy it again, or export it from an editor.")
            yield file
    except soundfile.LibsndfileError as error:
        raise ValueError(
            f"{name} cannot be decoded ({error.error_string.strip('. ')}). Convert it to WAV "
            f"or FLAC, for example: ffmpeg -i input{path.suffix} output.wav"
        ) from error


def read_blocks(file: soundfile.SoundFile, name: str) -> Iterator[np.ndarray]:
    """Blocks of shape (n_samples, n_channels)."""
    dtype = "int16" if file.subtype == "PCM_16" else "float32"  # NumPy converts faster.
    size, n_read = min(_BLOCK_VALUES // file.channels, file.frames), 0
    with suppress(soundfile.LibsndfileError):
        while n_read < file.frames and len(block := file.read(size, dtype, always_2d=True)):
            n_read += len(block)
            yield block
        if n_read and file.format == "MP3":  # Its length can be an overestimate.
            return
    if n_read < file.frames:
        raise ValueError(
            f"{name} is cut off or damaged after {n_read / file.samplerate:.0f} s. Copy it again, "
            "or export what is left from an editor."
        )


def read_raw(path: str | os.PathLike, sample_rate: float, max_seconds: float) -> Clip:
    """Read a headerless file of mono, 16-bit, little-endian samples, as RWCP's are."""
    name, size = str(path), Path(path).stat().st_size
    check_sample_rate(sample_rate, name)
    check_duration(size / 2 / sample_rate, max_seconds, name)
    if size == 0 or size % 2:
        raise ValueError(f"{name} has {size} bytes, so it is not 16-bit audio. Copy it again.")
    return Clip(np.fromfile(path, "<i2"), sample_rate, name)


def check_duration(seconds: float, limit: float, name: str) -> None:
    if seconds > limit:
        raise ValueError(
            f"{name} lasts {seconds:.0f} s, over the limit of {limit:.0f} s. Cut it shorter, or "
            "search a long recording with `skser detect` or detect_events."
        )
