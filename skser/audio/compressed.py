"""Compressed files, with each decoded frame at its true time. Importing this imports PyAV."""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path

import av
import numpy as np

from skser.audio import blocks, joins
from skser.audio.blocks import DAMAGED, Block, cut_off_end, silence
from skser.audio.packets import Failure, Frame, decode, open_audio_track

# Kinds of file, by FFmpeg's names.
_STAMPED_BY_SAMPLE = ("flac", "ogg", "wv", "mov")
_UNSTAMPED = ("mp3", "aac", "wav", "amr", "ac3")  # FFmpeg makes up stamps by counting packets.
_SEEKS_EXACTLY = (*_STAMPED_BY_SAMPLE, "mp3", "aac")

_WARM_UP_SECONDS = 0.6  # A lossy decoder needs the packets before the first that is wanted.
_JITTER_SECONDS = 0.06
_PAUSE_SECONDS = 0.5  # Phones leave shorter gaps in the stamps of files that are whole.
_STRAY_BYTES = 2048  # With no header to say otherwise, this little between frames is not audio.
# FFmpeg misjudges an Ogg Vorbis file of one page by half a short block, in its stamps and its end.
_ONE_PAGE_OGG_BYTES, _ONE_PAGE_OGG_SAMPLES = 70_000, 256
_WORTH_REMEMBERING_BYTES = 1 << 20


class CompressedPart:
    def __init__(self, path: Path, span: range, is_cut_off: bool = False):
        self._path, self._span = path, span
        with open_audio_track(path, span) as (container, stream):
            self.kind = container.format.name.split(",")[0]
            self.rate = stream.codec_context.sample_rate
            self._n_channels = len(stream.codec_context.layout.channels)
            tick = float(stream.time_base or 0)
            self._origin = (stream.start_time or 0) * tick
            declared = (stream.duration or 0) * tick
            self._seeks_exactly = self.kind in _SEEKS_EXACTLY
            if self.kind == "ogg":  # FLAC in Ogg gets wrong stamps after a seek.
                is_flac = stream.codec_context.name == "flac"
                self._seeks_exactly = not is_flac and len(span) > _ONE_PAGE_OGG_BYTES
        if not (self.rate and self._n_channels):
            raise ValueError("it has no audio")
        with path.open("rb") as file:
            self._mp3_end = joins.promised_mp3_end(file, span) if self.kind == "mp3" else None
            self.is_cut_off = is_cut_off or (
                self.kind == "ogg" and joins.ends_inside_ogg_page(file, span)
            )
        # Other lengths are FFmpeg's guesses from the bit rate.
        is_mp3_length_exact = (
            self._mp3_end is not None and self._mp3_end >= span.stop - _STRAY_BYTES
        )
        is_exact = self.kind in _STAMPED_BY_SAMPLE or is_mp3_length_exact
        self._declared_seconds = declared if is_exact else 0.0

    @cached_property
    def seconds(self) -> float:
        if self._declared_seconds:
            return self._declared_seconds
        n_ticks, end = 0, 0
        with open_audio_track(self._path, self._span) as (container, stream):
            tick = float(stream.time_base or 0)
            try:
                for packet in container.demux(stream):
                    n_ticks += packet.duration or 0
                    end = max(end, (packet.pts or 0) + (packet.duration or 0))
            except av.FFmpegError:
                return self.decoded_seconds
        return n_ticks * tick if self.kind in _UNSTAMPED else end * tick - self._origin

    @cached_property
    def decoded_seconds(self) -> float:
        return math.fsum(block.seconds for block in self.read(0))

    def read(self, start: float) -> Iterator[Block]:
        held: list[Block] = []
        n_values = 0
        for block in _from(start, self._timeline(start)):
            if held and (n_values >= blocks.BLOCK_VALUES or _form(block) != _form(held[0])):
                yield _joined(held)
                held, n_values = [], 0
            held.append(block)
            n_values += block.samples.size
        if held:
            yield _joined(held)

    def _timeline(self, start: float) -> Iterator[tuple[float, Block]]:
        """Blocks with no gaps between them, and their times. The first is at or before `start`."""
        seeks = start > _WARM_UP_SECONDS and self._seeks_exactly
        seek_to = self._origin + start - _WARM_UP_SECONDS if seeks else None
        now = None if seeks else 0.0
        origin = self._origin if self.kind in _SEEKS_EXACTLY else None
        rate, n_channels = self.rate, self._n_channels
        failures: list[Failure] = []
        n_frames = n_bytes = 0
        frames = decode(self._path, self._span, self.kind, seek_to)
        for frame in _with_pages_restamped(frames) if self.kind == "ogg" else frames:
            if isinstance(frame, Failure):
                failures.append(frame)
                continue
            n_frames, n_bytes = n_frames + 1, n_bytes + frame.n_bytes
            origin = frame.stamp if origin is None else origin
            stamp = None if frame.stamp is None or origin is None else frame.stamp - origin
            if now is None:
                if stamp is None:
                    continue
                now, failures = min(stamp, start), []
            elif self.kind == "ogg" and seeks and stamp is not None and now < start:
                now = min(now, stamp)  # Older FFmpegs stamp some Vorbis frames late.
            if self.kind not in _UNSTAMPED:
                gap, fault = self._gap_by_stamp(now, stamp, bool(failures))
            elif failures:
                gap, fault = self._gap_by_size(failures, frame, n_bytes / n_frames)
            else:
                gap, fault = 0.0, None
            if gap or fault:
                for block in silence(gap, rate, n_channels, fault):
                    yield now, block
                    now += block.seconds
            rate, n_channels, failures = frame.rate, frame.samples.shape[1], []
            yield now, Block(frame.samples, rate)
            now += len(frame.samples) / rate
        now = start if now is None else now
        n_missing = round((self._declared_seconds - now) * rate)
        if self._stops_short(now, bool(failures)):
            yield math.inf, cut_off_end(rate, n_channels)
        elif self.kind == "ogg" and 0 < n_missing <= _ONE_PAGE_OGG_SAMPLES:
            yield now, Block(np.zeros((n_missing, n_channels), np.float32), rate)

    def _gap_by_stamp(
        self, now: float, stamp: float | None, failed: bool
    ) -> tuple[float, str | None]:
        """The seconds missing before a frame, and whether that is a fault."""
        is_credible = stamp is not None and stamp <= (self._declared_seconds or math.inf)
        gap = stamp - now if stamp is not None and is_credible else 0.0
        if failed:
            return max(gap, 0.0), DAMAGED
        if gap < (0.5 / self.rate if self.kind in ("flac", "wv") else _JITTER_SECONDS):
            return 0.0, None
        return gap, DAMAGED if self.kind in ("flac", "wv", "ogg") or gap > _PAUSE_SECONDS else None

    def _gap_by_size(
        self, failures: list[Failure], frame: Frame, frame_bytes: float
    ) -> tuple[float, str | None]:
        """The same from the size of the bad bytes, which is exact at a constant bit rate."""
        n_bytes, frame_seconds = sum(f.n_bytes for f in failures), len(frame.samples) / frame.rate
        is_inside = self._mp3_end is not None and failures[0].at < self._mp3_end - frame_bytes
        if is_inside or (self._mp3_end is None and n_bytes > _STRAY_BYTES):
            return round(n_bytes / max(frame_bytes, 1)) * frame_seconds, DAMAGED
        return len(failures) * frame_seconds, None

    def _stops_short(self, end: float, failed: bool) -> bool:
        if self.is_cut_off:
            return True
        if self.kind == "mp3" and (self._mp3_end or 0) <= self._span.stop:
            return False  # Tags and stray bytes can follow the last frame.
        if self._declared_seconds:
            is_lossless = self.kind in ("flac", "wv")
            slack = 0.5 / self.rate if failed or is_lossless else 3 * _JITTER_SECONDS
            return end < self._declared_seconds - slack
        return failed


