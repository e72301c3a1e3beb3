"""Telling a clip's sound from the background around it, on its spectrogram."""

from typing import NamedTuple

import numpy as np

from skser.numerics.compiled import kernel
from skser.numerics.texture.sums import N_BANDS, N_ZONES

_LEAD, _TAIL = 10, 40  # Frames kept around the sound, for its soft start and its decay.
_LONG_MARGIN, _ONE_SIDED = 80, 5  # A margin on one side alone must be that many times as long.
_AUDIBLE, _LEVEL_RATIO = 1e-4, 2.5  # A margin against the peak, and its halves against each other.
_EDGE, _EDGE_RATIO = slice(2, 12), 2.3  # Past where the filters fill up, or an editor fades.
_PEAK_RATIO = 8.0  # Of the sound against its margins, in some zone. Steady sounds have less.
_RANGE = 1e-3  # Anything further below the loudest moment is background.
_MAX_CONTRAST = 3.0  # A sound's quiet parts then count as its own, however loud the rest is.
_STEP = 2  # Frames that `_likeliest_part` takes together.
_LEVEL_STEP = 8  # Frames in each level that is compared with a noise's.
_NO_FLOOR = np.zeros(N_ZONES, np.float32)


class Background(NamedTuple):
    """A noise-only segment's usual and highest power, in each zone of bands."""

    usual: np.ndarray
    highest: np.ndarray

    @classmethod
    def of(cls, power: np.ndarray) -> "Background":
        levels = np.sort(zone_levels(power, _LEVEL_STEP), axis=0)
        return cls(levels[len(levels) // 4], levels[int(0.995 * len(levels))])

    def fitted_to(self, power: np.ndarray) -> tuple[np.ndarray | None, float]:
        """The highest that this noise can reach in a clip, and the clip's dB above that.

        The segment's own level says nothing, so it gets the gain that just fits under the clip.
        If the clip's quiet parts have another spectrum, they are not this noise, and the highest
        is None.
        """
        levels = np.sort(zone_levels(power, _LEVEL_STEP), axis=0)
        audible = self.usual > 1e-5 * self.usual.max()
        gains = np.sort((levels[len(levels) // 4] / self.usual)[audible])
        ceiling = gains[len(gains) // 4] * (self.highest + 1e-5 * self.highest.max())
        agree = gains[len(gains) * 3 // 4] < _LEVEL_RATIO * gains[len(gains) // 8]
        return ceiling if agree else None, float(10 * np.log10((levels[-1] / ceiling).max()))


def active_part(power: np.ndarray, floor: np.ndarray | None = None) -> tuple[int, int]:
    """The first and stop frame of the sound. Power under each zone's `floor` counts for little."""
    if len(power) < 8 * _STEP:
        return 0, len(power)
    floor = _NO_FLOOR if floor is None else floor.astype(np.float32)
    start, stop = _likeliest_part(zone_levels(power, _STEP), floor)
    return _STEP * start, _STEP * stop


def cropped(power: np.ndarray, ceiling: np.ndarray | None = None) -> np.ndarray:
    """The sound without any long margins, which may hold anything under a noise's `ceiling`.

    Short ones stay: they are as likely to be a soft start or a room's tail.
    """
    start, stop = active_part(power, ceiling)
    if ceiling is not None and min(start, len(power) - stop) < _LONG_MARGIN:
        start, stop = active_part(power)
    shorter, longer = sorted([start, len(power) - stop])
    if shorter < _LONG_MARGIN and longer < _ONE_SIDED * _LONG_MARGIN:
        return power
    return power[max(start - _LEAD, 0) : stop + _TAIL]


def margins_of(power: np.ndarray) -> np.ndarray | None:
    """The frames around the sound, if they are an audible background and no part of it."""
    start, stop = active_part(power)
    margins = np.concatenate([power[: max(start - _LEAD, 0)], power[stop + _TAIL :]])
    if len(margins) < _LONG_MARGIN:
        return None
    levels = margins.sum(axis=1)
    # Background goes on to the clip's edge. A drawer's slide before its bang grows from quiet.
    if start <= _LEAD or stop + _TAIL >= len(power):
        edge = (levels if start > _LEAD else levels[::-1])[_EDGE]
        if _EDGE_RATIO * edge.mean() < np.median(levels):
            return None
    low, high = sorted(np.sort(half)[len(half) // 2] for half in np.array_split(levels, 2))
    audible = low > _AUDIBLE * power[start:stop].sum(axis=1).max()
    peaks = [zone_levels(part, _LEVEL_STEP).max(axis=0) for part in (power[start:stop], margins)]
    stands_out = (peaks[0] > _PEAK_RATIO * peaks[1]).any()
    return margins if audible and stands_out and high < _LEVEL_RATIO * low else None


@kernel
def zone_levels(power: np.ndarray, step: int) -> np.ndarray:
    """The mean power of each `step` frames in each zone. A last few frames are left out."""
    step, width = min(step, len(power)), N_BANDS // N_ZONES
    levels = np.empty((len(power) // step, N_ZONES), np.float32)
    for t in range(len(levels)):
        for zone in range(N_ZONES):
            total = np.float32(0)
            for frame in range(t * step, (t + 1) * step):
                for band in range(width):
                    total += power[np.uint64(frame), np.uint64(zone * width + band)]
            levels[t, zone] = total / np.float32(step)
    return levels


@kernel
def _likeliest_part(levels: np.ndarray, floor: np.ndarray) -> tuple[int, int]:
    """The run that is most likely to have a higher variance than the rest, as Gaussian noise.

    The two variances of each zone and the run are estimated in turn.
    """
    n_steps = len(levels)
    loudness, mean, loudest = np.zeros(n_steps), 0.0, 0.0
    for t in range(n_steps):
        for zone in range(N_ZONES):
            loudness[t] += levels[t, zone]
        mean, loudest = mean + loudness[t] / n_steps, max(loudest, loudness[t])
    start, stop = 0, n_steps
    means, weights = np.empty((2, N_ZONES)), np.empty(N_ZONES)
    for attempt in range(3):
        means[:], n_inside = 0, 0
        for t in range(n_steps):
            inside = int(start <= t < stop if attempt else loudness[t] > mean)
            n_inside += inside
            for zone in range(N_ZONES):
                means[inside, zone] += levels[t, zone]
        if n_inside in (0, n_steps):
            break
        cost = offset = 0.0
        for zone in range(N_ZONES):
            added = _RANGE * loudest / N_ZONES + floor[zone]
            quiet = means[0, zone] / (n_steps - n_inside) + added
            contrast = min(max((means[1, zone] / n_inside + added) / quiet, 1.0), _MAX_CONTRAST)
            weights[zone] = (1 - 1 / contrast) / quiet
            cost, offset = cost + np.log(contrast), offset + weights[zone] * added
        best, run, first = 0.0, 0.0, 0
        for t in range(n_steps):
            evidence = offset - cost
            for zone in range(N_ZONES):
                evidence += weights[zone] * levels[t, zone]
            if run <= 0:
                run, first = 0.0, t
            run += min(evidence, 10 * cost)  # One click cannot bridge a long margin.
            if run > best:
                best, start, stop = run, first, t + 1
    return start, stop
