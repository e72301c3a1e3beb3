"""Reading audio files in blocks, and naming the ones that cannot be trusted."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile

from skser.audio.clip import Clip, check_sample_rate

MAX_CLIP_SECONDS = 300
MAX_NOISE_SECONDS = 3600

# Some cannot be decoded. They count as audio so that they are named, not skipped.
_FORMATS = (
    "3gp aac aif aifc aiff amr au caf flac m4a mp3 mp4 oga ogg opus raw rf64 w64 wav wave webm wma"
)
AUDIO_SUFFIXES = frozenset(f".{name}" for name in _FORMATS.split())

_BLOCK_VALUES = 1 << 20
_UNKNOWN_LENGTH = 2**63 - 1
_CONTAINERS: dict[bytes, tuple[bytes, Literal["little", "big"]]] = {
    b"RIFF": (b"data", "little"),
    b"RIFX": (b"data", "big"),
    b"FORM": (b"SSND", "big"),
}


@contextmanager
def open_audio(path: str | os.PathLike, name: str) -> Iterator[soundfile.SoundFile]:
    """Open a file whose header has been checked. Errors start with `name`."""
    path = Path(path)
    if not path.is_file():
        raise FileNotFoundError(f"{name}: there is no such file. Check the path.")
    if path.stat().st_size == 0:
        raise ValueError(f"{name} is an empty file (0 bytes). Copy it again or remove it.")
    if path.suffix.lower() == ".raw":
        raise ValueError(
            f"{name} has no header to give its sample rate. Pass raw_sample_rate to load_clips, "
            "or --raw-rate to the command."
        )
    _check_not_cut_off(path, name)
    try:
        with soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path)) as file:
            check_sample_rate(file.samplerate, name)
            if file.frames in (0, _UNKNOWN_LENGTH):
                raise ValueError(
                    f"{name} has a header that gives no samples, as when a recording is not "
                    "closed properly. Export it again or remove it."
                )
            yield file
    except soundfile.LibsndfileError as error:
        raise ValueError(
            f"{name} cannot be decoded ({error.error_string.strip('. ')}). Convert it to WAV "
            f"or FLAC, for example: ffmpeg -i input{path.suffix} output.wav"
        ) from error


def read_blocks(file: soundfile.SoundFile, name: str) -> Iterator[np.ndarray]:
    """Blocks of shape (n_samples, n_channels)."""
    dtype = "int16" if file.subtype == "PCM_16" else "float32"  # NumPy converts faster.
    n_read = 0
    while len(block := file.read(_BLOCK_VALUES // file.channels, dtype, always_2d=True)):
        n_read += len(block)
        yield block
    # An MP3's length can be an estimate.
    if n_read == 0 or (n_read < file.frames and file.format != "MP3"):
        raise ValueError(f"{name} is cut off after {n_read} samples. Copy or export it again.")


def read_raw(path: str | os.PathLike, sample_rate: float) -> Clip:
    """Read a headerless file of mono, 16-bit, little-endian samples, as RWCP's are."""
    name, size = str(path), Path(path).stat().st_size
    check_sample_rate(sample_rate, name)
    check_duration(size / 2 / sample_rate, MAX_CLIP_SECONDS, name)
    if size == 0 or size % 2:
        raise ValueError(f"{name} has {size} bytes, so it is not 16-bit audio. Copy it again.")
    return Clip(np.fromfile(path, "<i2"), sample_rate, name)


def check_duration(seconds: float, limit: float, name: str) -> None:
    if seconds > limit:
        raise ValueError(
            f"{name} lasts {seconds:.0f} s, over the limit of {limit:.0f} s. Cut it shorter, or "
            "search a long recording with `skser detect` or detect_events."
        )


def _check_not_cut_off(path: Path, name: str) -> None:
    """libsndfile quietly shortens a WAV or AIFF file whose header promises more than it holds."""
    with path.open("rb") as file:
        container = _CONTAINERS.get(file.read(12)[:4])
        while container and len(header := file.read(8)) == 8:
            size = int.from_bytes(header[4:], container[1])
            if header[:4] == container[0]:
                present = path.stat().st_size - file.tell()
                if size > present:
                    raise ValueError(
                        f"{name} is cut off: its header gives {size} bytes of audio and it holds "
                        f"{present}. Copy or export it again."
                    )
                return
            if not any(header):
                return
            file.seek(size + size % 2, os.SEEK_CUR)
