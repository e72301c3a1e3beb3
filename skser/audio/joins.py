"""Finding where compressed files were joined, and where one stops short.

FFmpeg reads a joined file under its first header: it misplaces FLAC frames, stops at an Ogg stream
with another rate, and takes an MP3 tag for damage. So each part is given to it alone.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO

_ID3_TAG = rb"ID3[\x02-\x04]\0[\0\x10\x20\x40\x80](?P<tag_size>[\0-\x7f]{4})"
# An MP3 encoder's first frame has no audio, and gives the counts of frames and bytes.
_MP3_INFO = (
    rb"(?s)\xff[\xe2\xe3\xf2\xf3\xfa\xfb].{2,4}\0{7,32}(?:Xing|Info)\0\0\0[\3\7\x0b\x0f].{4}(.{4})"
)
_OPENINGS = {
    "flac": [rb"fLaC[\0\x80]\0\0\x22"],
    "ogg": [rb"OggS\x00\x02"],
    "mp3": [_ID3_TAG, _MP3_INFO],
}
_HEADER_BYTES = 128  # Openings this close together belong to one file.
_ID3V1_BYTES = 128
_SEARCH_BYTES = 1 << 20
_MAX_OGG_PAGE_BYTES = 65_307


def split_at_joins(file: BinaryIO, span: range, kind: str) -> list[range]:
    """The bytes of each file that was joined into `span`. `kind` is FFmpeg's name for them."""
    if kind == "flac":  # Older FFmpegs fail the last frame's checksum if an ID3v1 tag follows it.
        file.seek(span[-_ID3V1_BYTES:].start)
        span = span[:-_ID3V1_BYTES] if file.read(3) == b"TAG" else span
    found = sorted(
        (hit for pattern in _OPENINGS.get(kind, []) for hit in search(file, span, pattern)),
        key=lambda hit: hit[0],
    )
    cuts, header_end = [], -1
    for at, match in found:
        if at > header_end:
            cuts.append(at)
        tag_size = match.groupdict().get("tag_size", b"")
        tag_bytes = sum(byte << 7 * place for place, byte in enumerate(reversed(tag_size)))
        header_end = max(header_end, at + tag_bytes + _HEADER_BYTES)
    if kind != "mp3" or (cuts and cuts[0] < span.start + _HEADER_BYTES):
        cuts = cuts[1:]  # Only MP3 audio can come before the first opening.
    return [range(*ends) for ends in pairwise([span.start, *cuts, span.stop])]


def promised_mp3_end(file: BinaryIO, span: range) -> int | None:
    """The byte at which an MP3's first frame says that it ends, if it says."""
    for at, match in search(file, span[: 4 * _SEARCH_BYTES], _MP3_INFO):
        return at + int.from_bytes(match[1], "big")
    return None


def ends_inside_ogg_page(file: BinaryIO, span: range) -> bool:
    """FFmpeg drops half a page without a word, and takes the length from the page before."""
    tail = span[-_MAX_OGG_PAGE_BYTES:]
    file.seek(tail.start)
    page = b"OggS" + file.read(len(tail)).rpartition(b"OggS")[2]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def search(file: BinaryIO, span: range, pattern: bytes) -> Iterator[tuple[int, re.Match[bytes]]]:
    """Each match of a short pattern and its place in the file, in memory that does not grow."""
    for start in span[::_SEARCH_BYTES]:
        file.seek(start)
        content = file.read(min(_SEARCH_BYTES + _HEADER_BYTES, span.stop - start))
        for match in re.finditer(pattern, content):
            if match.start() < _SEARCH_BYTES:
                yield start + match.start(), match
