"""Reading tables of files, labels and times, as spreadsheets and other programs save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from skser.writing import FORMULA_STARTS

# The headings of each column, best first. ESC-50's, UrbanSound8K's and DCASE's are among them.
_HEADINGS = {
    "file": "file filename filepath path slicefilename audiofilename audiofile soundfile recording",
    "label": "label class category eventlabel eventclass species annotation event",
    "fold": "fold folds",
    "group": "group groups groupid",
    "onset": "onset onsettime eventonset start starttime begin begintime",
    "offset": "offset offsettime eventoffset end endtime stop stoptime",
}
_TIME = f"({'|'.join((_HEADINGS['onset'] + ' ' + _HEADINGS['offset']).split())})"
_IN_SECONDS = re.compile(rf"{_TIME}[(\[]?(s|secs?|seconds|m?m:ss)[)\]]?")
_IN_OTHER_UNITS = re.compile(
    rf"{_TIME}[(\[]?(ms|msec|milliseconds|samples?|frames?|min|minutes)[)\]]?"
)
_LINES_BEFORE_HEADER = 50
_MAX_BYTES = 200_000_000


@dataclass(frozen=True, slots=True)
class Row:
    """One row's cells, by column, and where they stand."""

    cells: dict[str, str]
    place: str

    def require(self, *columns: str) -> None:
        for column in columns:
            if not self.cells.get(column):
                raise ValueError(f"{self.place} has no {column}. Fill it in, or remove the row.")


@dataclass(frozen=True)
class Header:
    """A table's header row: its index among the lines, its headings as typed, and their keys."""

    line: int
    delimiter: str
    names: list[str]
    keys: list[str]

    def has(self, column: str) -> bool:
        return any(key in self.keys for key in _HEADINGS[column].split())

    @property
    def has_times(self) -> bool:
        # UrbanSound8K's start and end are in the recording that each slice was cut from.
        return self.has("onset") and self.has("offset") and "slicefilename" not in self.keys


def heading_key(heading: str) -> str:
    """A heading without its case, spacing and unit of seconds."""
    key = re.sub(r"[\s_\".-]", "", unicodedata.normalize("NFKC", heading)).lower()
    return in_seconds[1] if (in_seconds := _IN_SECONDS.fullmatch(key)) else key


