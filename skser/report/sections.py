"""The part of the page for one evaluation, of clips or of recordings."""

from collections.abc import Mapping, Sequence

import numpy as np

from skser.evaluation.clip_results import Evaluation
from skser.evaluation.event_results import RecordingEvaluation
from skser.protocols import Label
from skser.report.cards import cards
from skser.report.charts import confusion_matrix, precision_recall
from skser.report.markup import Markup, join, note, tag

_EVENT_COLUMNS = (
    "True",
    "Found",
    "Precision",
    "Recall",
    "F1",
    "Precision by second",
    "Recall by second",
    "F1 by second",
)


def clip_section(result: Evaluation, n_classes: int, n_cards: int) -> Markup:
    labels, counts = (column.tolist() for column in np.unique(result.target, return_counts=True))
    accuracy = {label: result.accuracy(label) for label in labels}
    worst = sorted(labels, key=lambda label: accuracy[label]["mean"])[:n_classes]
    sizes, overall = dict(zip(labels, counts, strict=True)), result.accuracy()
    rows = {c: [f"{sizes[c]:,}", *(f"{a:.1f}" for a in accuracy[c].values())] for c in worst}
    advice = (
        "The model is surest that these clean clips are of another class. Listen to them first."
    )
    return join(
        [
            note(f"Accuracy on {len(result.target):,} clips of {len(labels):,} classes."),
            _figures({name: f"{percent:.1f}%" for name, percent in overall.items()}),
            _panels(
                _class_table(["Clips", *(f"{name} (%)" for name in overall)], rows, len(labels)),
                precision_recall(result.curves(), sorted(worst, key=str), None),
                confusion_matrix(result.confusions()),
            ),
            cards(
                "Likely mislabels",
                advice,
                result.mistakes(),
                n_cards,
                (result.bare_rate, result.heard_rate),
            ),
        ]
    )


def event_section(result: RecordingEvaluation, n_classes: int, n_cards: int) -> Markup:
    scores, mistakes = result.scores, result.mistakes()
    worst = sorted(scores.rows()[:-1], key=lambda row: scores.by_class[row[0]].f1)[:n_classes]
    rows = {
        label: [f"{n_true:,}", f"{n_found:,}", *(f"{ratio:.2f}" for ratio in ratios)]
        for label, n_true, n_found, *ratios in worst
    }
    groups = {
        "False alarms": (
            "The surest come first. Some may be real events that were not annotated, or that "
            "start at another time.",
            [m for m in mistakes if m.label is None],
        ),
        "Wrong labels": (
            "The surest come first. Some may be slips in the annotations.",
            [m for m in mistakes if m.label is not None and m.found is not None],
        ),
        "Missed events": (
            "Each class is shown in turn.",
            [m for m in mistakes if m.found is None],
        ),
    }
    ratios = {
        "precision": scores.precision,
        "recall": scores.recall,
        "F1": scores.f1,
        "F1 by second": scores.by_second.f1,
    }
    n_right, n_found, n_true = scores.by_event
    rates = result.bare_rate, result.heard_rate
    return join(
        [
            note(
                f"Recordings: {len(result.sources):,}. Events: {n_true:,} annotated, {n_found:,} "
                f"found, {n_right:,} right.",
                f"An event is right if it has the label, and starts within {result.collar:g} s.",
            ),
            _figures({name: f"{ratio:.3f}" for name, ratio in ratios.items()}),
            _panels(
                _class_table(_EVENT_COLUMNS, rows, len(scores.by_class)),
                precision_recall(result.curves(), sorted(rows, key=str), scores.by_event),
                confusion_matrix(result.confusions()),
            ),
            *(cards(name, *group, n_cards // len(groups), rates) for name, group in groups.items()),
        ]
    )


def _figures(figures: Mapping[str, str]) -> Markup:
    tiles = (tag("div", tag("b", value), name) for name, value in figures.items())
    return tag("div", *tiles, class_="figures")


def _panels(*panels: Markup) -> Markup:
    return tag("div", *(tag("div", panel) for panel in panels), class_="panels")


def _class_table(columns: Sequence[str], rows: Mapping[Label, list[str]], n_classes: int) -> Markup:
    head = tag("thead", tag("tr", *(tag("th", name, scope="col") for name in ("Class", *columns))))
    body = (
        tag("tr", tag("th", label, scope="row"), *(tag("td", cell) for cell in cells))
        for label, cells in rows.items()
    )
    left_out = f"These are {len(rows)} of {n_classes:,}." if len(rows) < n_classes else None
    return join(
        [
            tag("h3", "By class"),
            note("The weakest come first.", left_out),
            tag("div", tag("table", head, tag("tbody", *body)), class_="classes", tabindex=0),
        ]
    )
