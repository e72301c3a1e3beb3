"""Finding annotated recordings on disk."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils import Bunch

from skser.audio.batch import object_array
from skser.audio.clip import RawFile
from skser.audio.gate import END_SLACK_SECONDS
from skser.audio.reading import Recording
from skser.datasets.annotations import ANNOTATION_SUFFIXES, Interval, has_events_layout, interval_of
from skser.datasets.files import as_source, data_path, find_files, find_label_table, summary
from skser.datasets.pairing import Annotated, pair_annotations
from skser.datasets.tables import Row, fold_column, text_column


class EventList(list[Interval]):
    """A list that scikit-learn does not take for several labels, so that `cv=5` works."""

    def __array__(self, dtype: DTypeLike = object, copy: bool | None = None) -> np.ndarray:
        return np.array(list(self), dtype)


@dataclass(frozen=True)
class CheckedRecordings:
    """Each recording's events in order of onset, with their places, and its fold and group."""

    files: list[str | RawFile]
    events: list[dict[Interval, str]]
    folds: np.ndarray | None
    groups: np.ndarray | None
    tables: list[Path]


def load_recordings(
    folder_or_table: str | os.PathLike[str],
    *,
    label_column: str | None = None,
    raw_sample_rate: float | None = None,
) -> Bunch:
    """Find annotated recordings, and check their events against their headers.

    A recording with an empty label track or table has no events. One with none is left out, with a
    warning.

    Parameters
    ----------
    folder_or_table : path
        A table with `file`, `onset`, `offset` and `label` columns; a folder that holds one; or a
        folder of recordings, each with an Audacity label track, a Raven selection table or a table
        of events beside it, under the same name.
    label_column : str, optional
        The heading of the labels, where a table leaves that unclear.
    raw_sample_rate : float, optional
        The rate of headerless `.raw` files (mono, 16-bit, little-endian).

    Returns
    -------
    Bunch
        `data`, an object array of paths; `target`, an object array with a list of
        `(onset, offset, label)` for each, in order of onset; `folds` and `groups`, arrays, or None
        if there is no such column; `annotations`, the paths of the files that were read.
    """
    found = checked_recordings(data_path(folder_or_table), label_column, raw_sample_rate)
    return Bunch(
        data=object_array(found.files),
        target=object_array([EventList(events) for events in found.events]),
        folds=found.folds,
        groups=found.groups,
        annotations=found.tables,
    )


def holds_recordings(folder_or_table: str | os.PathLike[str]) -> bool:
    """Whether the path holds annotated recordings, and not labelled clips."""
    path = data_path(folder_or_table)
    table = find_label_table(path)
    return any(map(has_events_layout, [table] if table else find_files(path, ANNOTATION_SUFFIXES)))


def checked_recordings(
    path: Path, label_column: str | None, raw_sample_rate: float | None
) -> CheckedRecordings:
    pairs = pair_annotations(path, label_column)
    if not pairs:
        raise ValueError(
            f"{path} has no annotated recordings. Put an Audacity label track or a Raven selection "
            "table beside each recording, or list the events in one table."
        )
    files = [as_source(pair.recording, raw_sample_rate) for pair in pairs]
    events, problems = [], []
    for file, pair in zip(files, pairs, strict=True):
        try:
            events.append(_events(pair.rows, file))
        except (ValueError, OSError) as error:
            problems.append(str(error))
    if problems:
        raise ValueError(summary(problems))
    rows = [row for pair in pairs for row in pair.rows or [Row({}, str(pair.table))]]
    return CheckedRecordings(
        files,
        events,
        _one_for_each(pairs, fold_column(rows), "fold"),
        _one_for_each(pairs, text_column(rows, "group"), "group"),
        list(dict.fromkeys(pair.table for pair in pairs)),
    )


def _events(rows: list[Row], file: str | RawFile) -> dict[Interval, str]:
    """The place of each event. One that is listed twice counts once."""
    seconds = Recording(file, str(file)).seconds
    places: dict[Interval, str] = {}
    for row in rows:
        if event := interval_of(row):
            onset, offset, _ = event
            if offset > seconds + END_SLACK_SECONDS or seconds <= onset < offset:
                raise ValueError(
                    f"{row.place} ends at {offset:.10g} s, past the end of {file} at "
                    f"{seconds:.3f} s. Give times in seconds from the start of that file."
                )
            places.setdefault(event, row.place)
    return {event: places[event] for event in sorted(places)}


def _one_for_each(pairs: list[Annotated], cells: np.ndarray | None, name: str) -> np.ndarray | None:
    """Each recording's cell of a column, in which all its rows must agree."""
    if cells is None:
        return None
    firsts = np.cumsum([0, *(len(pair.rows) for pair in pairs[:-1])])
    for pair, first in zip(pairs, firsts, strict=True):
        own = cells[first : first + len(pair.rows)]
        if len(others := np.flatnonzero(own != own[0])):
            raise ValueError(
                f"{pair.rows[others[0]].place} puts {pair.recording} in {name} {own[others[0]]}, "
                f"and an earlier line in {name} {own[0]}. Keep each recording in one {name}."
            )
    return cells[firsts]
