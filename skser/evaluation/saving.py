"""The tables of figures that `skser evaluate` writes as CSV."""

from collections.abc import Mapping

import numpy as np

from skser.detection.scoring import EventScores
from skser.evaluation.clip_results import Evaluation
from skser.text import Output, open_output, write_csv

_RATIOS = ("precision", "recall", "f1")


def save_accuracies(path: Output, results: Mapping[str, Evaluation]) -> None:
    first = next(iter(results.values()))
    conditions = [f"SNR {name}" if name.endswith("dB") else name for name in first.accuracy()]
    rows = [
        [method, "(all)" if label is None else label, *result.accuracy(label).values()]
        for method, result in results.items()
        for label in (None, *np.unique(result.target).tolist())
    ]
    with open_output(path) as file:
        write_csv(file, ["method", "class", *conditions], rows)


def save_details(path: Output, results: Mapping[str, Evaluation]) -> None:
    """A row for each method and clip."""
    tables = {method: result.columns() for method, result in results.items()}
    rows = (
        (*row, method)
        for method, table in tables.items()
        for row in zip(*table.values(), strict=True)
    )
    with open_output(path) as file:
        write_csv(file, [*next(iter(tables.values())), "method"], rows)


def save_event_scores(path: Output, scores: EventScores) -> None:
    header = ["class", "true", "found", *_RATIOS, *(f"{name} by second" for name in _RATIOS)]
    with open_output(path) as file:
        write_csv(file, header, scores.rows())
