"""The confusion matrix, and precision against recall."""

from collections import Counter

from skser.detection.scoring import Tally
from skser.evaluation.review import THRESHOLDS, Curves
from skser.protocols import Label
from skser.report.markup import Markup, join, note, shortened, tag

_MATRIX_CLASSES = 24
_OTHERS, _NOTHING = ("(others)",), ("(nothing)",)  # Tuples, which no label can equal.
_LEFT, _TOP, _WIDTH, _HEIGHT = 46, 10, 380, 290
_TICKS = (0, 0.25, 0.5, 0.75, 1)

_Heading = Label | tuple[str]


def confusion_matrix(confusions: Counter[tuple[Label | None, Label | None]]) -> Markup:
    """Of many classes, those with the most errors are shown, and the others are pooled."""
    errors: Counter[Label] = Counter()
    for pair, count in confusions.items():
        errors.update({label: count * (pair[0] != pair[1]) for label in pair if label is not None})
    shown = sorted((label for label, _ in errors.most_common(_MATRIX_CLASSES)), key=str)
    places: dict[Label | None, _Heading] = {None: _NOTHING, **{label: label for label in shown}}
    cells: Counter[tuple[_Heading, _Heading]] = Counter()
    for (label, found), count in confusions.items():
        cells[places.get(label, _OTHERS), places.get(found, _OTHERS)] += count
    used = {heading for pair in cells for heading in pair}
    headings: list[_Heading] = [*shown, *(extra for extra in (_OTHERS, _NOTHING) if extra in used)]
    head = tag("tr", tag("td"), *(_heading(heading, "col") for heading in headings))
    rows = (
        _row(heading, {other: cells[heading, other] for other in headings}) for heading in headings
    )
    pooled = f"Of {len(errors):,} classes, those with the fewest errors are pooled."
    return join(
        [
            tag("h3", "Confusion matrix"),
            note(
                "Rows are your labels, and columns are what the model found.",
                pooled if _OTHERS in used else None,
            ),
            tag("div", tag("table", head, *rows, class_="matrix"), class_="wide"),
        ]
    )


def precision_recall(curves: Curves, labels: list[Label], operating: Tally | None) -> Markup:
    """The overall curve, and one for each of `labels`, which a menu brings to the front."""
    heading = tag("h3", "Precision against recall")
    if not curves:
        return join([heading, note("There are no scores to draw it from.")])
    drawn: list[Label | None] = [None, *(label for label in labels if label in curves)]
    options = (tag("option", "All classes" if c is None else shortened(c, 40)) for c in drawn)
    lines = [_curve(curves[label], label is None) for label in drawn]
    if operating:
        x, y = _point(operating.recall, operating.precision)
        lines.append(tag("circle", cx=x, cy=y, r=7, class_="operating"))
    chart = tag(
        "svg",
        *_axes(),
        *lines,
        viewBox="0 0 440 345",
        role="img",
        aria_label="Precision against recall",
    )
    return join(
        [
            heading,
            note(
                "Point at a dot to see the least score that gives it.",
                "The ring is the model as it stands, over all classes." if operating else None,
            ),
            tag("select", *options, aria_label="Class"),
            tag("output"),
            chart,
        ]
    )


def _name(heading: _Heading) -> str:
    return heading[0] if isinstance(heading, tuple) else shortened(heading, 24)


def _heading(heading: _Heading, scope: str) -> Markup:
    title = None if isinstance(heading, tuple) else heading
    return tag("th", tag("span", _name(heading)), scope=scope, title=title)


def _row(label: _Heading, counts: dict[_Heading, int]) -> Markup:
    total = sum(counts.values())
    cells = (
        tag(
            "td",
            count,
            class_="pooled"
            if found == label == _OTHERS
            else "right"
            if found == label
            else "wrong",
            style=f"--share:{(count / total) ** 0.5:.2f}",
            title=f"{_name(label)} found as {_name(found)}: {count / total:.0%}",
        )
        if count
        else tag("td")
        for found, count in counts.items()
    )
    return tag("tr", _heading(label, "row"), *cells)


def _point(recall: float, precision: float) -> tuple[int, int]:
    return round(_LEFT + recall * _WIDTH), round(_TOP + (1 - precision) * _HEIGHT)


def _curve(tallies: list[Tally], is_overall: bool) -> Markup:
    """The page's script makes the dots from `data-steps`, for one curve at a time."""
    steps = [(least, t) for least, t in zip(THRESHOLDS, tallies, strict=True) if t.n_found]
    points = " ".join("{},{}".format(*_point(t.recall, t.precision)) for _, t in steps)
    readings = " ".join(f"{least:g},{t.precision:.2f},{t.recall:.2f}" for least, t in steps)
    return tag(
        "polyline",
        points=Markup(points),
        data_steps=Markup(readings),
        class_="chosen" if is_overall else None,
    )


def _axes() -> list[Markup]:
    (left, bottom), (right, top) = _point(0, 0), _point(1, 1)
    parts = [
        tag("text", "Recall", x=(left + right) // 2, y=bottom + 38),
        tag("text", "Precision", transform=f"translate(11 {(top + bottom) // 2}) rotate(-90)"),
    ]
    for tick in _TICKS:
        x, y = _point(tick, tick)
        parts += [
            tag("path", d=f"M{x} {top}V{bottom}M{left} {y}H{right}"),
            tag("text", f"{tick:g}", x=x, y=bottom + 18),
            tag("text", f"{tick:g}", x=left - 18, y=y + 4),
        ]
    return parts
