"""What the field does to a sound, done on its spectrogram: rooms, microphones and noise.

The filterbank is linear, so a band's power in a mixture is `S + N + 2 sqrt(S N) c`, where `c` is
the cosine between the two parts. Taking `c` from two white noises, one filterbank pass over a clip
serves all its versions. A room's tail is one more part: noise under the sound's decaying envelope.
"""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from skser.numerics.compiled import fast_exp2, fast_log2, kernel, subroutine
from skser.numerics.spectra.filterbank import POWER_FLOOR, Bands
from skser.numerics.texture.dice import Dice
from skser.numerics.texture.noises import (
    SETTLING_FRAMES,
    bumps,
    octaves_of,
    power_gains,
    random_colours,
    synthetic_noises,
)
from skser.numerics.texture.sums import N_BANDS
from skser.parallel import single_threaded_blas

_CHOICES = 512  # Of each kind of colour, and of rooms.
_TILT_DB, _MICROPHONE_DB = 2.0, 4.5
_ROOM_DB = 6.0, 3.0  # Broad and narrow colouring, by walls and by reflections.
_RT60_SECONDS = 0.2, 1.4
_TAIL_DB = -10.0, 12.0  # Against the direct sound.


class _Palette(NamedTuple):
    """Ready-made random choices, each (_CHOICES, N_BANDS)."""

    tilts: np.ndarray
    microphones: np.ndarray
    noise_colours: np.ndarray
    room_decays: np.ndarray
    room_colours: np.ndarray


