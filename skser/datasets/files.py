"""Finding audio files in folders, and the files that tables name."""

import os
import unicodedata
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from skser.audio.clip import Clip, Excerpt, RawFile, is_path
from skser.audio.reading import AUDIO_SUFFIXES
from skser.datasets.tables import Row

_LABEL_TABLES = (
    "[Ll][Aa][Bb][Ee][Ll][Ss].[CcTt][Ss][Vv]",
    "meta/esc50.csv",
    "metadata/UrbanSound8K.csv",
)
_METADATA_FOLDERS = ("meta", "metadata")
_PROBLEMS_SHOWN = 10


def data_path(folder_or_table: str | os.PathLike[str]) -> Path:
    path = Path(os.path.normpath(Path(folder_or_table).absolute()))
    if not path.exists():
        raise FileNotFoundError(f"{path}: there is no such folder or file. Check the path.")
    if path.is_file() and path.suffix.lower() in AUDIO_SUFFIXES:
        raise ValueError(f"{path} is one audio file. Give a folder or a table.")
    return path


def find_label_table(path: Path) -> Path | None:
    """The file itself, or the table that speaks for the whole folder, if it has one."""
    if path.is_file():
        return path
    tables = [table for name in _LABEL_TABLES for table in sorted(path.glob(name))]
    if len(tables) > 1:
        raise ValueError(f"{path} has two label tables, {tables[0]} and {tables[1]}. Name one.")
    return tables[0] if tables else None


def find_audio(folder: Path) -> list[Path]:
    return find_files(folder, AUDIO_SUFFIXES)


def expand_folders(paths: Iterable[Path]) -> tuple[list[Path], dict[str, str]]:
    """The files, with each folder's audio in its place, and what is wrong with any folder."""
    files: list[Path] = []
    problems: dict[str, str] = {}

    def note(error: OSError) -> None:
        problems[str(error.filename)] = str(error)

    for path in paths:
        files += (found := find_files(path, AUDIO_SUFFIXES, note) if path.is_dir() else [path])
        if not found:
            problems.setdefault(str(path), f"{path} has no audio files.")
    return files, problems


def check_not_an_input(path: Path | None, inputs: Iterable[object]) -> None:
    """Refuse to write over any of the paths, or over the file of any excerpt or named clip."""
    if path is None or not path.is_file():
        return
    for name in {file_name(source) for source in inputs}:
        if name and Path(name).exists() and path.samefile(name):
            raise ValueError(f"{path} is one of the inputs. Choose another name for the output.")


def file_name(source: object) -> str | None:
    """The path of a file or an excerpt, or the name of a `Clip`."""
    if isinstance(source, Excerpt):
        return str(source.file)
    return source.name if isinstance(source, Clip) else str(source) if is_path(source) else None


def _fail(error: OSError) -> None:
    raise error


def find_files(
    folder: Path, suffixes: Collection[str], on_error: Callable[[OSError], None] = _fail
) -> list[Path]:
    """The files of these kinds at any depth below `folder`, sorted, without hidden ones."""
    found: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [
            name
            for name in folders
            if is_visible(name) and Path(parent, name).resolve() not in visited
        ]
        paths = (Path(parent, name) for name in names if is_visible(name))
        found.extend(path for path in paths if path.suffix.lower() in suffixes)
    return sorted(found)


def is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name != "__MACOSX"


def as_source(file: Path, raw_sample_rate: float | None) -> str | RawFile:
    """The path as a string, or with its rate if it is a headerless file of known rate."""
    if raw_sample_rate is not None and file.suffix.lower() == ".raw":
        return RawFile(str(file), raw_sample_rate)
    return str(file)


def locate_all(rows: list[Row], folder: Path) -> list[Path]:
    """The file that each row of a table in `folder` names. All missing ones are reported."""
    found: dict[tuple[str, str | None], Path | None] = {}
    files, missing = [], []
    for row in rows:
        row.require("file")
        name, fold = row.cells["file"].replace("\\", "/"), row.cells.get("fold")
        if (name, fold) not in found:
            found[name, fold] = _locate(name, fold, folder)
            if not found[name, fold]:
                missing.append(f"{row.place}: there is no file {folder / name}. Correct the name.")
        if file := found[name, fold]:
            files.append(file)
    if missing:
        raise FileNotFoundError(summary(missing))
    return files


def summary(problems: list[str]) -> str:
    n_more = len(problems) - _PROBLEMS_SHOWN
    return "\n".join(problems[:_PROBLEMS_SHOWN] + [f"And {n_more} more problems."] * (n_more > 0))


def _locate(name: str, fold: str | None, folder: Path) -> Path | None:
    bases = [folder]
    if folder.name in _METADATA_FOLDERS:  # As in ESC-50 and UrbanSound8K.
        bases += [folder.parent / "audio", folder.parent / "audio" / f"fold{fold}"]
    if folder.parent.name in _METADATA_FOLDERS:  # As in DCASE's DESED.
        bases.append(folder.parent.parent / "audio" / folder.name)
    # macOS stores accented names decomposed, and tables usually have them composed.
    spellings = name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)
    for base in [*bases, folder / "audio"]:
        for spelling in spellings:
            if (base / spelling).is_file():
                return Path(os.path.normpath(base / spelling))
    return None
