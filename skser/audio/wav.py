"""WAV headers, whose sizes are often wrong: writers fill them in last, or never."""

import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, Literal

from skser.audio.clip import check_sample_rate
from skser.audio.pcm import SampleFormat

WAV_SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"BW64")

_EXTENSIBLE = 0xFFFE
_SUBTYPES = {  # By format tag and bytes a sample.
    (1, 1): "PCM_U8",
    (1, 2): "PCM_16",
    (1, 3): "PCM_24",
    (1, 4): "PCM_32",
    (3, 4): "FLOAT",
    (3, 8): "DOUBLE",
    (6, 1): "ALAW",
    (7, 1): "ULAW",
}
_MAX_CHANNELS = 1024  # libsndfile's limit.
_MAX_CHUNK_BYTES = 1 << 26
_PLAIN_HEADER_BYTES = 44
_SLACK_BYTES = 1024  # This little after the audio is padding, whatever it holds.


@dataclass(frozen=True)
class WavHeader:
    """`format` is None for compressed audio, and `audio_bytes` for a size that means "unknown"."""

    format_tag: int
    format: SampleFormat | None
    audio_bytes: int | None
    file_bytes: int
    order: Literal["little", "big"]


@dataclass(frozen=True)
class WavLayout:
    """Where a header starts in a file, and which bytes really hold its audio."""

    header: WavHeader
    start: int
    audio: range
    is_cut_off: bool


def read_header(read: Callable[[int], bytes], name: str) -> WavHeader:
    """Read up to the first sample, never backwards. `read` gives fewer bytes only at the end."""
    opening = read(12)
    order: Literal["little", "big"] = "big" if opening[:4] == b"RIFX" else "little"
    chunks: dict[bytes, bytes] = {}
    while len(head := read(8)) == 8 and any(head):
        size = int.from_bytes(head[4:], order)
        if head[:4] == b"data" and len(chunks.get(b"fmt ", b"")) >= 16:
            if b"ds64" in chunks and size == 0xFFFFFFFF:  # RF64 keeps the real size there.
                size = int.from_bytes(chunks[b"ds64"][8:16], order)
            return WavHeader(
                *_sample_format(chunks[b"fmt "], order, name),
                None if _is_placeholder(size) else size,
                8 + int.from_bytes(opening[4:8], order),
                order,
            )
        if size > _MAX_CHUNK_BYTES:
            break
        chunks[head[:4]] = read(size + size % 2)[:40]
    raise ValueError(f"{name} has a WAV header that is cut off or damaged. Copy it again.")


def find_layouts(file: BinaryIO, file_size: int, name: str) -> Iterator[WavLayout]:
    """The layout of a WAV file, and of each one joined on to it."""
    start = 0
    while start < file_size:
        file.seek(start)
        header = read_header(file.read, name)
        first = file.tell()
        stop = first + (header.audio_bytes or 0)
        following = _end_of_metadata(file, stop, file_size, header)
        if following is None:
            # Some recorders count the header in the audio's size.
            counts_header = stop - file_size in (_PLAIN_HEADER_BYTES, first, first - 8)
            is_whole = stop <= file_size or counts_header or header.file_bytes == file_size - start
            yield WavLayout(header, start, range(first, file_size), not is_whole)
            return
        yield WavLayout(header, start, range(first, stop), False)
        start = following


def chunk_size(head: bytes, header: WavHeader) -> int | None:
    """The padded size of the chunk that these eight bytes open, unless they look like audio."""
    size = int.from_bytes(head[4:], header.order)
    is_chunk = re.fullmatch(rb"[\w ]{4}.{4}", head, re.DOTALL) and size <= _MAX_CHUNK_BYTES
    return size + size % 2 if is_chunk else None


def is_id3_tag(head: bytes) -> bool:
    return head[:5] in (b"ID3\2\0", b"ID3\3\0", b"ID3\4\0")


def _end_of_metadata(file: BinaryIO, stop: int, file_size: int, header: WavHeader) -> int | None:
    """Where the next joined file or the end comes, or None if the audio does not end at `stop`."""
    if stop > file_size:
        return None
    file.seek(stop)
    at = stop + (stop % 2 and file.read(1) == b"\0")  # Not every writer pads an odd size.
    while at < file_size:
        file.seek(at)
        head = file.read(8)
        if head[:4] in WAV_SIGNATURES:
            return at
        if is_id3_tag(head):
            break
        size = chunk_size(head, header)
        if size is None or at + 8 + size > file_size + 1:
            is_padding = header.audio_bytes and file_size - at < _SLACK_BYTES
            return file_size if at > stop + 1 or is_padding else None
        at += 8 + size
    return file_size


def _is_placeholder(size: int) -> bool:
    """On a pipe, sox and arecord give about 2 GiB, and ffmpeg the largest number that fits."""
    return size == 0 or 0x7FFF0000 <= size <= 0x80000000 or size >> 16 == 0xFFFF or size >= 1 << 62


def _sample_format(chunk: bytes, order: str, name: str) -> tuple[int, SampleFormat | None]:
    prefix = "<" if order == "little" else ">"
    tag, n_channels, rate, _, frame_bytes, bits = struct.unpack_from(f"{prefix}HHIIHH", chunk)
    if tag == _EXTENSIBLE and len(chunk) >= 28:
        (tag,) = struct.unpack_from(f"{prefix}I", chunk, 24)
    check_sample_rate(rate, name)
    if not 0 < n_channels <= _MAX_CHANNELS:
        raise ValueError(
            f"{name} has a WAV header that gives {n_channels} channels. Copy it again."
        )
    width = 4 if bits == 24 and frame_bytes == 4 * n_channels else (bits + 7) // 8
    if (tag, width) not in _SUBTYPES:
        return tag, None
    return tag, SampleFormat(rate, n_channels, width, _SUBTYPES[tag, width], order.upper())
