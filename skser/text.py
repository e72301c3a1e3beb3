"""Keeping users' labels and file names as plain text in CSV and on terminals."""

import csv
import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import TextIO

from skser.writing import FORMULA_STARTS, write_text

Output = str | os.PathLike[str] | TextIO
"""A path, or a text file that is already open."""


def open_output(output: Output) -> AbstractContextManager[TextIO]:
    return write_text(output) if isinstance(output, str | os.PathLike) else nullcontext(output)


def printable(text: object) -> str:
    """Text that stays on one line and cannot control a terminal."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def not_a_formula(text: str) -> str:
    """Text that a spreadsheet would run gets a leading apostrophe."""
    risky = text.startswith(FORMULA_STARTS) or text.lstrip().startswith(FORMULA_STARTS)
    return f"'{text}" if risky else text


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_rows(file, chain([header], rows))


def write_rows(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """CSV, in which floats have four decimals and None is an empty cell."""
    plain = csv.writer(file, lineterminator="\n")
    quoted = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [_cell(value) for value in row]
        # Spreadsheets in many countries also split unquoted cells at semicolons or tabs.
        (plain if set("".join(cells)).isdisjoint(";\t\r") else quoted).writerow(cells)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, str):
        return not_a_formula(value)
    return "" if value is None else str(value)
