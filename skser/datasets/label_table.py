"""Reading a table of file names and labels, as spreadsheets save it."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

# The headings of each column, best first. ESC-50's and UrbanSound8K's are among them.
_HEADINGS = {
    "file": ("file", "filename", "filepath", "path", "slicefilename"),
    "label": ("label", "class", "category"),
    "fold": ("fold", "folds"),
    "group": ("group", "groups", "groupid"),
}
_LINES_BEFORE_HEADER = 50
_MAX_BYTES = 200_000_000


@dataclass(frozen=True)
class Row:
    """One clip's cells, by column, and where they stand."""

    cells: dict[str, str]
    place: str


def read_label_table(path: Path) -> list[Row]:
    """The rows below the header. Each has a `file`, a `label`, and any `fold` and `group`."""
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is over {_MAX_BYTES // 10**6} MB, too large for a label table.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(
            f'{path} is not text in the UTF-8 encoding. Save the table as "CSV UTF-8".'
        ) from error
    lines = io.StringIO(text).readlines()
    start, delimiter, header = _find_header(lines, path)
    columns = _columns(header, path)
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells):
                place = f"{path}, line {start + 1 + reader.line_num}"
                if any("\n" in cell and cell.count(delimiter) >= len(header) - 1 for cell in raw):
                    raise csv.Error("a quoted cell takes in other rows")
                rows.append(_row(cells, columns, len(header), place))
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {start + 1 + reader.line_num} is not valid CSV ({error}). Check the "
            "quotes there and above."
        ) from error
    if not rows:
        raise ValueError(f"{path} has a header and no rows.")
    return rows


def _find_header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(lines, _LINES_BEFORE_HEADER)):
        for delimiter in ",;\t":
            cells = next(csv.reader([line[:10_000].replace("\0", "?")], delimiter=delimiter), [])
            header = [re.sub(r"[\s_\"-]", "", cell).lower() for cell in cells]
            if all(set(header) & set(_HEADINGS[column]) for column in ("file", "label")):
                return number, delimiter, header
    raise ValueError(
        f'{path} has no header row with a "file" and a "label" column, separated by commas, '
        "semicolons or tabs. Add one, and save the table as CSV in the UTF-8 encoding."
    )


def _columns(header: list[str], path: Path) -> dict[str, int]:
    columns = {}
    for column, headings in _HEADINGS.items():
        if found := [heading for heading in headings if heading in header]:
            if header.count(found[0]) > 1:
                raise ValueError(f'{path} has two columns called "{found[0]}". Rename one.')
            columns[column] = header.index(found[0])
    return columns


def _row(cells: list[str], columns: dict[str, int], width: int, place: str) -> Row:
    if any(cells[width:]):
        raise ValueError(
            f"{place} has more cells than the header. Put quotes round any cell that contains "
            "the separator."
        )
    for column, index in columns.items():
        if index >= len(cells) or not cells[index]:
            raise ValueError(f"{place} has no {column}. Fill it in, or remove the row.")
    return Row({column: cells[index] for column, index in columns.items()}, place)
