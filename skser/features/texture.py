"""Audio to texture features, for clips as they are and for noisy copies of them."""

from functools import partial

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from skser.audio.batch import as_segments
from skser.audio.clip import DEFAULT_SAMPLE_RATE, Audio, Entry, Noise, Source, describe
from skser.audio.gate import load, load_noise, normalise, resample, sounding_part
from skser.features.base import ClipFeatures, jobs_for, validate_audio
from skser.numerics.spectra.filterbank import Bands
from skser.numerics.texture.copies import NoisyCopies
from skser.numerics.texture.features import texture_features, texture_names
from skser.numerics.texture.sums import N_BANDS, SUMS, texture_sums
from skser.parallel import parallel_batches, single_threaded_blas
from skser.parameters import Seed

_FRAME_SECONDS = 0.005
_CLIPS_PER_JOB = 64  # Whose sums, which are far larger than their features, are held at once.
_SITE_SAMPLES_KEPT = 50_000_000


class GammatoneTexture(ClipFeatures):
    """Statistics of a clip's spectrum, modulation, tonality and rhythm, from one gammatone pass.

    The spectrogram has 48 bands from 50 Hz and frames of 5 ms. Digital silence at either end of a
    clip is ignored. `docs/sound-event-classifier.md` lists the feature groups.

    Parameters
    ----------
    sample_rate : float
        The rate of bare arrays. Files and `Clip`s are resampled to it.
    n_jobs : int, optional
    """

    def __init__(self, *, sample_rate: float = DEFAULT_SAMPLE_RATE, n_jobs: int | None = None):
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs

    def transform_with_copies(
        self,
        X: Audio,
        noise: Noise = None,
        *,
        n_copies: int = 8,
        snr_range_db: tuple[float, float] = (-5.0, 25.0),
        random_state: Seed = None,
    ) -> np.ndarray:
        """Features of each clip and then of its noisy copies: (n_clips, 1 + n_copies, n_features).

        Copies vary a little in pitch, tone colour and margins, and get synthetic noises. If `noise`
        gives any number of recordings, three copies in four get excerpts of those instead.
        """
        check_is_fitted(self)
        entries = validate_audio(self, X, reset=False)
        site = [] if noise is None else self._site_spectrograms(as_segments(noise)[0])
        copies = NoisyCopies(self.bands_, site)
        random = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
        with single_threaded_blas():
            plans = copies.plan(len(entries), n_copies, snr_range_db, random)
        return self._stacked(entries, copies, plans)

    def _prepare(self) -> None:
        self.bands_ = Bands.spanning(self.sample_rate, N_BANDS, _FRAME_SECONDS)

    def _feature_names(self) -> list[str]:
        return texture_names()

    def _transform(self, entries: list[Entry]) -> np.ndarray:
        return self._stacked(entries, None, np.empty((len(entries), 0)))[:, 0]

    def _site_spectrograms(self, recordings: list[Source]) -> list[np.ndarray]:
        spectrograms = []
        distinct = {id(source): source for source in recordings if source is not None}
        for recording in distinct.values():
            samples = load_noise(recording, self.sample_rate)
            if not samples.any():
                raise ValueError(
                    f"{describe(recording, 'The noise')} is silent, so no gain gives it an SNR. "
                    "Give a recording of the site's background, or noise=None."
                )
            start, stop = sounding_part(samples)
            share = _SITE_SAMPLES_KEPT // len(distinct)
            spectrograms.append(self.bands_.power(samples[start : min(stop, start + share)]))
        return spectrograms

    def _stacked(
        self, entries: list[Entry], copies: NoisyCopies | None, plans: np.ndarray
    ) -> np.ndarray:
        jobs = [(i, entry.source, plans[i]) for i, entry in enumerate(entries)]
        n_jobs = self.n_jobs if plans.size else jobs_for(entries, self.n_jobs)
        shape = len(jobs), 1 + plans.shape[1], len(texture_names())
        features = np.empty(shape, np.float32)
        start = 0
        for batch in parallel_batches(partial(self._sums, copies), jobs, n_jobs, _CLIPS_PER_JOB):
            rows = texture_features(np.concatenate(batch).view(SUMS)[:, 0])
            features[start : start + len(batch)] = rows.reshape(-1, *shape[1:])
            start += len(batch)
        return features

    def _sums(self, copies: NoisyCopies | None, job: tuple[int, Source, np.ndarray]) -> np.ndarray:
        """The bytes of one `SUMS` record for the clip and one for each copy."""
        index, source, plans = job
        samples, rate = load(source, self.sample_rate, f"Clip {index}")
        start, stop = sounding_part(samples)
        sound = normalise(resample(samples[start:stop], rate, self.sample_rate))
        power = self.bands_.power(sound)
        records = np.zeros((1 + len(plans), SUMS.itemsize), np.uint8)
        texture_sums(power, records[0])
        if copies:
            frame = rate * self.bands_.frame_seconds
            silence = int(start / frame), int((len(samples) - stop) / frame)
            for record, copy in zip(records[1:], copies.of(power, silence, plans), strict=True):
                texture_sums(copy, record)
        return records
