"""Reading audio from a pipe, which cannot seek, as soon as it arrives."""

import math
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from skser.audio.blocks import Block
from skser.audio.clip import check_sample_rate
from skser.audio.mono import mono_blocks
from skser.audio.pcm import SampleFormat
from skser.audio.wav import WAV_SIGNATURES, WavHeader, chunk_size, is_id3_tag, read_header

_MOST_BYTES = 1 << 16
_LOOK_AHEAD_SECONDS = 0.1  # Audio of several channels waits this long for its polarity.


def read_pipe(
    file: BinaryIO, name: str, raw_rate: float | None = None
) -> tuple[Iterator[np.ndarray], float]:
    """Wait for the header, then give mono float32 blocks until the pipe closes, and their rate.

    Without a WAV header, the bytes are mono, 16-bit, little-endian samples at `raw_rate`.
    """
    pipe = _Pipe(file)
    opening = pipe.peek(4)
    if opening in WAV_SIGNATURES:
        header, format = _read_pcm_header(pipe, name)
        blocks = _wav_blocks(pipe, header, format, name)
    elif not opening:
        raise ValueError(f"{name} ended before any audio came. Check the program that writes it.")
    elif raw_rate is None:
        raise ValueError(
            f"{name} does not start with a WAV header. Send WAV, or give the rate of headerless "
            "16-bit samples with --raw-rate."
        )
    else:
        check_sample_rate(raw_rate, name)
        format = SampleFormat(raw_rate)
        blocks = _samples(pipe, format, math.inf)
    return mono_blocks(blocks, format.rate, name, _LOOK_AHEAD_SECONDS), format.rate


class _Pipe:
    def __init__(self, file: BinaryIO):
        # A buffered file's `read` waits for all that is asked, and a raw one has no `read1`.
        self._read_some = getattr(file, "read1", file.read)
        self.held = bytearray()

    def peek(self, size: int) -> bytes:
        """Wait for `size` bytes, or for the end."""
        while len(self.held) < size and (more := self._read_some(_MOST_BYTES)):
            self.held += more
        return bytes(self.held[:size])

    def read(self, size: int) -> bytes:
        content = self.peek(size)
        del self.held[:size]
        return content


def _read_pcm_header(pipe: _Pipe, name: str) -> tuple[WavHeader, SampleFormat]:
    header = read_header(pipe.read, name)
    if header.format is None:
        raise ValueError(f"{name} holds compressed audio. Send WAV with PCM or float samples.")
    return header, header.format


def _wav_blocks(pipe: _Pipe, header: WavHeader, format: SampleFormat, name: str) -> Iterator[Block]:
    while True:
        yield from _samples(pipe, format, header.audio_bytes or math.inf)
        if (header.audio_bytes or 0) % 2 and _is_metadata(pipe.peek(9)[1:], header):
            pipe.read(1)
        if not _is_metadata(pipe.peek(8), header):  # The size was stale.
            yield from _samples(pipe, format, math.inf)
            return
        while pipe.peek(4) not in WAV_SIGNATURES:
            if (size := chunk_size(pipe.read(8), header)) is None:
                return
            pipe.read(size)
        header, format = _read_pcm_header(pipe, name)


def _is_metadata(head: bytes, header: WavHeader) -> bool:
    is_next_file = head[:4] in WAV_SIGNATURES
    return len(head) < 8 or is_next_file or is_id3_tag(head) or chunk_size(head, header) is not None


def _samples(pipe: _Pipe, format: SampleFormat, n_bytes: float) -> Iterator[Block]:
    frame_bytes = format.frame_bytes
    while n_bytes >= frame_bytes and len(pipe.peek(frame_bytes)) == frame_bytes:
        size = int(min(len(pipe.held), n_bytes)) // frame_bytes * frame_bytes
        n_bytes -= size
        yield format.decode(pipe.read(size))
