"""Tables, CSV and error lines."""

import csv
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def report(error: object, kind: str = "error") -> None:
    """One line on standard error for each problem."""
    for line in str(error).splitlines():
        print(f"skser: {kind}: {printable(line)}", file=sys.stderr)


def printable(text: object) -> str:
    """Text that stays on one line and cannot control a terminal."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def check_output(path: Path | None, inputs: Iterable[Any]) -> None:
    """Fail before the work, not after it, and never write over an input."""
    if path is None:
        return
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise ValueError(f"Cannot write {path}. Give a file name in a folder that exists.")
    names = (
        source if isinstance(source, Path) else getattr(source, "name", source) for source in inputs
    )
    files = (Path(name) for name in names if name)
    if path.exists() and any(file.exists() and path.samefile(file) for file in files):
        raise ValueError(f"{path} is one of the inputs. Choose another name for the output.")


@contextmanager
def open_output(path: Path | None) -> Iterator[TextIO]:
    if path is None:
        yield sys.stdout
    else:
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Floats get four decimals. Text that a spreadsheet would run gets a leading apostrophe."""
    for row in (header, *rows):
        cells = [_cell(value) for value in row]
        # Spreadsheets in many countries also split unquoted cells at semicolons or tabs.
        splits = any(mark in cell for cell in cells for mark in ";\t\r")
        quoting: Any = csv.QUOTE_ALL if splits else csv.QUOTE_MINIMAL
        csv.writer(file, lineterminator="\n", quoting=quoting).writerow(cells)


def print_table(title: str, rows: dict[Any, dict[str, float]]) -> None:
    width = max(len(printable(name)) for name in (title, *rows))
    print(f"\n{title:{width}}" + "".join(f"{column:>8}" for column in next(iter(rows.values()))))
    for name, scores in rows.items():
        print(f"{printable(name):{width}}" + "".join(f"{score:8.1f}" for score in scores.values()))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    if not isinstance(value, str):
        return str(value)
    risky = value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{value}" if risky else value
