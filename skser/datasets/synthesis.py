"""Seeded synthetic sound events, noises and scenes, for examples and tests."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from sklearn.utils import check_consistent_length, check_random_state

from skser.audio.batch import as_entries
from skser.audio.clip import DEFAULT_SAMPLE_RATE, Audio, Clip, Source
from skser.audio.gate import load_clip, load_noise, normalise
from skser.parameters import Seed
from skser.protocols import Label

NOISE_KINDS = ("white", "pink", "babble")
_EVENT_KINDS = ("impact", "ring", "whistle", "friction")
_N_MODES = 5
_N_VOICES = 6

Random = np.random.RandomState


def make_sound_events(
    n_classes: int = 12,
    n_per_class: int = 20,
    *,
    sample_rate: float = DEFAULT_SAMPLE_RATE,
    random_state: Seed = 0,
) -> tuple[list[Clip], np.ndarray]:
    """Synthesise clips of 0.5 to 1 s, and labels such as `impact_0`.

    Classes are impacts, rings, whistles and friction sounds in turn. Each has its own resonances
    and decay, and its clips vary in pitch, timbre, length, onset and level.
    """
    random = check_random_state(random_state)
    clips, labels = [], []
    for index in range(n_classes):
        number, kind = divmod(index, len(_EVENT_KINDS))
        modes = np.sort(np.exp(random.uniform(np.log(0.02), np.log(0.3), _N_MODES))) * sample_rate
        levels_db, pace = random.normal(0, 4, _N_MODES), np.exp(random.normal(0, 0.3))
        for _ in range(n_per_class):
            hz = modes * np.exp(random.normal(0, 0.06) + random.normal(0, 0.03, _N_MODES))
            gains = 10 ** ((levels_db + random.normal(0, 5, _N_MODES)) / 20)
            own_pace = pace * np.exp(random.normal(0, 0.25))
            samples = _event(_EVENT_KINDS[kind], hz, gains, own_pace, sample_rate, random)
            clips.append(Clip(samples, sample_rate))
            labels.append(f"{_EVENT_KINDS[kind]}_{number}")
    return clips, np.array(labels)


def make_noise(
    kind: str = "babble",
    seconds: float = 10.0,
    *,
    sample_rate: float = DEFAULT_SAMPLE_RATE,
    random_state: Seed = 0,
) -> Clip:
    """Synthesise "white", "pink" or "babble" noise, the last from voice-like syllables."""
    if kind not in NOISE_KINDS:
        raise ValueError(f"kind must be one of {NOISE_KINDS}, not {kind!r}.")
    random = check_random_state(random_state)
    samples = random.standard_normal(round(seconds * sample_rate))
    if kind != "white":
        samples = _filtered(samples, np.maximum(_hertz(samples, sample_rate), 20) ** -0.5)
    if kind == "babble":
        voices = np.sum([_voice(len(samples), sample_rate, random) for _ in range(_N_VOICES)], 0)
        samples = voices / voices.std() + 0.1 * samples / samples.std()
    return Clip((0.1 * samples / samples.std()).astype(np.float32), sample_rate)


def make_scene(
    X: Audio,
    y: ArrayLike,
    noise: Source | None = None,
    *,
    snr_db: float = 10.0,
    sample_rate: float = DEFAULT_SAMPLE_RATE,
    random_state: Seed = 0,
) -> tuple[Clip, list[tuple[float, float, Label]]]:
    """Make a recording of labelled clips in noise, and its list of `(onset, offset, label)`.

    The clips lose their quiet ends, and come in random order, 1 to 3 s apart, each at `snr_db` over
    its own length. `noise` is looped, and is pink by default.
    """
    random, labels, entries = check_random_state(random_state), np.asarray(y), as_entries(X)
    check_consistent_length(entries, labels)
    placed, end = [], 0
    for index in random.permutation(len(entries)):
        sound = _without_quiet_ends(
            load_clip(entries[index].source, sample_rate, index), sample_rate
        )
        start = end + round(random.uniform(1, 3) * sample_rate)
        placed.append((start, sound, labels.item(index)))
        end = start + len(sound)
    if noise is None:
        noise = make_noise("pink", 60, sample_rate=sample_rate, random_state=random)
    samples = np.resize(load_noise(noise, sample_rate), end + round(2 * sample_rate))
    level = (float(samples.std()) or 1.0) * 10 ** (snr_db / 20)
    for start, sound, _ in placed:
        samples[start : start + len(sound)] += sound * (level / (sound.std() or 1.0))
    events = [(at / sample_rate, (at + len(s)) / sample_rate, label) for at, s, label in placed]
    return Clip(0.9 * normalise(samples), sample_rate), events


def _without_quiet_ends(samples: np.ndarray, rate: float) -> np.ndarray:
    """From the first to the last 10 ms that is within 25 dB of the loudest."""
    hop = round(rate / 100)
    power = np.add.reduceat(np.square(samples), np.arange(0, len(samples), hop))
    loud = np.flatnonzero(power >= power.max() * 10**-2.5)
    return samples[loud[0] * hop : (loud[-1] + 1) * hop]


def _event(
    kind: str, hz: np.ndarray, gains: np.ndarray, pace: float, rate: float, random: Random
) -> np.ndarray:
    length = round(random.uniform(0.5, 1.0) * rate)
    t = np.arange(length - round(random.uniform(0.02, 0.15) * rate)) / rate
    hiss = random.standard_normal(len(t))
    swell = np.sin(np.pi * np.minimum(t / min(0.35 / pace, t[-1]), 1))
    if kind == "friction":
        grain = 1 + 0.7 * np.sin(2 * np.pi * 25 * pace * t + random.uniform(0, 6))
        sound = swell * grain * _filtered(hiss, _resonances(_hertz(t, rate), hz, gains, 0.2 * hz))
    elif kind == "whistle":
        glide = 1 + random.normal(0, 0.1) * t + 0.02 * np.sin(2 * np.pi * 7 * pace * t)
        phase = 2 * np.pi * np.cumsum(hz[1] * glide) / rate
        sound = swell * (
            gains[0] * np.sin(phase) + 0.2 * gains[1] * np.sin(2 * phase) + 0.05 * hiss
        )
    else:
        decay = (50 if kind == "impact" else 8) * pace * (hz / hz[0]) ** 0.4
        modes = np.exp(-decay[:, None] * t) * np.sin(2 * np.pi * hz[:, None] * t)
        sound = gains @ modes + hiss * np.exp(-400 * t)
    samples = np.concatenate([np.zeros(length - len(t)), sound / np.abs(sound).max()])
    samples += 3e-4 * random.standard_normal(length)
    return (random.uniform(0.1, 0.9) * samples).astype(np.float32)


def _voice(length: int, rate: float, random: Random) -> np.ndarray:
    pitch = random.uniform(90, 240)
    syllables: list[np.ndarray] = []
    while length > sum(map(len, syllables)):
        size = fft.next_fast_len(round(random.uniform(0.1, 0.35) * rate))
        first_hz, last_hz = pitch * np.exp(random.normal(0, 0.1, 2))
        cycles = np.cumsum(np.linspace(first_hz, last_hz, size)) / rate
        source = np.diff(np.floor(cycles), prepend=0) + 0.03 * random.standard_normal(size)
        formants = random.uniform([300, 900, 2200], [850, 2200, 3400])
        response = _resonances(
            _hertz(source, rate), formants, np.array([1, 0.4, 0.15]), 0.12 * formants
        )
        syllables.append(
            random.rand() * np.hanning(size) * _filtered(source - source.mean(), response)
        )
    return np.concatenate(syllables)[:length]


def _resonances(
    hz: np.ndarray, centres: np.ndarray, gains: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    return (1 / (1 + ((hz[:, None] - centres) / widths) ** 2)) @ gains


def _hertz(samples: np.ndarray, rate: float) -> np.ndarray:
    return fft.rfftfreq(len(samples), 1 / rate)


def _filtered(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    return fft.irfft(fft.rfft(samples) * response, len(samples))
