"""Uncompressed samples that lie side by side, as in WAV and `.raw` files and in pipes."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import soundfile

from skser.audio import blocks
from skser.audio.blocks import Block, cut_off_end


@dataclass(frozen=True)
class SampleFormat:
    """`subtype` and `endian` are soundfile's names. The defaults are those of `.raw` files."""

    rate: float
    n_channels: int = 1
    width: int = 2
    subtype: str = "PCM_16"
    endian: str = "LITTLE"

    @property
    def frame_bytes(self) -> int:
        return self.n_channels * self.width

    def decode(self, content: bytes) -> Block:
        samples, _ = soundfile.read(
            io.BytesIO(content),
            dtype="int16" if self.subtype == "PCM_16" else "float32",  # NumPy converts faster.
            always_2d=True,
            samplerate=round(self.rate),
            channels=self.n_channels,
            format="RAW",
            subtype=self.subtype,
            endian=self.endian,
        )
        return Block(samples, self.rate)


@dataclass(frozen=True)
class PcmPart:
    """The samples in a range of a file's bytes."""

    path: Path
    span: range
    format: SampleFormat
    is_cut_off: bool

    @property
    def rate(self) -> float:
        return self.format.rate

    @property
    def seconds(self) -> float:
        return len(self.span) // self.format.frame_bytes / self.rate

    @property
    def decoded_seconds(self) -> float:
        return self.seconds

    def read(self, start: float) -> Iterator[Block]:
        frame_bytes = self.format.frame_bytes

        size = blocks.BLOCK_VALUES // self.format.n_channels
        first = self.span.start + round(start * self.rate) * frame_bytes
        with self.path.open("rb") as file:
            file.seek(first)
            for at in range(first, self.span.stop - frame_bytes + 1, size * frame_bytes):
                yield self.format.decode(file.read(min(size * frame_bytes, self.span.stop - at)))
        if self.is_cut_off:
            yield cut_off_end(self.rate, self.format.n_channels)
