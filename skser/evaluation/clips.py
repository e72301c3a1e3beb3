"""Scoring a model on held-out clips with noise mixed in."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, StratifiedKFold
from sklearn.utils import check_consistent_length, check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted

from skser.audio.batch import as_entries, as_segments, object_array, with_noise
from skser.audio.clip import Audio, Clip, Excerpt, Noise, Source, is_on_disk
from skser.audio.gate import OpenSource, load
from skser.audio.mixing import add_noise
from skser.audio.reading import MAX_CLIP_SECONDS
from skser.audio.resampling import resample
from skser.evaluation.clip_results import Evaluation
from skser.evaluation.rates import decode, heard_rate
from skser.evaluation.review import warn_of_unknown
from skser.features.base import model_sample_rate
from skser.parallel import in_batches, parallel_map, progress
from skser.parameters import Seed

_CLIPS_PER_BATCH = 256
_SAMPLES_KEPT = 200_000_000  # Decoded audio up to this size is kept for all folds.


class NoisyScorer:
    """A scikit-learn scorer that mixes noise into the held-out clips.

    Parameters
    ----------
    noise : audio
        One recording.
    snr_db : float
    known : bool
        If true, the first third of `noise` goes to the model as a noise-only segment, and the rest
        is mixed in. If false, all of it is mixed in, and the model gets no segment.
    scoring : str or callable
        The scorer applied to the mixtures.
    random_state : int
        Chooses the excerpts, the same ones for each candidate of a search.
    """

    def __init__(
        self,
        noise: Noise,
        snr_db: float,
        *,
        known: bool = True,
        scoring: str | Callable[..., float] = "accuracy",
        random_state: int = 0,
    ):
        self.noise = _one_recording(noise)
        self.snr_db = snr_db
        self.known = known
        self.scoring = scoring
        self.random_state = random_state

    def __call__(self, estimator: BaseEstimator, X: Audio, y: ArrayLike) -> float:
        rate, highest = model_sample_rate(estimator), heard_rate(estimator)
        heard, mixed_in = (
            split_noise(self.noise, rate, highest) if self.known else (None, self.noise)
        )
        clips = [decode(rate, highest, (i, entry.source)) for i, entry in enumerate(as_entries(X))]
        noisy = add_noise(clips, mixed_in, self.snr_db, self.random_state, sample_rate=rate)
        return get_scorer(self.scoring)(
            estimator, with_noise(noisy, heard) if self.known else noisy, y
        )

    def __repr__(self) -> str:
        return f"NoisyScorer(snr_db={self.snr_db}, known={self.known})"


def evaluate(
    estimator: BaseEstimator,
    X: Audio,
    y: ArrayLike,
    noise: Noise,
    *,
    fitted: bool = False,
    folds: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    n_folds: int = 5,
    snrs_db: Sequence[float] = (20, 10, 0),
    known: bool = True,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Evaluation:
    """Cross-validate on clean training clips, and test both clean and in noise.

    Parameters
    ----------
    estimator : estimator
        If `known`, it gets the noise as `noise=` where it takes that, and else by `with_noise`.
    X, y : audio and labels
    noise : audio
        One recording. Excerpts of its last two thirds are mixed into the test clips.
    fitted : bool
        Whether to test the estimator as it is, on all the clips, and not to cross-validate.
    folds : array of shape (n_clips,), optional
        Each clip's test fold. By default `n_folds` stratified folds.
    groups : array of shape (n_clips,), optional
        Clips of one group stay in one fold.
    n_folds : int
    snrs_db : sequence of float
    known : bool
        Whether the model gets the first third of `noise`.
    random_state : int, RandomState or None
        Chooses the folds and the excerpts.
    n_jobs : int, optional
        Threads that read the files.
    """
    y, rate, random = np.asarray(y), model_sample_rate(estimator), check_random_state(random_state)
    sources = [entry.source for entry in as_entries(X)]
    check_consistent_length(sources, y, folds, groups)
    if fitted:
        check_is_fitted(estimator)
        splits, classes = [(np.arange(0), np.arange(len(y)))], estimator.classes_
        warn_of_unknown(y, classes)
    else:
        splits, classes = make_splits(y, folds, groups, n_folds, random), np.unique(y)
    # A model may choose its rate from those of its training files, so they keep their own.
    highest = heard_rate(estimator) if fitted else math.inf
    heard, mixed_in = split_noise(_one_recording(noise), rate, highest)

    def call(method: Callable[..., Any], audio: Audio, *labels: np.ndarray) -> Any:
        if known and "noise" in signature(method).parameters:
            return method(audio, *labels, noise=heard)
        return method(with_noise(audio, heard) if known else audio, *labels)

    clips = _decode_what_fits(sources, partial(decode, rate, highest), n_jobs)
    conditions: dict[str, float | None] = {"clean": None, **{f"{s:g} dB": s for s in snrs_db}}
    answers = {condition: np.empty(len(y), object) for condition in conditions}
    probabilities = None
    for train, test in progress(iter(splits), len(splits), "fold"):
        model = estimator if fitted else call(clone(estimator).fit, clips[train], y[train])
        for batch in in_batches(test, _CLIPS_PER_BATCH):
            # At the model's rate, where the SNR is measured.
            clean = [decode(rate, heard_rate(model), (i, clips[i])) for i in batch.tolist()]
            for condition, snr_db in conditions.items():
                audio = clean
                if snr_db is not None:
                    audio = add_noise(clean, mixed_in, snr_db, random, sample_rate=rate)
                answers[condition][batch] = call(model.predict, audio)
            if hasattr(model, "predict_proba"):
                if probabilities is None:
                    probabilities = np.zeros((len(y), len(classes)))
                probabilities[batch] = call(model.predict_proba, clean)
    predictions = {condition: _like(y, labels) for condition, labels in answers.items()}
    classes = _like(y, classes)
    return Evaluation(y, predictions, classes, probabilities, sources, rate, heard_rate(model))


def split_noise(
    noise: Source, sample_rate: float, highest_rate: float | None = None
) -> tuple[Source, Source]:
    """The first third of a recording, which a model may hear, and the rest, for testing.

    They are at `sample_rate`, or keep their own rate up to any `highest_rate`.
    """
    audio = OpenSource(noise, sample_rate, "The noise")
    seconds, rate = audio.seconds, min(audio.rate, highest_rate) if highest_rate else sample_rate
    if is_on_disk(noise) and seconds > MAX_CLIP_SECONDS:
        whole = noise if isinstance(noise, Excerpt) else Excerpt(noise, 0, seconds)
        cut = whole.onset + seconds / 3
        return replace(whole, offset=cut), replace(whole, onset=cut)
    samples = resample(*load(noise, sample_rate, "The noise", math.inf), rate)
    third = len(samples) // 3
    return Clip(samples[:third], rate), Clip(samples[third:], rate)


def make_splits(
    y: np.ndarray,
    folds: ArrayLike | None,
    groups: ArrayLike | None,
    n_folds: int,
    random: np.random.RandomState,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and test indices of each fold, with every class in every training set."""
    if folds is not None:
        check_folds(np.asarray(folds), groups, "clips")
        splits = list(LeaveOneGroupOut().split(y, y, folds))
    else:
        if n_folds < 2 or (groups is not None and len(np.unique(groups)) < 2):
            raise ValueError(
                "Cross-validation needs at least two folds, and at least two groups or "
                "annotated recordings."
            )
        for label, count in zip(*np.unique(y, return_counts=True), strict=True):
            if count < n_folds:
                raise ValueError(
                    f"Class '{label}' has {count} clips, too few for {n_folds} folds. Add clips, "
                    "remove the class or use fewer folds."
                )
        if groups is not None:
            n_folds = min(n_folds, len(np.unique(groups)))
        splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
        splits = list(splitter(n_folds, shuffle=True, random_state=random).split(y, y, groups))
    for train, test in splits:
        if len(unseen := np.setdiff1d(y[test], y[train])):
            raise ValueError(
                f"Class '{unseen[0]}' is too small for the folds: all its clips are in one fold or "
                "group, or from one recording, so it cannot be both learnt and tested. Add clips "
                "or remove the class."
            )
    return [(train, test) for train, test in splits if len(test)]


