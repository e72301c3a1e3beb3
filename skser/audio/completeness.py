"""Finding the files that libsndfile would read only in part, without a word."""

import mmap
import re
from pathlib import Path
from typing import Literal

_CHUNKED: dict[bytes, tuple[bytes, Literal["little", "big"]]] = {
    b"RIFF": (b"data", "little"),
    b"RF64": (b"data", "little"),
    b"RIFX": (b"data", "big"),
    b"FORM": (b"SSND", "big"),
}
_SLACK_BYTES = 1024
_MP3_KILOBITS = {
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}
_MP3_SLACK_FRAMES = 4  # A header frame, and the encoder's delay and padding.


def find_fault(path: Path, n_samples: int, sample_rate: int, is_mp3: bool) -> str | None:
    """Why the `n_samples` that libsndfile reports are not the file's audio, if they are not."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content[:4] in _CHUNKED:
            return _chunk_fault(content)
        if (size := _declared_size(content[:24])) > len(content):
            return f"is cut off: its header gives {size} bytes and it holds {len(content)}"
        count = re.match(rb"NIST_1A.*?sample_count -i (\d+)", content[:1024], re.DOTALL)
        if count and int(count[1]) > n_samples:
            return f"is cut off: its header gives {int(count[1])} samples and it holds {n_samples}"
        # Each Ogg page names its stream, and libsndfile reads only the first stream.
        if content[:4] == b"OggS" and content.find(b"OggS\0\2", 4) > 0:
            return "holds several streams, as when files are joined"
        if is_mp3 and _mp3_samples(content, sample_rate) > n_samples:
            return "holds more audio than its header gives, as when MP3 files are cut or joined"
    return None


def _declared_size(header: bytes) -> int:
    """The size that a Wave64 or AU header gives its file, or 0. All ones mean "unknown"."""
    if header[:4] == b"riff" and header[16:24] != b"\xff" * 8:
        return int.from_bytes(header[16:24], "little")
    if header[:4] in (b".snd", b"dns.") and header[8:12] != b"\xff" * 4:
        order: Literal["little", "big"] = "big" if header[:4] == b".snd" else "little"
        return int.from_bytes(header[4:8], order) + int.from_bytes(header[8:12], order)
    return 0


def _chunk_fault(content: mmap.mmap) -> str | None:
    (audio_tag, order), at = _CHUNKED[content[:4]], 12
    while len(header := content[at : at + 8]) == 8 and any(header):
        size, at = int.from_bytes(header[4:], order), at + 8
        if header[:4] == audio_tag:
            if content[12:16] == b"ds64":  # RF64 keeps the real size there.
                size = int.from_bytes(content[28:36], "little")
            sizes = f"its header gives {size} bytes of audio and it holds {len(content) - at}"
            if at + size > len(content):
                return f"is cut off: {sizes}"
            after = content[at + size : at + size + _SLACK_BYTES]
            is_chunk_or_tag = re.match(rb"\0?([\w ]{4}|ID3|TAG)", after)
            if len(after) == _SLACK_BYTES and any(after) and not is_chunk_or_tag:
                return f"was not closed properly: {sizes}"
            break
        at += size + size % 2
    return None


def _mp3_samples(content: mmap.mmap, sample_rate: int) -> int:
    """At least how many samples the layer III frames hold. A header's count can be a guess."""
    full_rate = sample_rate >= 32000
    frame_samples, n_frames, at = 1152 if full_rate else 576, 0, 0
    while len(header := content[at : at + 10]) == 10:
        if header[:3] == b"ID3":
            at += 10 + sum(byte << 7 * (3 - i) for i, byte in enumerate(header[6:]))
            continue
        kilobits = _MP3_KILOBITS[full_rate][header[2] >> 4]
        if header[0] != 0xFF or header[1] & 0xE6 != 0xE2 or not kilobits:
            if header[:3] != b"TAG":
                break
            at += 128
            continue
        at += frame_samples * 125 * kilobits // sample_rate + (header[2] >> 1 & 1)
        n_frames += 1
    return (n_frames - _MP3_SLACK_FRAMES) * frame_samples
