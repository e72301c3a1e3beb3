"""Tables, CSV and error lines."""

import csv
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TextIO

from skser.writing import FORMULA_STARTS, check_writable, write_text


def report(error: object, kind: str = "error") -> None:
    """One line on standard error for each problem."""
    for line in str(error).splitlines() if sys.stderr else ():
        print(f"skser: {kind}: {printable(line)}", file=sys.stderr)


def printable(text: object) -> str:
    """Text that stays on one line and cannot control a terminal."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def check_output(path: Path | None) -> None:
    """Fail before the work, not after it. None is standard output."""
    if path is not None:
        check_writable(path)
    elif sys.stdout is None:
        raise OSError("Standard output is closed. Open it, or give a file to write.")


def check_not_an_input(path: Path | None, inputs: Iterable[object]) -> None:
    """Refuse to write over any of the paths, or over the file of any excerpt or named clip."""
    if path is None or not path.is_file():
        return
    for name in {_file_name(source) for source in inputs}:
        if name and Path(name).exists() and path.samefile(name):
            raise ValueError(f"{path} is one of the inputs. Choose another name for the output.")


def open_output(path: Path | None) -> AbstractContextManager[TextIO]:
    return nullcontext(sys.stdout) if path is None else write_text(path)


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Floats get four decimals. Text that a spreadsheet would run gets a leading apostrophe."""
    for row in (header, *rows):
        cells = [_cell(value) for value in row]
        # Spreadsheets in many countries also split unquoted cells at semicolons or tabs.
        splits = any(mark in cell for cell in cells for mark in ";\t\r")
        csv.writer(
            file, lineterminator="\n", quoting=csv.QUOTE_ALL if splits else csv.QUOTE_MINIMAL
        ).writerow(cells)


def print_table(title: str, rows: Mapping[str, dict[str, float]]) -> None:
    width = max(len(printable(name)) for name in (title, *rows))
    print(f"\n{title:{width}}" + "".join(f"{column:>8}" for column in next(iter(rows.values()))))
    for name, scores in rows.items():
        print(f"{printable(name):{width}}" + "".join(f"{score:8.1f}" for score in scores.values()))


def _file_name(source: object) -> str | None:
    if isinstance(source, str | os.PathLike):
        return str(source)
    return _file_name(source.file) if hasattr(source, "file") else getattr(source, "name", None)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    if not isinstance(value, str):
        return str(value)
    risky = value.startswith(FORMULA_STARTS) or value.lstrip().startswith(FORMULA_STARTS)
    return f"'{value}" if risky else value