def read_lines(path: Path) -> list[str]:
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is over {_MAX_BYTES // 10**6} MB, too large for a label table.")
    try:
        return io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError as error:
        raise ValueError(
            f'{path} is not text in the UTF-8 encoding. Save it as "CSV UTF-8" or UTF-8 text.'
        ) from error


def find_header(lines: Sequence[str], label_column: str | None = None) -> Header | None:
    """The first line that names a file and a label column, or an onset and an offset column."""
    for number, line in enumerate(islice(lines, _LINES_BEFORE_HEADER)):
        for delimiter in ",;\t":
            cells = next(csv.reader([line[:10_000].replace("\0", "?")], delimiter=delimiter), [])
            names = [cell.strip() for cell in cells]
            header = Header(number, delimiter, names, [heading_key(name) for name in names])
            if header.has_times or (header.has("file") and (label_column or header.has("label"))):
                return header
    return None


def find_columns(header: Header, path: Path, label_column: str | None) -> dict[str, int]:
    """The index of the label column, and of any file, fold, group, onset and offset column."""
    columns = {}
    for column, headings in _HEADINGS.items():
        if found := [key for key in headings.split() if key in header.keys]:
            columns[column] = index_of(found[0], header, path)
    if label_column is not None:
        columns["label"] = index_of(label_column, header, path)
    if "label" not in columns:
        raise ValueError(f'{path} has no "label" column. {ask_for_label_column(header.names)}')
    if header.has_times:
        return columns
    if "slicefilename" not in header.keys:
        _refuse_unclear_times(header, path)
    return {name: index for name, index in columns.items() if name not in ("onset", "offset")}


def index_of(heading: str, header: Header, path: Path) -> int:
    key = heading_key(heading)
    if key not in header.keys:
        raise ValueError(f'{path} has no column "{heading}". It has: {", ".join(header.names)}.')
    if header.keys.count(key) > 1:
        raise ValueError(f'{path} has two columns called "{heading}". Rename one.')
    return header.keys.index(key)


def ask_for_label_column(choices: Sequence[str]) -> str:
    return f"Say which holds the labels, with label_column or --label-column: {', '.join(choices)}."


def has_quoted_cells(lines: Sequence[str]) -> bool:
    """Audacity and Raven quote nothing, so a lone quote is text. A spreadsheet closes each."""
    return any(re.search(r'(^|\t)"', line) for line in lines) and any(
        re.search(r'"(\t|$)', line) for line in lines
    )


def read_cells(
    lines: Sequence[str], header: Header, path: Path, quoted: bool = True
) -> Iterator[tuple[list[str], str]]:
    """The cells of each row that has any, as many as the headings, and the row's place."""
    reader = csv.reader(
        lines[header.line + 1 :],
        delimiter=header.delimiter,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    width = len(header.keys)
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            place = f"{path}, line {header.line + 1 + reader.line_num}"
            if any("\n" in cell and cell.count(header.delimiter) >= width - 1 for cell in raw):
                raise csv.Error("a quoted cell takes in other rows")
            if any(cells[width:]):
                raise ValueError(
                    f"{place} has more cells than the header. Put quotes round any cell that "
                    "contains the separator."
                )
            if any(cells):
                yield cells + [""] * (width - len(cells)), place
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {header.line + 1 + reader.line_num} is not valid CSV ({error}). Check "
            "the quotes there and above."
        ) from error


def read_rows(
    lines: Sequence[str], header: Header, path: Path, label_column: str | None
) -> list[Row]:
    """The rows below the header, with a cell for each of `find_columns`."""
    columns = find_columns(header, path, label_column)
    # skser's own results have scores, and an apostrophe before anything like a formula.
    text = without_apostrophe if "score" in header.keys else str
    return [
        Row({column: text(cells[index]) for column, index in columns.items()}, place)
        for cells, place in read_cells(lines, header, path)
    ]


def same_spelling(text: str) -> str:
    """Cells that look the same are made the same, so that they cannot split a class or group."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def text_column(rows: Sequence[Row], name: str) -> np.ndarray | None:
    """One cell of each row, or None if no row has that column."""
    if not any(name in row.cells for row in rows):
        return None
    for row in rows:
        row.require(name)
    return np.array([same_spelling(row.cells[name]) for row in rows])


def fold_column(rows: Sequence[Row]) -> np.ndarray | None:
    """Integers, however a spreadsheet wrote them (1, 01, 1.0, 1,00), or else names."""
    cells = text_column(rows, "fold")
    numbers = [] if cells is None else [_whole_number(cell) for cell in cells]
    if all(number is None for number in numbers):
        return cells
    if None in numbers:
        row = rows[numbers.index(None)]
        raise ValueError(
            f"{row.place} has the fold {row.cells['fold']!r}, where other rows have whole numbers. "
            "Correct it."
        )
    return np.array(numbers)


def _whole_number(text: str) -> int | None:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return int(number) if number.is_integer() else None


def _refuse_unclear_times(header: Header, path: Path) -> None:
    """Passing over such a column would train on the whole of each file."""
    for name, key in zip(header.names, header.keys, strict=True):
        if re.fullmatch(_TIME, key) or _IN_OTHER_UNITS.fullmatch(key):
            raise ValueError(
                f'{path} has a column "{name}", but not both a "start" and an "end" in seconds. '
                "Give both, or rename the column if each row is a whole file."
            )


def without_apostrophe(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip().startswith(FORMULA_STARTS) else cell
