"""Detection with a model of clips alone, which has learnt nothing of where events start."""

import numpy as np

from skser.audio.batch import with_noise
from skser.audio.clip import Audio, Clip
from skser.classifiers.base import best_labels
from skser.clip_model import ClipModel
from skser.detection.listener import Heard
from skser.detection.timing import Timing
from skser.features.base import model_sample_rate
from skser.numerics.events.activity import FRAME_SECONDS, active_runs, excess_db
from skser.numerics.events.proposals import ACTIVE, OFFSET, ONSET, Pairing, Proposals
from skser.numerics.events.selection import as_candidates
from skser.numerics.spectra.filterbank import Bands
from skser.protocols import Model

# In frames.
_CHUNK, _CUT_EVERY = 1500, 3000  # Unbroken activity is cut into events.
_LEAD, _TAIL = 5, 10  # Kept around an event for the model.
_MIN_GAP, _MAX_GAP, _GAP_REACH, _GUARD = 50, 500, 400, 30  # Of noise-only audio for the model.
_N_BANDS = 24


class PlainListener:
    """A `Listener` whose curves come from loudness, and whose scores are a model's on clips."""

    timing = Timing(step=1, longest=_CUT_EVERY + _CHUNK, collar=20, lasting=())
    context = 1500, 800
    chunk = _CHUNK
    pairing = Pairing(n_onsets=1, least_score=0.003, reach=0)

    def __init__(self, model: Model, threshold_db: float):
        self._model, self._threshold_db = model, threshold_db
        rate = model.sample_rate_ if isinstance(model, ClipModel) else model_sample_rate(model)
        self.bands = Bands.spanning(rate, _N_BANDS, FRAME_SECONDS)

    def curves(self, heard: Heard, first: int, stop: int) -> np.ndarray:
        parts = [
            self._chunk(heard, at, min(at + _CHUNK, stop)) for at in range(first, stop, _CHUNK)
        ]
        return np.concatenate(parts)

    def candidates(self, heard: Heard, proposals: Proposals) -> np.ndarray:
        spans = proposals.spans[proposals.cues[:, 2] > 0.9]  # Not those that bridge a pause.
        if not len(spans):
            return as_candidates(spans, spans[:, 0], spans[:, 0])
        sounds = [
            self._clip(
                heard.samples[max(a - _LEAD, 0) * self.bands.hop : (b + _TAIL) * self.bands.hop]
            )
            for a, b in spans
        ]
        segments = [self._gaps_near(heard, start, stop) for start, stop in spans]
        clips: Audio = with_noise(sounds, segments) if any(segments) else sounds
        probabilities = self._model.predict_proba(clips)
        labels = best_labels(probabilities, np.arange(probabilities.shape[1]))
        return as_candidates(spans, labels, probabilities.max(axis=1))

    def probabilities(self, chosen: np.ndarray) -> np.ndarray:
        return chosen["rank"]

    def window_probabilities(self, heard: Heard, spans: np.ndarray) -> np.ndarray:
        return np.zeros((len(spans), 0))

    def _chunk(self, heard: Heard, first: int, stop: int) -> np.ndarray:
        origin = max(first - self.context[0], 0)
        power = heard.power[origin : first + _CHUNK + self.context[1]]
        curves = np.zeros((max(len(power), stop - origin) + 1, 3), np.float32)
        if len(power) > 2:  # The last frame is filled with silence.
            for start, end in active_runs(excess_db(power[:-1]), self._threshold_db):
                curves[start, ONSET] = curves[end, OFFSET] = curves[start:end, ACTIVE] = 1
        at = first - origin
        if (
            (heard.first + first) % _CUT_EVERY == 0
            and at
            and curves[at // 2 : at + 1, ACTIVE].all()
        ):
            curves[at, [ONSET, OFFSET]] = 1
        return curves[at : stop - origin]

    def _gaps_near(self, heard: Heard, start: int, stop: int) -> Clip | None:
        """The quietest stretches around an event, as its noise-only segment."""
        hop, end = self.bands.hop, min(stop + _GAP_REACH, len(heard.samples) // self.bands.hop)
        frames = np.r_[max(start - _GAP_REACH, 0) : max(start - _GUARD, 0), stop + _GUARD : end]
        blocks = frames[: len(frames) // 10 * 10].reshape(-1, 10)
        if blocks.size < _MIN_GAP:
            return None
        levels = heard.power[blocks].sum(axis=(1, 2))
        quiet = blocks[levels <= 4 * np.quantile(levels, 0.25)].ravel()[:_MAX_GAP]
        return self._clip(heard.samples[: end * hop].reshape(-1, hop)[quiet].ravel())

    def _clip(self, samples: np.ndarray) -> Clip:
        return Clip(samples, self.bands.sample_rate)
