"""Finding labelled clips on disk."""

import os
import warnings
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from skser.audio.batch import object_array
from skser.audio.clip import Clip, Excerpt, RawFile, Source
from skser.audio.reading import MAX_CLIP_SECONDS, Recording, check_duration
from skser.datasets.class_folders import read_class_folders
from skser.datasets.files import as_source, data_path, find_label_table, locate_all, summary
from skser.datasets.recordings import CheckedRecordings, checked_recordings, holds_recordings
from skser.datasets.tables import (
    Row,
    find_header,
    fold_column,
    read_lines,
    read_rows,
    text_column,
)


def load_clips(
    folder_or_csv: str | os.PathLike[str],
    *,
    raw_sample_rate: float | None = None,
    label_column: str | None = None,
) -> Bunch:
    """Find labelled clips, and check their headers. The audio is read when a model needs it.

    Parameters
    ----------
    folder_or_csv : path
        A table with `file` and `label` columns, and optionally `fold` and `group`; a folder that
        holds such a `labels.csv`; the root of ESC-50, UrbanSound8K or RWCP; a folder with one
        subfolder for each class; or annotated recordings, as `load_recordings` takes them.
    raw_sample_rate : float, optional
        The rate of headerless `.raw` files (mono, 16-bit, little-endian), which load as `Clip`s.
    label_column : str, optional
        The heading of the labels, where a table leaves that unclear.

    Returns
    -------
    Bunch
        `data`, an object array of paths, or of an `Excerpt` for each annotated event; `target`, the
        labels as strings; `folds` and `groups`, arrays, or None if there is no such column, though
        excerpts are always grouped, by default by recording; `table`, the label table's path or
        None; `annotations`, the paths of all the files of labels that were read.
    """
    path = data_path(folder_or_csv)
    table = find_label_table(path)
    if holds_recordings(path):
        return _excerpts(checked_recordings(path, label_column, raw_sample_rate), table)
    if table:
        paths, rows = _from_table(table, label_column)
        files = [as_source(file, raw_sample_rate) for file in paths]
    else:
        files, labels = read_class_folders(path, raw_sample_rate)
        rows = [Row({"label": label}, str(path)) for label in labels]
    return Bunch(
        target=text_column(rows, "label"),
        folds=fold_column(rows),
        groups=text_column(rows, "group"),
        data=object_array(_checked_clips(files)),
        table=table,
        annotations=[table] if table else [],
    )


def _from_table(table: Path, label_column: str | None) -> tuple[list[Path], list[Row]]:
    lines = read_lines(table)
    header = find_header(lines, label_column)
    if header is None or not header.has("file"):
        raise ValueError(
            f'{table} has no header row with a "file" and a "label" column, separated by commas, '
            "semicolons or tabs. Add one, and save the table as CSV in the UTF-8 encoding. "
            'Events need "onset" and "offset" columns too, or Audacity\'s tabs.'
        )
    rows = read_rows(lines, header, table, label_column)
    if not rows:
        raise ValueError(f"{table} has a header and no rows.")
    places: dict[Path, str] = {}
    for file, row in zip(locate_all(rows, table.parent), rows, strict=True):
        if file in places:
            raise ValueError(f"{row.place} repeats {file} from {places[file]}. Keep one row.")
        places[file] = row.place
    return list(places), rows


def _excerpts(found: CheckedRecordings, table: Path | None) -> Bunch:
    excerpts, labels, owners, points = [], [], [], []
    for index, (file, events) in enumerate(zip(found.files, found.events, strict=True)):
        for (onset, offset, label), place in events.items():
            check_duration(offset - onset, MAX_CLIP_SECONDS, place)
            if onset == offset:
                points.append(place)
                continue
            excerpts.append(Excerpt(file, onset, offset))
            labels.append(label)
            owners.append(index)
    if points:
        warnings.warn(
            f"Point labels have no length, so they give no clips: {len(points)}, the first in "
            f"{points[0]}.",
            stacklevel=3,
        )
    if not excerpts:
        raise ValueError(
            f"{table or found.tables[0].parent} has no annotated event to make a clip of."
        )
    groups = np.array([str(file) for file in found.files]) if found.groups is None else found.groups
    return Bunch(
        data=object_array(excerpts),
        target=np.array(labels),
        folds=None if found.folds is None else found.folds[owners],
        groups=groups[owners],
        table=table,
        annotations=found.tables,
    )


def _checked_clips(files: list[str | RawFile]) -> list[Source]:
    clips, problems = [], []
    for file in files:
        try:
            clips.append(_checked_clip(file))
        except (ValueError, OSError) as error:
            problems.append(str(error))
    if problems:
        raise ValueError(summary(problems))
    return clips


def _checked_clip(file: str | RawFile) -> Source:
    recording = Recording(file, str(file))
    check_duration(recording.seconds, MAX_CLIP_SECONDS, str(file))
    if isinstance(file, str) and not recording.is_cut_off:
        return file
    # Reading a cut-off file raises the error, with its time.
    return Clip(np.concatenate(list(recording.read())), recording.rate, str(file))
