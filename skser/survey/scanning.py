"""Scanning any number of recordings, and saving the events as they are found."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from skser.audio.clip import is_path
from skser.datasets.files import check_not_an_input, expand_folders
from skser.detection.stream import MinScore
from skser.protocols import Label, Model
from skser.survey.formats import FORMATS
from skser.survey.running import Scan, ScanRun
from skser.survey.search import make_search
from skser.survey.tracks import Tracks
from skser.text import Output
from skser.writing import check_writable

PathLike = str | os.PathLike[str]


def scan_recordings(
    model: Model,
    paths: PathLike | Iterable[PathLike],
    output: Output | None = None,
    *,
    format: str = "csv",
    overwrite: bool = False,
    exclude: Collection[Label] = (),
    threshold_db: float = 5.0,
    min_score: MinScore = None,
    raw_sample_rate: float | None = None,
    n_jobs: int | None = -1,
) -> Scan:
    """Find the events in files and folders, on all cores. A bad file stops nothing.

    A scan that writes files can be resumed: after an interruption, make the same call again.

    Parameters
    ----------
    model : fitted estimator
        Any that `detect_events` takes.
    paths : path or list of paths
        Recordings, and folders, which are searched to any depth.
    output : path or open text file, optional
        For "csv", the table; by default none is written. For the other formats, a folder; by
        default each file goes beside its recording. If `paths` is one recording, it can be the file
        to write in any format, and a table has no `file` column.
    format : {"csv", "audacity", "raven"}
    overwrite : bool
        Whether to replace the annotations that a recording already has.
    exclude : list of labels
        Classes to leave out.
    threshold_db, min_score
        As in `detect_events`.
    raw_sample_rate : float, optional
        The rate of headerless `.raw` files.
    n_jobs : int, optional
        Recordings scanned at a time, on threads or on the active joblib backend.

    Returns
    -------
    Scan
        With `events` and `problems`, each by path.
    """
    if format not in FORMATS:
        raise ValueError(f"format must be one of {FORMATS}, not {format!r}.")
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(p) for p in paths]
    if not given:
        raise ValueError("There is nothing to scan. Give at least one recording or folder.")
    search = make_search(model, threshold_db, min_score, exclude)
    files, problems = expand_folders(given)
    scan = ScanRun(search, _without_repeats(files), raw_sample_rate, n_jobs, problems)
    path = Path(output) if is_path(output) else None
    if _writes_tracks(given, output, format):
        if output is not None and (path is None or (path.exists() and not path.is_dir())):
            raise ValueError(f"Each recording gets its own {format} file, so give a folder.")
        scan.to_tracks(Tracks(given, path, format, overwrite), path or _home(given), bool(path))
    elif output is None:
        list(scan.results())
    else:
        if path:
            check_writable(path)
            check_not_an_input(path, files)
        if is_one_recording(given):
            scan.to_one_file(output, format)
        else:
            scan.to_table(output)
    return scan.outcome()


def is_one_recording(paths: list[Path]) -> bool:
    return len(paths) == 1 and not paths[0].is_dir()


def _writes_tracks(paths: list[Path], output: Output | None, format: str) -> bool:
    """Whether each recording gets a file of its own, whose name is chosen for it."""
    names_a_file = output is not None and not (is_path(output) and Path(output).is_dir())
    return format != "csv" and not (is_one_recording(paths) and names_a_file)


def _without_repeats(files: list[Path]) -> list[Path]:
    """Each path once, and no link to one of the others, such as an earlier scan leaves."""
    chosen: dict[Path, Path] = {}
    for file in files:
        chosen.setdefault(file.parent.resolve() / file.name, file)
    return [
        file
        for place, file in chosen.items()
        if not (place.is_symlink() and place.exists() and place.resolve() in chosen)
    ]


def _home(paths: list[Path]) -> Path:
    first = next((path for path in paths if path.exists()), paths[0])
    return first if first.is_dir() else first.parent
