"""Reading a file of annotations: an Audacity label track, a Raven table or a table of events."""

import csv
import warnings
from collections.abc import Sequence
from pathlib import Path

from skser.datasets.raven import is_raven, read_raven
from skser.datasets.tables import (
    Row,
    find_header,
    has_quoted_cells,
    read_lines,
    read_rows,
    same_spelling,
)
from skser.datasets.times import check_decimal_marks, parse_seconds, seconds_in

ANNOTATION_SUFFIXES = frozenset([".ann", ".csv", ".tsv", ".txt"])

Interval = tuple[float, float, str]
"""An event's onset and offset in seconds, and its label."""

UNLABELLED = "unlabelled"
_OPENING_BYTES = 1 << 14


def opening_lines(path: Path) -> list[str]:
    """Enough to tell a file's kind, even in an encoding that will be refused when it is read."""
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES)
    return opening.replace(b"\0", b"").decode("utf-8-sig", "ignore").splitlines()


def has_events_layout(path: Path) -> bool:
    """Whether the file opens as annotations do. An empty one does not."""
    lines = opening_lines(path)
    header = find_header(lines)
    return header.has_times if header else _is_label_track(lines)


def read_annotations(path: Path, label_column: str | None) -> list[Row]:
    """Rows with an `onset`, `offset` and `label`, and any `file`, `fold` and `group`."""
    lines = read_lines(path)
    header = find_header(lines)
    if header is None and (_is_label_track(lines) or not any(line.strip() for line in lines)):
        rows = _with_labels(_read_label_track(lines, path))
    elif header is None or not header.has_times:
        raise ValueError(
            f"{path} is not an Audacity label track or a Raven selection table, and has no header "
            'row with "onset", "offset" and "label" columns. Add one, or export it again.'
        )
    elif is_raven(header):
        rows = _with_labels(read_raven(lines, header, path, label_column))
    else:
        rows = read_rows(lines, header, path, label_column)
    check_decimal_marks(rows)
    return rows


def interval_of(row: Row) -> Interval | None:
    """The row's event, or None if it only names a recording that has no events, as DCASE's do."""
    if row.cells.get("file") and not any(row.cells[c] for c in ("onset", "offset", "label")):
        return None
    onset, offset = seconds_in(row, "onset"), seconds_in(row, "offset")
    row.require("label")
    if onset < 0:
        raise ValueError(f"{row.place} starts at {onset:g} s, before its recording. Correct it.")
    if offset < onset:
        raise ValueError(
            f"{row.place} ends at {offset:.10g} s, before it starts at {onset:.10g} s. Correct it."
        )
    return onset, offset, same_spelling(row.cells["label"])


def _with_labels(rows: list[Row]) -> list[Row]:
    """Audacity and Raven let a sound be marked and not named. It is an event all the same."""
    if blank := [row for row in rows if not row.cells["label"]]:
        more = f", nor have {len(blank) - 1} more" if blank[1:] else ""
        warnings.warn(
            f'{blank[0].place} has no label{more}. Such events get the label "{UNLABELLED}".',
            stacklevel=2,
        )
    return [Row(row.cells | {"label": row.cells["label"] or UNLABELLED}, row.place) for row in rows]


def _is_label_track(lines: Sequence[str]) -> bool:
    """Whether a line starts with two times. If others do not, they are named when it is read."""
    starts = (line.replace('"', "").split("\t")[:2] for line in lines)
    return any(len(cells) == 2 and None not in map(parse_seconds, cells) for cells in starts)


def _read_label_track(lines: Sequence[str], path: Path) -> list[Row]:
    rows = []
    for number, line in enumerate(lines, 1):
        fields = (
            next(csv.reader([line], delimiter="\t"))
            if has_quoted_cells([line])
            else line.split("\t")
        )
        onset, offset, label, *_ = map(str.strip, [*fields, "", ""])
        # A line that starts with a backslash gives the frequencies of the label above it.
        if (onset or offset or label) and onset != "\\":
            cells = {"onset": onset, "offset": offset, "label": label}
            rows.append(Row(cells, f"{path}, line {number}"))
    return rows