class Alterations:
    """Random changes to spectrograms of (n_frames, N_BANDS). `dice` makes each choice.

    `site` holds power spectrograms of the site's noise.
    """

    def __init__(self, bands: Bands, site: Sequence[np.ndarray] = ()):
        self.bands = bands
        self.site = [np.sqrt(power[min(SETTLING_FRAMES, len(power) // 4) :]) for power in site]

    # Each process builds these for itself, when it first needs them.
    @cached_property
    def _palette(self) -> _Palette:
        return _palette(self.bands)

    @cached_property
    def _textures(self) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        return _textures(self.bands)

    def varied(
        self,
        amplitude: np.ndarray,
        dice: Dice,
        shift: float = 0.0,
        speed: float = 1.0,
        microphone: bool = False,
    ) -> np.ndarray:
        """The power of a sound moved by `shift` bands, at another speed and in another colour."""
        palette = self._palette
        gains = (palette.microphones if microphone else palette.tilts)[dice.below(_CHOICES)]
        return _warped(amplitude, 0, max(1, int(len(amplitude) / speed)), speed, shift, gains)

    def in_room(self, power: np.ndarray, dice: Dice, n_tail_frames: int) -> np.ndarray:
        cosines, white, _ = self._textures
        decays = self._palette.room_decays[dice.below(_CHOICES)]
        gain = 10 ** (dice.uniform(*_TAIL_DB) / 10)
        delay, start = dice.between(1, 2), dice.below(len(white))
        colour = self._palette.room_colours[dice.below(_CHOICES)]
        return _reverberant(
            power * colour, n_tail_frames, decays, gain, delay, white, cosines, start
        )

    def noise(
        self, n_frames: int, dice: Dice, from_site: bool, shift: float = 0.0, speed: float = 1.0
    ) -> np.ndarray:
        """An excerpt of noise: the site's if wanted and known, else a made-up one."""
        palette = self._palette
        if from_site and self.site:
            amplitude, colours = dice.pick(self.site), palette.tilts
        else:
            amplitude, colours = dice.pick(self._textures[2]), palette.noise_colours
        start, gains = dice.below(len(amplitude)), colours[dice.below(_CHOICES)]
        return _warped(amplitude, start, n_frames, speed, shift, gains)

    def add(self, total: np.ndarray, at: int, sound: np.ndarray, gain: float, dice: Dice) -> None:
        """Mix `gain` times the power of `sound` into `total`, from frame `at`."""
        cosines = self._textures[0]
        _mix(total[at:], sound, gain, cosines, dice.below(len(cosines)))

    def cut_top(self, power: np.ndarray, dice: Dice) -> None:
        """Take off the highest frequencies, most often as halving the sample rate does."""
        share = 0.47 if dice.random() < 0.7 else round(dice.uniform(0.38, 0.88), 2)
        last, gains = _low_pass(self.bands, share)
        _cut(power, last, gains)


def over_floor(power: np.ndarray, floor: np.ndarray, bands: Bands) -> np.ndarray:
    """`power` mixed with steady noise whose band powers are `floor`, the same way each time."""
    cosines, white, _ = _textures(bands)
    total = np.resize(white, power.shape) * floor.astype(np.float32)
    _mix(total, power, 1.0, cosines, 0)
    return total


@kernel
def mean_power(power: np.ndarray) -> float:
    """The mean over frames of the sum over bands."""
    values, total = power.reshape(-1), 0.0
    for i in range(len(values)):
        total += values[i]
    return total / len(power)


@kernel
def exaggerate(power: np.ndarray, exponent: float) -> None:
    """Multiply what rises above its band's mean by that rise to the `exponent`, in place."""
    mean, recent = np.zeros(N_BANDS, np.float32), np.ones(N_BANDS, np.float32)
    for t in range(len(power)):
        for band in range(N_BANDS):
            mean[band] += power[t, band] / np.float32(len(power))
    for t in range(len(power)):
        ahead = power[min(t + 2, len(power) - 1)]  # As far as the smoothing lags.
        for band in range(N_BANDS):
            recent[band] += np.float32(0.25) * (ahead[band] / mean[band] - recent[band])
        for band in range(N_BANDS):
            rise = fast_log2(max(recent[band], np.float32(1)))
            power[t, band] *= fast_exp2(np.float32(exponent) * rise)


@lru_cache(maxsize=4)
def _textures(bands: Bands) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The cosines, white noise's power, and each made-up noise's amplitude."""
    cosines, powers = synthetic_noises(bands)
    return cosines, powers[0], [np.sqrt(power) for power in powers]


@lru_cache(maxsize=4)
@single_threaded_blas()
def _palette(bands: Bands) -> _Palette:
    random, octaves = np.random.default_rng(1), octaves_of(bands)

    def curves(n_knots: int) -> np.ndarray:
        return random.standard_normal((_CHOICES, n_knots)) @ bumps(N_BANDS, n_knots).T

    low_slope, low_edge, high_slope, high_edge, log_rt60, damping = random.uniform(
        [0, -4, 0, 1.5, math.log(_RT60_SECONDS[0]), 0],
        [12, -1, 18, 3, math.log(_RT60_SECONDS[1]), 0.3],
        (_CHOICES, 6),
    ).T[..., None]
    microphones = _TILT_DB * curves(8) + _MICROPHONE_DB * curves(14)
    microphones -= low_slope * np.maximum(low_edge - octaves, 0)
    microphones -= high_slope * np.maximum(octaves - high_edge, 0)
    rt60 = np.exp(log_rt60) * 2 ** (-damping * octaves)  # High sounds die away sooner.
    return _Palette(
        power_gains(_TILT_DB * curves(8)),
        power_gains(microphones),
        random_colours(bands, _CHOICES, random),
        power_gains(-60 * bands.frame_seconds / rt60),
        power_gains(_ROOM_DB[0] * curves(6) + _ROOM_DB[1] * curves(24)),
    )


@lru_cache(maxsize=256)
def _low_pass(bands: Bands, share: float) -> tuple[int, np.ndarray]:
    """The last band under the edge, and each band's gain. Those above hear that band's skirt."""
    beyond = (bands.centres - share * bands.fmax) / bands.bandwidths
    gains = 1 / (1 + np.exp(np.clip(3.3 * beyond, -30, 3))) / (1 + np.maximum(beyond - 0.9, 0)) ** 6
    return int(np.sum(beyond < 0)) - 1, gains.astype(np.float32)


@subroutine
def _mixture(one: np.float32, other: np.float32, cosine: np.float32) -> np.float32:
    cross = np.float32(2) * np.sqrt(one) * np.sqrt(other) * cosine
    return max(one + other + cross, np.float32(POWER_FLOOR))


@kernel
def _warped(
    amplitude: np.ndarray, start: int, n_frames: int, speed: float, shift: float, gains: np.ndarray
) -> np.ndarray:
    """Loops if it must. Blending powers would widen spectral peaks more than amplitudes does."""
    power = np.empty((n_frames, N_BANDS), np.float32)
    whole = math.floor(shift)
    share = np.float32(shift - whole)
    first, stop = max(-whole, 0), min(N_BANDS - 1 - whole, N_BANDS)
    flat, floor = amplitude.reshape(-1), np.float32(POWER_FLOOR)
    for t in range(n_frames):
        row = (start + int(t * speed)) % len(amplitude) * N_BANDS
        at = row + whole
        # Whole rows vectorise. They read into the next frame, so the edges are written again.
        if 0 <= at < len(flat) - N_BANDS:
            for band in range(N_BANDS):
                low, high = flat[np.uint64(at + band)], flat[np.uint64(at + band + 1)]
                power[t, band] = gains[band] * (low + share * (high - low)) ** 2 + floor
        else:
            for band in range(first, stop):
                low, high = flat[at + band], flat[at + band + 1]
                power[t, band] = gains[band] * (low + share * (high - low)) ** 2 + floor
        for band in range(first):
            power[t, band] = gains[band] * flat[row] ** 2 + floor
        for band in range(stop, N_BANDS):
            power[t, band] = gains[band] * flat[row + N_BANDS - 1] ** 2 + floor
    return power


@kernel
def _reverberant(
    power: np.ndarray,
    n_tail_frames: int,
    decays: np.ndarray,
    gain: float,
    delay: int,
    white: np.ndarray,
    cosines: np.ndarray,
    start: int,
) -> np.ndarray:
    heard = np.empty((len(power) + n_tail_frames, N_BANDS), np.float32)
    envelope, silence = np.zeros(N_BANDS, np.float32), np.zeros(N_BANDS, np.float32)
    for t in range(len(heard)):
        direct = power[t] if t < len(power) else silence
        earlier = power[t - delay] if 0 <= t - delay < len(power) else silence
        # The two tables come from one noise, so they are read at different places.
        grain, cosine = white[(start + t) % len(white)], cosines[(start // 2 + t) % len(cosines)]
        for band in range(N_BANDS):
            decayed = decays[band] * envelope[band] + np.float32(POWER_FLOOR)
            envelope[band] = decayed + (np.float32(1) - decays[band]) * earlier[band]
        for band in range(N_BANDS):
            tail = np.float32(gain) * envelope[band] * grain[band]
            heard[t, band] = _mixture(direct[band], tail, cosine[band])
    return heard


@kernel
def _mix(
    total: np.ndarray, sound: np.ndarray, gain: float, cosines: np.ndarray, start: int
) -> None:
    for t in range(min(len(total), len(sound))):
        cosine = cosines[(start + t) % len(cosines)]
        for band in range(N_BANDS):
            added = np.float32(gain) * sound[t, band]
            total[t, band] = _mixture(total[t, band], added, cosine[band])


@kernel
def _cut(power: np.ndarray, last: int, gains: np.ndarray) -> None:
    for t in range(len(power)):
        edge = power[t, last]
        for band in range(N_BANDS):
            own = power[t, band] if band <= last else edge
            power[t, band] = own * gains[band] + np.float32(POWER_FLOOR)
