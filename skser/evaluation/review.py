"""What both kinds of evaluation give for review: mistakes, and curves of precision and recall."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

from skser.audio.clip import Source
from skser.datasets.files import file_name
from skser.detection.scoring import EventLike, Tally
from skser.protocols import Label

THRESHOLDS = (*(step / 20 for step in range(20)), 0.98, 0.99)

Curves = dict[Label | None, list[Tally]]
"""For each class, and under None for all of them, the tally at each of `THRESHOLDS`."""


class Mistake(NamedTuple):
    """A clip, or the `span` of a recording in seconds, where a model and the labels disagree.

    `label` is None for a false alarm, and `found` for a miss. `score` is the model's probability
    of `found`, and `label_score` that of `label`, where they are known. `nearby` is an event
    of the other side that overlaps a false alarm or a miss, and was not paired with it.
    """

    source: Source
    name: str
    span: tuple[float, float] | None
    label: Label | None
    found: Label | None
    score: float | None = None
    label_score: float | None = None
    nearby: EventLike | None = None


def name_of(source: Source, kind: str, index: int) -> str:
    return file_name(source) or f"{kind} {index}"


def with_overall(curves: dict[Label, list[Tally]]) -> Curves:
    overall = [Tally.total(tallies) for tallies in zip(*curves.values(), strict=True)]
    return dict([(None, overall), *curves.items()]) if curves else {}


def warn_of_unknown(labels: Iterable[Label], classes: Iterable[Label]) -> None:
    if unknown := sorted(set(map(str, labels)) - set(map(str, classes))):
        warnings.warn(
            f"The model was not trained on {', '.join(unknown)}, so these all count as errors.",
            stacklevel=3,
        )
