"""Tables and error lines."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from skser.text import printable
from skser.writing import check_writable


def report(error: object, kind: str = "error") -> None:
    """One line on standard error for each problem."""
    for line in str(error).splitlines() if sys.stderr else ():
        print(f"skser: {kind}: {printable(line)}", file=sys.stderr)


def report_all(problems: Iterable[str]) -> int:
    """Report each problem, and return the exit status."""
    status = 0
    for problem in problems:
        report(problem)
        status = 1
    return status


def check_output(path: Path | None) -> None:
    """Fail before the work, not after it. None is standard output."""
    if path is not None:
        check_writable(path)
    elif sys.stdout is None:
        raise OSError("Standard output is closed. Open it, or give a file to write.")


def print_table(title: str, rows: Mapping[str, dict[str, float]]) -> None:
    width = max(len(printable(name)) for name in (title, *rows))
    print(f"\n{title:{width}}" + "".join(f"{column:>8}" for column in next(iter(rows.values()))))
    for name, scores in rows.items():
        print(f"{printable(name):{width}}" + "".join(f"{score:8.1f}" for score in scores.values()))
