"""Training scenes: the material's sounds in made-up surroundings, and its recordings altered."""

import math
from itertools import chain

import numpy as np

from skser.detection.material import LONGEST_EVENT, N_FOLDS, Material, Scene
from skser.detection.timing import Timing
from skser.detection.variety import variety_of
from skser.numerics.events.strangers import look_alike, made_up_sounds
from skser.numerics.spectra.filterbank import POWER_FLOOR, Bands
from skser.numerics.texture.alterations import Alterations, exaggerate, mean_power
from skser.numerics.texture.copies import stranger
from skser.numerics.texture.dice import Dice

# Shares of the scenes.
_RECORDED, _SITE, _ROOM, _MICROPHONE, _CUT = 0.6, 0.75, 0.5, 0.3, 0.03
_ALARMS, _LIVELIER, _REPEATS = 0.3, 0.6, 0.12
_EMPTY, _DROPOUTS, _QUIET, _CROWDED = 0.04, 0.05, 0.03, 0.75
# Shares of the sounds.
_STRANGERS, _OVERLAPS, _SHORTENED = 0.26, 0.85, 0.2
_MADE_UP, _LOOK_ALIKES = 0.55, 0.225  # Of the strangers.
_OVERLAP_DB = 8  # Between two sounds. A far fainter one cannot be heard, so it teaches nothing.
_STRANGER_DB = 3  # Faint strangers pass for background, and loud ones are the ones to learn.
_STEPS_PER_SCENE, _LIVELY_FRAMES = 500, 1200
_GAP_STEPS = 12, 55
_SNR_DB = -2, 15, 40  # Most events lie between the first two.
_LASTING_FRAMES = LONGEST_EVENT, 2400
_STRANGER = -1


