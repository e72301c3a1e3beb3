"""Scoring a detector on held-out annotated recordings."""

from collections.abc import Iterator
from functools import partial

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_consistent_length, check_random_state

from skser.audio.batch import as_entries
from skser.audio.clip import Audio, Noise
from skser.detection.events import Event, detect_events
from skser.detection.scoring import EventLists, as_recordings, check_collar
from skser.evaluation.event_results import RecordingEvaluation
from skser.evaluation.rates import heard_rate
from skser.evaluation.recording_folds import Piece, make_folds
from skser.evaluation.review import warn_of_unknown
from skser.features.base import model_sample_rate
from skser.parallel import parallel_map, progress
from skser.parameters import Seed
from skser.protocols import Model


def evaluate_recordings(
    estimator: BaseEstimator,
    X: Audio,
    y: EventLists,
    noise: Noise = None,
    *,
    fitted: bool = False,
    folds: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    n_folds: int = 5,
    collar: float = 0.2,
    candidates: bool = True,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> RecordingEvaluation:
    """Cross-validate a detector by recording, or score a fitted model on new recordings.

    If all the events are in one recording or group, stretches of it are held out in turn.

    Parameters
    ----------
    estimator : estimator
        A `SoundEventDetector` or, if `fitted`, any model that `detect_events` takes.
    X, y : recordings, and a list of `(onset, offset, label)` for each
    noise : audio, optional
        Background recordings for `fit`.
    fitted : bool
        Whether to test the estimator as it is, on all the recordings.
    folds : array of shape (n_recordings,), optional
        Each recording's test fold. By default up to `n_folds`, which share out each class.
    groups : array of shape (n_recordings,), optional
        Recordings of one group stay in one fold.
    n_folds : int
    collar : float
        As in `score_events`.
    candidates : bool
        Whether to search a second time for weak events, which extend the curves to high recall.
    random_state : int, RandomState or None
        Chooses the folds.
    n_jobs : int, optional
        Recordings searched at a time.

    Returns
    -------
    RecordingEvaluation
    """
    check_collar(collar)
    sources, truth = [entry.source for entry in as_entries(X)], as_recordings(y, "y")
    if len(sources) != len(truth):
        raise ValueError(f"X has {len(sources)} recordings, and y the events of {len(truth)}.")
    check_consistent_length(sources, folds, groups)
    pieces = [Piece(index, source, truth[index]) for index, source in enumerate(sources)]
    bare_rate, labels = model_sample_rate(estimator), {e[2] for events in truth for e in events}
    if fitted:
        if noise is not None:
            raise ValueError("Noise is only for training. Leave it out to score a fitted model.")
        tested = [pieces]
    else:
        random = check_random_state(random_state)
        tested = make_folds(pieces, folds, groups, n_folds, bare_rate, random)
    as_text = all(isinstance(label, str) for label in labels)
    found: list[list[Event]] = [[] for _ in sources]
    weak: list[list[Event]] = [[] for _ in sources]
    for test in progress(iter(tested), len(tested), "fold"):
        others = (piece for fold in tested if fold is not test for piece in fold)
        model = estimator if fitted else _fit(estimator, others, noise)
        for options, lists in [({}, found), ({"min_score": 0.0}, weak)][: 1 + candidates]:
            search = partial(_detect, model, options, as_text)
            results = parallel_map(search, test, n_jobs, "recording")
            for piece, events in zip(test, results, strict=True):
                lists[piece.recording] += events
    if fitted:
        warn_of_unknown(labels, estimator.classes_)
    for events in (*found, *weak):
        events.sort(key=lambda event: event.onset)
    return RecordingEvaluation(
        sources, truth, found, weak if candidates else None, collar, bare_rate, heard_rate(model)
    )


def _fit(estimator: BaseEstimator, pieces: Iterator[Piece], noise: Noise) -> Model:
    _, sources, events, _ = map(list, zip(*pieces, strict=True))
    return clone(estimator).fit(sources, events, **({} if noise is None else {"noise": noise}))


def _detect(model: Model, options: dict[str, float], as_text: bool, piece: Piece) -> list[Event]:
    """Labels from files are text, even if the model learnt them as numbers."""
    return [
        Event(onset + piece.start, offset + piece.start, str(label) if as_text else label, score)
        for onset, offset, label, score in detect_events(model, piece.source, **options)
    ]
