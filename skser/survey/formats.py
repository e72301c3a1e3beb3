"""Writing events as CSV, an Audacity label track or a Raven selection table."""

from collections.abc import Iterable
from typing import TextIO

from skser.detection.stream import Event
from skser.text import not_a_formula, printable, write_rows

FORMATS = ("csv", "audacity", "raven")
_RAVEN_HEADER = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
    "Annotation\tScore\n"
)


def write_events(
    file: TextIO, events: Iterable[Event], format: str, sample_rate: float, live: bool = False
) -> None:
    """Write one recording's events. If `live`, each line is flushed."""
    if format == "csv":
        write_rows(file, [Event._fields])
    elif format == "raven":
        file.write(_RAVEN_HEADER)
    file.flush()
    for number, event in enumerate(events, 1):
        times, label = f"{event.onset:.6f}\t{event.offset:.6f}", printable(event.label)
        if format == "csv":
            write_rows(file, [event])
        elif format == "audacity":
            file.write(f"{times}\t{_tab_cell(label)}\n")
        else:
            file.write(
                f"{number}\tSpectrogram 1\t1\t{times}\t0.0\t{sample_rate / 2:.1f}\t"
                f"{_tab_cell(not_a_formula(label))}\t{event.score:.4f}\n"
            )
        if live:
            file.flush()
    file.flush()


def write_rows_of_file(file: TextIO, name: str, events: list[Event]) -> None:
    """A recording with no events gets a row with only its name, which says that it was scanned."""
    write_rows(file, [(name, *event) for event in events] or [(name, *[None] * len(Event._fields))])
    file.flush()


def _tab_cell(text: str) -> str:
    """Neither program quotes its cells, but a leading quote would be read back as quoting."""
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text
