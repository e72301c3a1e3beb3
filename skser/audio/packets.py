"""Decoding the packets in a range of a file's bytes with PyAV, going on past the bad ones."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import av
import numpy as np

from skser.audio.joins import search

if TYPE_CHECKING:
    from av.audio.frame import AudioFrame
    from av.audio.stream import AudioStream
    from av.container import InputContainer

# FFmpeg also knows playlists, which would have it open other files and addresses.
_KINDS = "aac,ac3,amr,ape,asf,avi,caf,flac,ircam,matroska,mov,mp3,mpegts,ogg,tta,voc,wav,wv"
_OPENINGS = {
    "wv": rb"(?s)wvpk.{4}[\x02-\x10]\x04",
    "aac": rb"(?s)\xff[\xf1\xf9].{3}[\x1f\x3f\x5f\x7f\x9f\xbf\xdf\xff]\xfc",
}
_TOO_MANY_PLANES = 8  # PyAV 17 crashes on turning this many into an array.
_CHECKSUMMED = ("flac", "wavpack")
# Before version 19, PyAV refuses a file whose tags are not UTF-8, unless it is told otherwise.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)


class Frame(NamedTuple):
    """A packet's samples, with shape (n_samples, n_channels), stamp in seconds and place."""

    samples: np.ndarray
    rate: int
    stamp: float | None
    at: int
    n_bytes: int


class Failure(NamedTuple):
    """Bytes that gave no audio, and where in the file they start."""

    at: int
    n_bytes: int


class _Window(io.RawIOBase):
    """A range of a file's bytes as a file of its own."""

    def __init__(self, file: BinaryIO, span: range):
        self._file, self._span, self._at = file, span, 0
        self.name = f"audio{Path(file.name).suffix}".encode(errors="replace").decode()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        wanted = self._span[self._at :][: size if size >= 0 else None]
        self._file.seek(wanted.start)
        content = self._file.read(len(wanted))
        self._at += len(content)
        return content

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, len(self._span))[whence])
        return self._at

    def tell(self) -> int:
        return self._at


@contextmanager
def open_audio_track(path: Path, span: range) -> Iterator[tuple["InputContainer", "AudioStream"]]:
    """The container in `span`, and its first audio track."""
    options = {"format_whitelist": _KINDS, "ignore_length": "1"}  # `span` has a WAV's real length.
    with (
        path.open("rb") as file,
        av.open(_Window(file, span), "r", options=options, **_ANY_TAGS) as container,
    ):
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise ValueError("it has no audio track of a known kind")
        stream = container.streams.audio[0]
        stream.codec_context.thread_count = 1
        if stream.codec_context.name in _CHECKSUMMED:
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
        yield container, stream


def decode(path: Path, span: range, kind: str, seek_to: float | None) -> Iterator[Frame | Failure]:
    """Each packet's outcome, from the start or from a packet at or before the stamp `seek_to`."""
    while span:
        at = span.start
        try:
            with open_audio_track(path, span) as (container, stream):
                tick = float(stream.time_base or 0)
                if seek_to is not None:
                    container.seek(int(seek_to / tick), stream=stream)
                for packet in container.demux(stream):
                    at = at if packet.pos is None else span.start + packet.pos
                    try:
                        frames = packet.decode()
                    except av.FFmpegError:
                        if kind == "aac":  # FFmpeg would skip the bad bytes without counting them.
                            raise
                        yield Failure(at, packet.size)
                        continue
                    for frame in frames:
                        stamp = None if frame.pts is None else frame.pts * tick
                        yield Frame(_samples(frame), frame.sample_rate, stamp, at, packet.size)
            return
        except av.FFmpegError:
            # A seek can fail in a damaged file, which is then read from its start.
            if seek_to is None or at > span.start:
                span = _from_next_packet(path, range(at + 1, span.stop), kind)
                yield Failure(at, span.start - at)
            seek_to = None


def _from_next_packet(path: Path, span: range, kind: str) -> range:
    """Where to start again after damage, in the kinds whose packets can be decoded alone."""
    with path.open("rb") as file:
        opening = _OPENINGS.get(kind)
        for at, _ in search(file, span, opening) if opening else ():
            return range(at, span.stop)
    return span[len(span) :]


def _samples(frame: "AudioFrame") -> np.ndarray:
    if frame.format.is_planar and len(frame.layout.channels) >= _TOO_MANY_PLANES:
        (frame,) = av.AudioResampler(frame.format.packed).resample(frame)
    values = frame.to_ndarray()
    return values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