def compressed_parts(
    path: Path, span: range, name: str, is_cut_off: bool = False, first_only: bool = False
) -> list[CompressedPart]:
    """The files that were joined into `span`. `first_only` saves searching it for the joins."""
    try:
        if first_only:
            return [CompressedPart(path, span)]
        # Each excerpt opens its recording, and a long one should be searched only once.
        find = _remembered_parts if len(span) > _WORTH_REMEMBERING_BYTES else _find_parts
        return find(path.absolute(), span, is_cut_off, path.stat().st_ctime_ns)
    except (av.FFmpegError, ValueError) as error:
        reason = error.strerror if isinstance(error, av.FFmpegError) else error
        raise ValueError(
            f"{name} cannot be decoded ({reason}). It is damaged or not audio. Copy it again, or "
            "export it from an editor as WAV or FLAC."
        ) from error


def _find_parts(path: Path, span: range, is_cut_off: bool, _version: int) -> list[CompressedPart]:
    whole = CompressedPart(path, span, is_cut_off)
    with path.open("rb") as file:
        spans = joins.split_at_joins(file, span, whole.kind)
    if spans == [span]:
        return [whole]
    parts: list[CompressedPart] = []
    for own in spans:
        try:
            parts.append(CompressedPart(path, own))
        except (av.FFmpegError, ValueError):
            if parts and whole.kind != "mp3":  # An MP3 can end with a tag, which has no audio.
                parts[-1].is_cut_off = True
    return parts or [whole]


_remembered_parts = lru_cache(maxsize=256)(_find_parts)


def _with_pages_restamped(frames: Iterator[Frame | Failure]) -> Iterator[Frame | Failure]:
    """FFmpeg stamps the Ogg page after a lost one as if none were lost, then catches up."""
    page: list[Frame] = []
    for frame in frames:
        if page and isinstance(frame, Frame) and frame.stamp and page[-1].stamp is not None:
            jump = frame.stamp - page[-1].stamp - len(page[-1].samples) / frame.rate
            if jump > _JITTER_SECONDS:
                page = [old._replace(stamp=(old.stamp or 0) + jump) for old in page]
        if page and (isinstance(frame, Failure) or frame.at != page[-1].at):
            yield from page
            page = []
        if isinstance(frame, Frame):
            page.append(frame)
        else:
            yield frame
    yield from page


def _from(start: float, timeline: Iterator[tuple[float, Block]]) -> Iterator[Block]:
    for now, block in timeline:
        if now >= start:
            yield block
        elif (n_early := round((start - now) * block.rate)) < len(block.samples):
            yield block._replace(samples=block.samples[n_early:])


def _form(block: Block) -> tuple[object, ...]:
    return block.rate, block.fault, block.samples.shape[1], block.samples.dtype


def _joined(run: list[Block]) -> Block:
    return run[0]._replace(samples=np.concatenate([block.samples for block in run]))
