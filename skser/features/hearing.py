"""The rate at which a model analyses audio, and audio as spectrograms at that rate."""

import warnings
from collections.abc import Sequence

import numpy as np

from skser.audio.batch import as_segments
from skser.audio.clip import (
    DEFAULT_SAMPLE_RATE,
    Clip,
    Noise,
    Source,
    check_sample_rate,
    describe,
    knows_its_rate,
)
from skser.audio.gate import OpenSource, load, load_noise, normalise, own_rate, sounding_part
from skser.audio.resampling import resample
from skser.numerics.spectra.filterbank import POWER_FLOOR, Bands
from skser.numerics.spectra.short_time import magnitude_spectrogram
from skser.numerics.texture.sums import N_BANDS

_FRAME_SECONDS = 0.005
_SITE_SAMPLES_KEPT = 50_000_000
_STRAY_SHARE = 0.2  # Fewer low-rate files in a class tell no more than its copies with a cut top.
_PASSBAND = 0.875  # Of the resampler.
_HIGHEST_AUDIO_RATE = 48_000
_CLIPS_HEARD_PER_CLASS, _SECONDS_HEARD = 3, 5


class Hearing:
    """Turns audio into spectrograms at `rate`. Bare arrays are at `bare_rate`."""

    def __init__(self, bare_rate: float, rate: float):
        for each in (bare_rate, rate):
            check_sample_rate(each, "The model")
        self.bare_rate, self.rate = bare_rate, rate
        self.bands = Bands.spanning(rate, N_BANDS, _FRAME_SECONDS)

    def clip(self, source: Source, role: str) -> np.ndarray:
        """The spectrogram of a clip, less any digital silence at its ends, with a peak of 1."""
        samples, rate = load(source, self.bare_rate, role)
        start, stop = sounding_part(samples)
        return self.bands.power(normalise(resample(samples[start:stop], rate, self.rate)))

    def noise(self, source: Source, max_samples: int = _SITE_SAMPLES_KEPT) -> np.ndarray | None:
        """The spectrogram of up to two minutes of a noise, or None if it is silent."""
        known = source if knows_its_rate(source) else Clip(np.asarray(source), self.bare_rate)
        samples = load_noise(known, self.rate)
        start, stop = sounding_part(samples)
        return self.bands.power(samples[start:stop][:max_samples]) if samples.any() else None

    def site(self, noise: Noise) -> list[np.ndarray]:
        """The spectrograms of any number of recordings to train with."""
        recordings = distinct_recordings(noise)
        heard = [self.noise(each, _SITE_SAMPLES_KEPT // len(recordings)) for each in recordings]
        spectrograms = [power for power in heard if power is not None]
        for recording, power in zip(recordings, heard, strict=True):
            if power is None:
                name = describe(recording, "The noise")
                if not spectrograms:
                    raise ValueError(
                        f"{name} is silent, so no gain gives it an SNR. Give a recording of the "
                        "site's background, or noise=None."
                    )
                warnings.warn(f"{name} is silent, and is left out.", stacklevel=2)
        return spectrograms


def is_silent(power: np.ndarray) -> bool:
    """Whether a spectrogram from `Hearing.clip` is of digital silence."""
    return bool(power.max() < 1e3 * POWER_FLOOR)


def distinct_recordings(noise: Noise) -> list[Source]:
    sources = [] if noise is None else as_segments(noise)[0]
    return list({id(source): source for source in sources if source is not None}.values())


def choose_sample_rate(
    sources: Sequence[Source], labels: np.ndarray | None = None, wanted: float | None = None
) -> float:
    """The rate at which to analyse these training clips, given the `sample_rate` that is `wanted`.

    With none wanted it is 16 kHz, or the files' own rate if a class lies above 8 kHz. Files of
    mixed rates are heard only where all have sound, so that a rate is no evidence of a class.
    """
    usual = DEFAULT_SAMPLE_RATE if wanted is None else wanted
    rates = np.array([own_rate(source, f"Clip {i}") or usual for i, source in enumerate(sources)])
    labels = np.zeros(len(rates), int) if labels is None else labels
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    lowest = min(np.quantile(rates[members], _STRAY_SHARE, method="lower") for members in classes)
    if rates.max() > lowest:  # Only some would show the resampler's edge.
        return float(min(_PASSBAND * lowest, _widest(sources, classes, lowest, wanted)))
    return float(wanted or min(lowest, _widest(sources, classes, lowest, wanted)))


def _widest(
    sources: Sequence[Source], classes: list[np.ndarray], rate: float, wanted: float | None
) -> float:
    """The rate that the sounds call for, in files of at least `rate`."""
    if wanted or rate <= DEFAULT_SAMPLE_RATE:
        return wanted or DEFAULT_SAMPLE_RATE
    # Whoever records above the audio rates most likely wants what is up there.
    least = 0.5 if rate > _HIGHEST_AUDIO_RATE else 0.03
    for members in classes:
        chosen = members[:: max(1, len(members) // _CLIPS_HEARD_PER_CLASS)][:_CLIPS_HEARD_PER_CLASS]
        if all(_share_heard(sources[index], index) < least for index in chosen):
            return rate
    return DEFAULT_SAMPLE_RATE


def _share_heard(source: Source, index: int) -> float:
    """The share below 8 kHz of a clip's power, or of what rises above its background if less."""
    audio = OpenSource(source, DEFAULT_SAMPLE_RATE, f"Clip {index}")
    length = min(audio.length, int(_SECONDS_HEARD * audio.rate))
    samples = normalise(np.concatenate(list(audio.read((audio.length - length) // 2, length))))
    power = magnitude_spectrogram(samples, 256, 256) ** 2
    heard = np.fft.rfftfreq(256, 1 / audio.rate) < DEFAULT_SAMPLE_RATE / 2
    total = power.sum(axis=0)
    rising = (power * (power > 30 * np.median(power, axis=0))).sum(axis=0)
    shares = [
        part[heard].sum() / part.sum()
        for part in (total, rising)
        if part.sum() > 1e-3 * total.sum()
    ]
    return float(min(shares, default=1))
