"""Finding labelled clips on disk."""

import os
import unicodedata
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skser.audio.batch import object_array
from skser.audio.clip import Clip, RawFile, Source
from skser.audio.reading import AUDIO_SUFFIXES, MAX_CLIP_SECONDS, Recording, check_duration
from skser.datasets.label_table import Row, read_label_table

_TABLES = ("[Ll][Aa][Bb][Ee][Ll][Ss].[CcTt][Ss][Vv]", "meta/esc50.csv", "metadata/UrbanSound8K.csv")
_PROBLEMS_SHOWN = 10


def load_clips(folder_or_csv: str | os.PathLike, *, raw_sample_rate: float | None = None) -> Bunch:
    """Find labelled clips, and check their headers. The audio is read when a model needs it.

    Parameters
    ----------
    folder_or_csv : path
        A table with `file` and `label` columns, and optionally `fold` and `group`; a folder that
        holds such a `labels.csv`; the root of ESC-50 or UrbanSound8K; or a folder with one
        subfolder for each class.
    raw_sample_rate : float, optional
        The rate of headerless `.raw` files (mono, 16-bit, little-endian), which load as `Clip`s.

    Returns
    -------
    Bunch
        `data`, an object array of paths; `target`, the labels as strings; `folds` and `groups`,
        arrays, or None if there is no such column; `table`, the label table's path or None.
    """
    path = Path(folder_or_csv).absolute()
    if not path.exists():
        raise FileNotFoundError(f"{path}: there is no such folder or file. Check the path.")
    if path.is_file() and path.suffix.lower() in AUDIO_SUFFIXES:
        raise ValueError(f"{path} is one audio file. Give a folder of clips or a label table.")
    tables = [path] if path.is_file() else [t for name in _TABLES for t in sorted(path.glob(name))]
    if len(tables) > 1:
        raise ValueError(f"{path} has two label tables, {tables[0]} and {tables[1]}. Name one.")
    files, rows = _from_table(tables[0]) if tables else _from_class_folders(path)
    return Bunch(
        data=object_array(_checked_sources(files, raw_sample_rate)),
        target=_column(rows, "label"),
        folds=_folds(rows),
        groups=_column(rows, "group"),
        table=tables[0] if tables else None,
    )


def find_audio(folder: Path) -> list[Path]:
    """The audio files at any depth below `folder`, sorted, without hidden ones."""
    found: list[Path] = []
    visited = set()

    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [
            name
            for name in folders
            if _visible(name) and Path(parent, name).resolve() not in visited
        ]
        paths = (Path(parent, name) for name in names if _visible(name))
        found.extend(path for path in paths if path.suffix.lower() in AUDIO_SUFFIXES)
    return sorted(found)


def as_source(file: Path, raw_sample_rate: float | None) -> str | RawFile:
    """The path as a string, or with its rate if it is a headerless file of known rate."""
    if raw_sample_rate is not None and file.suffix.lower() == ".raw":
        return RawFile(str(file), raw_sample_rate)
    return str(file)


def _visible(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def _from_class_folders(folder: Path) -> tuple[list[Path], list[Row]]:
    files = find_audio(folder)
    if not files:
        raise ValueError(f"{folder} has no audio files and no labels.csv.")
    for file in files:
        if file.parent == folder:
            raise ValueError(
                f"{file} has no label. Move it into a subfolder named after its class, or list "
                "the clips in a labels.csv."
            )
    labels = [file.relative_to(folder).parts[0] for file in files]
    for path in sorted(folder.iterdir()):
        if _visible(path.name) and not path.is_file() and path.name not in labels:
            warnings.warn(f"{path} has no audio files, so it is not a class.", stacklevel=3)
    return files, [Row({"label": label}, str(folder / label)) for label in labels]


def _from_table(table: Path) -> tuple[list[Path], list[Row]]:
    rows = read_label_table(table)
    places: dict[Path, str] = {}
    missing = []
    for row in rows:
        try:
            file = Path(os.path.normpath(_locate(row, table.parent)))
        except FileNotFoundError as error:
            missing.append(str(error))
            continue
        if file in places:
            raise ValueError(f"{row.place} repeats {file} from {places[file]}. Keep one row.")
        places[file] = row.place
    if missing:
        raise FileNotFoundError(_summary(missing))
    return list(places), rows


def _locate(row: Row, folder: Path) -> Path:
    name = row.cells["file"].replace("\\", "/")
    audio = folder.parent / "audio"  # Where ESC-50 and UrbanSound8K keep their clips.
    bases = [folder]
    if folder.name in ("meta", "metadata"):
        bases += [audio, audio / f"fold{row.cells.get('fold')}"]
    # macOS stores accented names decomposed, and tables usually have them composed.
    spellings = name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)
    for base in bases:
        for spelling in spellings:
            if (base / spelling).is_file():
                return base / spelling
    raise FileNotFoundError(f"{row.place}: there is no file {folder / name}. Correct the name.")


def _checked_sources(files: list[Path], raw_sample_rate: float | None) -> list[Source]:
    sources, problems = [], []
    for file in files:
        try:
            sources.append(_checked_clip(as_source(file, raw_sample_rate)))
        except (ValueError, OSError) as error:
            problems.append(str(error))
    if problems:
        raise ValueError(_summary(problems))
    return sources


def _checked_clip(file: str | RawFile) -> Source:
    recording = Recording(file, str(file))
    check_duration(recording.seconds, MAX_CLIP_SECONDS, str(file))
    if isinstance(file, str) and not recording.is_cut_off:
        return file
    return Clip(np.concatenate(list(recording.read())), recording.rate, str(file))


def _summary(problems: list[str]) -> str:
    n_more = len(problems) - _PROBLEMS_SHOWN
    return "\n".join(problems[:_PROBLEMS_SHOWN] + [f"And {n_more} more bad files."] * (n_more > 0))


def _column(rows: list[Row], name: str) -> Any:
    """Cells that look the same are made the same, so that they cannot split a class or group."""
    if name not in rows[0].cells:
        return None
    return np.array(
        [unicodedata.normalize("NFC", row.cells[name]).replace("\xa0", " ") for row in rows]
    )


def _folds(rows: list[Row]) -> Any:
    """Integers, however a spreadsheet wrote them (1, 01, 1.0, 1,00), or else names."""
    cells = _column(rows, "fold")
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