def check_folds(folds: np.ndarray, groups: ArrayLike | None, things: str) -> None:
    if len(np.unique(folds)) < 2:
        raise ValueError(f"All {things} are in one fold. Give at least two, or no fold column.")
    home: dict[object, object] = {}
    for group, fold in zip(np.asarray(groups), folds, strict=True) if groups is not None else ():
        if home.setdefault(group, fold) != fold:
            raise ValueError(
                f"Group '{group}' is in folds {home[group]} and {fold}. Keep each group in one "
                "fold, or remove the fold column."
            )


def _like(y: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Labels from files are text, even if a fitted model learnt them as numbers."""
    if y.dtype.kind == "U":
        return labels.astype(str)
    has_text = any(isinstance(label, str) for label in labels)  # An outlier label, perhaps.
    return labels.astype(object) if has_text else np.array(labels.tolist())


def _one_recording(noise: Noise) -> Source:
    sources, _ = as_segments(noise)
    if len(sources) != 1:
        raise ValueError(f"Give one noise recording to mix in, not {len(sources)}.")
    return sources[0]


def _decode_what_fits(
    sources: list[Source], decode_clip: Callable[[tuple[int, Source]], Source], n_jobs: int | None
) -> np.ndarray:
    clips, n_samples = object_array(sources), 0
    for batch in gen_batches(len(sources), _CLIPS_PER_BATCH):
        if n_samples < _SAMPLES_KEPT:
            numbered = list(enumerate(sources[batch], batch.start))
            clips[batch] = object_array(list(parallel_map(decode_clip, numbered, n_jobs)))
            n_samples += sum(len(getattr(clip, "samples", clip)) for clip in clips[batch])
    return clips
