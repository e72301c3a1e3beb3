"""Raven's selection tables."""

import re
from collections.abc import Sequence
from pathlib import Path

from skser.datasets.tables import (
    Header,
    Row,
    ask_for_label_column,
    has_quoted_cells,
    index_of,
    read_cells,
    without_apostrophe,
)
from skser.datasets.times import seconds_in

_LABEL_KEYS = """annotation annotations label labels class category species speciescode commonname
calltype soundtype tag tags"""
# Raven's own measurements have a unit in brackets, or one of these names.
_NOT_A_LABEL = re.compile(
    r"|.*\(.*\)|selection|view|channel|(begin|end)(time|file|path|date|datetime|clocktime|hour)"
    r"|score|confidence|notes?|comments?"
)


def is_raven(header: Header) -> bool:
    return {"selection", "begintime", "endtime"} <= set(header.keys)


def read_raven(
    lines: Sequence[str], header: Header, path: Path, label_column: str | None
) -> list[Row]:
    """One row for each selection. Rows have a `file` if the table names their recordings."""
    table = list(read_cells(lines, header, path, has_quoted_cells(lines)))
    if not table:
        return []
    columns = {
        "selection": index_of("Selection", header, path),
        "onset": index_of("Begin Time (s)", header, path),
        "offset": index_of("End Time (s)", header, path),
        "label": index_of(label_column or _label_heading(header, table, path), header, path),
    }
    for column, key in (
        ("file", "beginpath"),
        ("file", "beginfile"),
        ("file offset", "fileoffset(s)"),
    ):
        if key in header.keys:
            columns[column] = header.keys.index(key)
    selections: dict[tuple[str, ...], Row] = {}
    for cells, place in table:
        row = Row({column: cells[index] for column, index in columns.items()}, place)
        if "score" in header.keys:  # As `skser detect` writes it.
            row.cells["label"] = without_apostrophe(row.cells["label"])
        # Each view and channel has a row for the same selection.
        key_cells = tuple(row.cells[column] for column in ("selection", "onset", "offset"))
        if key_cells not in selections or not selections[key_cells].cells["label"]:
            selections[key_cells] = row
    rows = list(selections.values())
    if "file offset" not in columns and len({row.cells.get("file") for row in rows}) > 1:
        raise ValueError(
            f"{path} runs over several recordings, and its times count from the first. Add the "
            'measurement "File Offset (s)" in Raven, and save it again.'
        )
    return [_within_its_file(row) for row in rows]


def _label_heading(header: Header, table: list[tuple[list[str], str]], path: Path) -> str:
    filled = {
        header.names[index]: key
        for index, key in enumerate(header.keys)
        if not _NOT_A_LABEL.fullmatch(key) and any(cells[index] for cells, _ in table)
    }
    choices = [name for name, key in filled.items() if key in _LABEL_KEYS.split()] or list(filled)
    if len(choices) > 1:
        raise ValueError(f"{path} has several possible labels. {ask_for_label_column(choices)}")
    if not choices:
        raise ValueError(
            f"{path} has no column of labels. Add an annotation column in Raven, or name one with "
            "label_column or --label-column."
        )
    return choices[0]


def _within_its_file(row: Row) -> Row:
    """In a sequence of files, Raven's times count from the start of the first."""
    cells = dict(row.cells)
    if "file" in cells:  # A path is that of the annotator's computer.
        cells["file"] = re.split(r"[/\\]", cells["file"])[-1]
    if "file offset" in cells:
        onset, length = (
            seconds_in(row, "file offset"),
            seconds_in(row, "offset") - seconds_in(row, "onset"),
        )
        if abs(onset - seconds_in(row, "onset")) > 1e-3:  # Raven rounds the file offset.
            cells.update(onset=f"{onset:.9f}", offset=f"{onset + length:.9f}")
    return Row(cells, row.place)