class SceneMaker:
    """Makes scene number `n` the same each time, on any thread."""

    def __init__(self, material: Material, timing: Timing, bands: Bands, seed: int):
        self._timing, self._seed = timing, seed
        self._alter = Alterations(bands, material.site)
        self._made_up = [made_up_sounds(bands)[fold::N_FOLDS] for fold in range(N_FOLDS)]
        self._alarms = [np.sqrt(power) for power in material.alarms]
        self._n_frames = max(_STEPS_PER_SCENE * timing.step, 3 * timing.longest)
        self.in_all_folds = np.zeros(material.n_classes, bool)
        """The classes whose sounds are too few to hold any out."""
        by_class: list[dict[int, list[np.ndarray]]] = [{} for _ in range(material.n_classes)]
        for amplitude, label, fold in material.sounds:
            by_class[label].setdefault(fold, []).append(amplitude)
        self._variety = {
            label: variety_of(list(chain(*by_fold.values())), material.n_classes)
            for label, by_fold in enumerate(by_class)
            if by_fold
        }
        self._sounds: list[dict[int, list[np.ndarray]]] = [{} for _ in range(N_FOLDS)]
        for label, by_fold in enumerate(by_class):
            if len(by_fold) == 1:
                self.in_all_folds[label] = True
                by_fold = dict.fromkeys(range(N_FOLDS), *by_fold.values())
            for fold, amplitudes in by_fold.items():
                self._sounds[fold][label] = amplitudes
        self._pieces = [
            [
                piece._replace(power=np.sqrt(piece.power))
                for piece in material.pieces
                if piece.fold == fold
            ]
            for fold in range(N_FOLDS)
        ]

    def scene(self, number: int, lasting: bool = False) -> Scene:
        """With `lasting`, the classes that can last do so."""
        dice, fold = Dice(self._seed << 32 | number), number % N_FOLDS
        if self._alarms and dice.random() < _ALARMS:
            power, events = self._false_alarms(dice), np.zeros((0, 3), int)
        elif self._pieces[fold] and dice.random() < (_RECORDED / 2 if lasting else _RECORDED):
            power, events = self._recorded(dice.pick(self._pieces[fold]), lasting, dice)
        else:
            power, events = self._made_up_scene(fold, lasting, dice)
        if dice.random() < _CUT:
            self._alter.cut_top(power, dice)
        if dice.random() < _DROPOUTS:
            _drop_out(power, events, dice)
        known = events[:, 2] != _STRANGER
        return Scene(power, events[known], fold, events[~known])

    def _false_alarms(self, dice: Dice) -> np.ndarray:
        """Several in a row, each a little changed, and all on the same level of background."""
        parts: list[np.ndarray] = []
        while sum(map(len, parts)) < self._n_frames:
            shift, speed = dice.gauss(0, 0.4), math.exp(dice.gauss(0, 0.08))
            power = self._alter.varied(dice.pick(self._alarms), dice, shift, speed)
            parts.append(power / max(np.quantile(power.sum(axis=1), 0.2), np.float32(1e-8)))
        return np.concatenate(parts)

    def _recorded(self, piece: Scene, whole: bool, dice: Dice) -> tuple[np.ndarray, np.ndarray]:
        n_frames = len(piece.power) if whole else min(self._n_frames, len(piece.power))
        centre = dice.pick(piece.events[:, 0].tolist()) if len(piece.events) else 0
        first = min(max(centre - dice.below(n_frames), 0), len(piece.power) - n_frames)
        speed, shift = math.exp(dice.gauss(0, 0.04)), dice.gauss(0, 0.25)
        amplitude = piece.power[first : first + n_frames]
        power = self._alter.varied(amplitude, dice, shift, speed, dice.random() < _MICROPHONE / 2)
        events = piece.events.copy()
        events[:, :2] = np.rint((events[:, :2] - first) / speed).clip(0, len(power))
        if dice.random() < _ROOM / 4:
            power = self._alter.in_room(power, dice, 0)
        if dice.random() < 0.4:
            noise = self._background(len(power), piece.fold, dice)
            gain = mean_power(power) / mean_power(noise) * 10 ** (-dice.uniform(5, 30) / 10)
            self._alter.add(power, 0, noise, gain, dice)
        return power, events[events[:, 0] < events[:, 1]]

    def _made_up_scene(self, fold: int, lasting: bool, dice: Dice) -> tuple[np.ndarray, np.ndarray]:
        n_frames = 2 * _LASTING_FRAMES[1] if lasting else self._n_frames
        power = self._background(n_frames, fold, dice)
        level = mean_power(power) * (10 ** dice.uniform(2, 6) if dice.random() < _QUIET else 1)
        in_room, microphone = dice.random() < _ROOM, dice.random() < _MICROPHONE
        overlaps = _OVERLAPS * (dice.random() < _CROWDED) * (0.2 if lasting else 1)
        events: list[tuple[int, int, int]] = []
        end, may_overlap, snr_db = -_GAP_STEPS[0] * self._timing.step, False, 0.0
        while self._sounds[fold] and (events or dice.random() > _EMPTY):
            sound, label = self._sound(fold, lasting, microphone, dice)
            overlapping = may_overlap and events[-1][2] != label and dice.random() < overlaps
            if overlapping:
                start = events[-1][0] + int(dice.uniform(0.15, 1) * (events[-1][1] - events[-1][0]))
            else:
                start = max(end + self._gap(lasting, dice), 0)
            if start + len(sound) > n_frames:
                break
            events.append((start, start + len(sound), label))
            end, may_overlap = max(end, start + len(sound)), not overlapping
            energy = mean_power(sound) * len(sound)
            before = snr_db
            snr_db = dice.uniform(*(_SNR_DB[:2] if dice.random() < 0.85 else _SNR_DB[1:]))
            if overlapping:
                snr_db = min(max(snr_db, before - _OVERLAP_DB), before + _OVERLAP_DB)
            snr_db += _STRANGER_DB * (label == _STRANGER)
            gain = level * 10 ** (snr_db / 10) * len(sound)
            if in_room:
                sound = self._alter.in_room(sound, dice, 100)
                energy = mean_power(sound) * len(sound)
            self._alter.add(power, start, sound, gain / max(energy, 1e-12), dice)
        return power, np.array(events, int).reshape(-1, 3)

    def _gap(self, lasting: bool, dice: Dice) -> int:
        if lasting:
            return dice.between(200, 1200)
        low, high = (1, _GAP_STEPS[0]) if dice.random() < 0.05 else _GAP_STEPS
        return int(dice.uniform(low, high) * self._timing.step)

    def _sound(
        self, fold: int, lasting: bool, microphone: bool, dice: Dice
    ) -> tuple[np.ndarray, int]:
        """Classes are equally likely, however many sounds each has."""
        sounds = self._sounds[fold]
        label = dice.pick(list(sounds))
        amplitude, longest = dice.pick(sounds[label]), self._timing.longest
        can_last = label in self._timing.lasting
        if dice.random() < _STRANGERS * (1 + 1 / len(sounds)):
            sound, label = self._stranger(amplitude, fold, dice), _STRANGER
        else:
            if len(amplitude) > 18 * self._timing.step and dice.random() < _SHORTENED:
                amplitude = amplitude[: int(len(amplitude) * dice.uniform(0.5, 1))]
            variety = self._variety[label]
            shift, speed = dice.gauss(0, variety.shift), math.exp(dice.gauss(0, variety.stretch))
            sound = self._alter.varied(amplitude, dice, shift, speed, microphone)
        if lasting and can_last:
            return np.resize(sound, (dice.between(*_LASTING_FRAMES), sound.shape[1])), label
        if len(sound) > longest:
            sound = sound[: dice.between(longest // 3, longest - 1)]
        return sound, label

    def _stranger(self, amplitude: np.ndarray, fold: int, dice: Dice) -> np.ndarray:
        """A made-up sound, one that shares a trait with the given sound, or that one distorted."""
        kind, made_up = dice.random(), dice.pick(self._made_up[fold])
        if kind < _MADE_UP:
            return self._alter.varied(made_up, dice, dice.uniform(-2, 2))
        if kind < _MADE_UP + _LOOK_ALIKES:
            alike = look_alike(made_up, amplitude, in_colour=dice.random() < 0.6)
            return self._alter.varied(alike, dice, dice.gauss(0, 0.5))
        return stranger(amplitude, self._alter, dice)

    def _background(self, n_frames: int, fold: int, dice: Dice) -> np.ndarray:
        """One or two noises, a few faint sounds, and sometimes a step in level."""
        power = self._noise(n_frames, dice.random() < _SITE, dice)
        level = mean_power(power)
        if dice.random() < 0.3:
            other = self._noise(n_frames, dice.random() < 0.3, dice)
            self._alter.add(
                power, 0, other, level / mean_power(other) * 10 ** dice.uniform(-1.2, 0), dice
            )
        # Either scattered clatter, or a few calls that keep coming back.
        repeats, made_up = dice.random() < _REPEATS, self._made_up[fold]
        calls = dice.choices(made_up, k=3)
        for _ in range(dice.below(n_frames // (100 if repeats else 800) + 2)):
            amplitude = dice.pick(calls if repeats else made_up)[: dice.between(20, 200)]
            sound = self._alter.varied(amplitude, dice, dice.uniform(-2, 2))
            gain = level / sound.sum(axis=1).max() * 10 ** dice.uniform(-1, 1.3 if repeats else 0.7)
            self._alter.add(power, dice.below(n_frames), sound, gain, dice)
        if dice.random() < 0.08:
            power[dice.below(n_frames) :] *= np.float32(10 ** dice.uniform(-1.5, 1.5))
        return power

    def _noise(self, n_frames: int, from_site: bool, dice: Dice) -> np.ndarray:
        """A few seconds of the site must stand for all of it, so most excerpts are changed."""
        changed = dice.random() < 0.6
        shift, speed = changed * dice.uniform(-4, 4), math.exp(changed * dice.gauss(0, 0.2))
        power = self._alter.noise(n_frames, dice, from_site, shift, speed)
        if from_site and dice.random() < _LIVELIER:
            exaggerate(power[:_LIVELY_FRAMES], dice.random())
        return power


def _drop_out(power: np.ndarray, events: np.ndarray, dice: Dice) -> None:
    """Put digital silence between the events. A cut in a waveform is a click in every band."""
    click = np.linspace(0.1, 1, power.shape[1], dtype=np.float32) ** 2
    for _ in range(dice.between(2, 16)):
        start = dice.below(len(power))
        stop = min(start + int(math.exp(dice.uniform(0.7, 6.3))), len(power) - 1)
        if start < stop and not ((events[:, 0] < stop) & (start < events[:, 1])).any():
            clicks = [
                power[at].sum() * click * 10 ** dice.uniform(-4, -1.5) for at in (start, stop)
            ]
            power[start] += clicks[0]
            ages = np.arange(1, stop - start, dtype=np.float32)[:, None]
            ring = np.exp(-np.minimum(ages * np.geomspace(0.8, 20, len(click)), 60))
            power[start + 1 : stop] = power[start] * ring + POWER_FLOOR
            power[stop] += clicks[1]
