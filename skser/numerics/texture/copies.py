"""The versions of a training clip that a classifier learns from, and what it learns to refuse."""

import math
from collections.abc import Iterator

import numpy as np

from skser.numerics.spectra.filterbank import POWER_FLOOR
from skser.numerics.texture.alterations import Alterations, mean_power
from skser.numerics.texture.dice import Dice
from skser.numerics.texture.margins import cropped

# The share of copies that get each treatment.
_SHARES = {"noise": 0.8, "room": 0.55, "microphone": 0.5, "cut": 0.12, "loose": 0.12, "crop": 0.5}
_SITE_SHARE = 0.75
_SHIFT_BANDS = 0.3
_TIGHT_MARGIN, _LOOSE_MARGIN, _ROOM_TAIL = 40, 400, 100  # The most frames of each.
_LONGEST_STRANGER = 600


def copies_of(
    power: np.ndarray,
    count: int,
    snr_range_db: tuple[float, float],
    alterations: Alterations,
    dice: Dice,
) -> Iterator[np.ndarray]:
    """Versions from the field, the first being just the sound if the clip has long margins."""
    if count and len(sound := cropped(power)) < len(power):
        count -= 1
        yield sound
    amplitude, (low, high) = np.sqrt(power), snr_range_db
    # Each treatment goes to its share of every clip's copies, at SNRs spread over the range.
    lots = {name: _spread(count, dice) for name in _SHARES}
    for copy in range(count):
        gets = {name for name, share in _SHARES.items() if lots[name][copy] < share}
        shift = dice.gauss(0, _SHIFT_BANDS)
        sound = alterations.varied(amplitude, dice, shift, microphone="microphone" in gets)
        if "room" in gets:
            sound = alterations.in_room(sound, dice, dice.below(_ROOM_TAIL))
        if "noise" in gets:
            snr_db = low + (high - low) * lots["noise"][copy] / _SHARES["noise"]
            sound = _in_noise(sound, snr_db, _margins("loose" in gets, dice), alterations, dice)
        if "cut" in gets:
            alterations.cut_top(sound, dice)
        yield cropped(sound) if "crop" in gets else sound


def outliers_like(
    power: np.ndarray, count: int, alterations: Alterations, dice: Dice
) -> Iterator[np.ndarray]:
    """Sounds of no class: the clip distorted beyond recognition, and every third one noise."""
    amplitude = np.sqrt(power)
    for index in range(count):
        if index % 3 == 2:
            n_frames = dice.pick([min(len(power), _LONGEST_STRANGER), dice.between(60, 400)])
            shift, speed = dice.gauss(0, 1.5), math.exp(dice.gauss(0, 0.2))
            sound = alterations.noise(n_frames, dice, dice.random() < 0.7, shift, speed)
        else:
            sound = stranger(amplitude, alterations, dice)
            if dice.random() < 0.5:
                sound = _in_noise(sound, dice.uniform(5, 25), (0, 0), alterations, dice)
        yield cropped(sound) if dice.random() < _SHARES["crop"] else sound


def stranger(amplitude: np.ndarray, alterations: Alterations, dice: Dice) -> np.ndarray:
    """A sound's power with its spectrum upside down, or moved far, at a random speed."""
    speed, shift = math.exp(dice.gauss(0, 0.5)), dice.pick([-1, 1]) * dice.uniform(5, 14)
    amplitude = amplitude[: math.ceil(speed * _LONGEST_STRANGER)]
    if dice.random() < 0.4:
        amplitude, shift = amplitude[:, ::-1].copy(), dice.uniform(-5, 5)
    return alterations.varied(amplitude, dice, shift, speed)


def _spread(count: int, dice: Dice) -> list[float]:
    """One random value from each of `count` equal parts of 0 to 1, shuffled."""
    values = [(part + dice.random()) / count for part in range(count)]
    return sorted(values, key=lambda _: dice.random())


def _margins(loose: bool, dice: Dice) -> tuple[int, int]:
    if loose:
        return dice.below(_LOOSE_MARGIN), dice.below(_LOOSE_MARGIN)
    most = _TIGHT_MARGIN * (dice.random() < 0.5)
    return int(most * dice.random() ** 2), int(most * dice.random() ** 2)


def _in_noise(
    sound: np.ndarray, snr_db: float, margins: tuple[int, int], alterations: Alterations, dice: Dice
) -> np.ndarray:
    total = alterations.noise(len(sound) + sum(margins), dice, dice.random() < _SITE_SHARE)
    gain = 10 ** (snr_db / 10) * mean_power(total) / (mean_power(sound) + 1e6 * POWER_FLOOR)
    alterations.add(total, margins[0], sound, gain, dice)
    return total
