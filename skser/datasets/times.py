"""Times in annotations: seconds, `m:ss` or `h:mm:ss`, with a decimal point or comma."""

import math
import re
import unicodedata
from collections.abc import Sequence

from skser.datasets.tables import Row

_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:\.\d*)?)")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,. '])\d{3}(\1\d{3})*(?!\1)[,.]\d+")
_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[,.]\d{3}")
_DECIMAL_MARK = re.compile(r".*([,.])\d+")


def parse_seconds(text: str) -> float | None:
    text = unicodedata.normalize("NFKC", text).strip().removesuffix("s").rstrip()
    if thousands := _THOUSANDS.fullmatch(text):
        text = text.replace(thousands[1], "")
    text = text.replace(",", ".")
    if clock := _CLOCK.fullmatch(text):
        return round(3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3]), 9)
    return float(text) if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def seconds_in(row: Row, column: str) -> float:
    row.require(column)
    if (seconds := parse_seconds(row.cells[column])) is None:
        raise ValueError(
            f"{row.place} has the {column} {row.cells[column]!r}, which is not a time. Give "
            "seconds, such as 83.5, or 1:23.5."
        )
    return seconds


def check_decimal_marks(rows: Sequence[Row]) -> None:
    """Where other times have the other decimal mark, 1,234 or 1.234 is either of two numbers."""
    texts = [row.cells[column] for row in rows for column in ("onset", "offset")]
    marks = {text: mark[1] for text in texts if (mark := _DECIMAL_MARK.fullmatch(text))}
    if len(set(marks.values())) < 2:
        return
    certain = {mark for text, mark in marks.items() if not _MAY_BE_THOUSANDS.fullmatch(text)}
    for index, text in enumerate(texts):
        if _MAY_BE_THOUSANDS.fullmatch(text) and certain != {marks[text]}:
            raise ValueError(
                f"{rows[index // 2].place} has the time {text}, and other times have another "
                "decimal mark. Write them all one way, with no thousands separator."
            )
