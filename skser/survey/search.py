"""A model and the options with which it looks for events."""

from collections.abc import Collection, Iterator, Mapping
from copy import copy
from dataclasses import dataclass

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skser.audio.clip import DEFAULT_SAMPLE_RATE
from skser.detection.events import events_in_blocks
from skser.detection.stream import Event, MinScore
from skser.protocols import Label, Model


@dataclass(frozen=True)
class Search:
    """Everything but the audio that decides which events are found."""

    model: Model
    threshold_db: float
    min_score: MinScore
    excluded: list[Label]

    def events(self, blocks: Iterator[np.ndarray], rate: float) -> Iterator[Event]:
        found = events_in_blocks(
            self.model, blocks, rate, threshold_db=self.threshold_db, min_score=self.min_score
        )
        return (event for event in found if event.label not in self.excluded)


def make_search(
    model: Model,
    threshold_db: float = 5.0,
    min_score: MinScore = None,
    exclude: Collection[Label] = (),
) -> Search:
    """A checked search, on one thread. Classes may be named by their text."""
    check_is_fitted(model)
    if "n_jobs" in model.get_params(deep=False):
        model = copy(model)
        vars(model)["n_jobs"] = 1
    if isinstance(min_score, Mapping):
        min_score = {_class_named(name, model): score for name, score in min_score.items()}
    names = [exclude] if isinstance(exclude, str) else exclude
    excluded = sorted({_class_named(name, model) for name in names}, key=str)
    search = Search(model, threshold_db, min_score, excluded)
    # A bad model or option fails here, and not once for each recording.
    list(search.events(iter([]), DEFAULT_SAMPLE_RATE))
    return search


def _class_named(name: Label, model: Model) -> Label:
    classes = {str(label): label for label in model.classes_.tolist()}
    if str(name) not in classes:
        raise ValueError(f"The model has no class '{name}'. It has: {', '.join(classes)}.")
    return classes[str(name)]
