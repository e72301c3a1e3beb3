"""Clips whose folders give their labels."""

import re
import warnings
from pathlib import Path

from skser.audio.clip import RawFile
from skser.datasets.annotations import opening_lines
from skser.datasets.files import as_source, find_audio, is_visible
from skser.datasets.tables import find_header

_SPREADSHEETS = (".numbers", ".ods", ".xls", ".xlsm", ".xlsx")
_NAME_OF_LABELS = re.compile(r"labels?|annotations?", re.IGNORECASE)
_RWCP_RATES = {"16khz": 16_000, "48khz": 48_000}


def read_class_folders(
    folder: Path, raw_sample_rate: float | None
) -> tuple[list[str | RawFile], list[str]]:
    """The audio files below `folder`, and their labels."""
    _name_unread_tables(folder)
    files = find_audio(folder)
    if not files:
        raise ValueError(f"{folder} has no audio files and no labels.csv.")
    for file in files:
        if file.parent == folder:
            raise ValueError(
                f"{file} has no label. Move it into a subfolder named after its class, list the "
                "clips in a labels.csv, or put its annotations beside it."
            )
    if all(_rwcp_rate(file) and file.parent.parent != folder for file in files):
        return _from_rwcp(files, raw_sample_rate)
    labels = [file.relative_to(folder).parts[0] for file in files]
    for path in sorted(set(folder.iterdir()) - {folder / label for label in set(labels)}):
        if is_visible(path.name) and not path.is_file():
            warnings.warn(f"{path} has no audio files, so it is not a class.", stacklevel=3)
    return [as_source(file, raw_sample_rate) for file in files], labels


def _name_unread_tables(folder: Path) -> None:
    """With a table of labels beside them, the subfolders are probably days or sites."""
    for path in sorted(folder.iterdir()):
        if not (path.is_file() and is_visible(path.name) and _may_hold_labels(path)):
            continue
        advice = f'Save it as "CSV UTF-8" under the name {folder / "labels.csv"}'
        if _NAME_OF_LABELS.fullmatch(path.stem):
            raise ValueError(
                f"{path} seems to hold the labels, and is not read. {advice}, or move it away if "
                "the subfolders are the classes."
            )
        warnings.warn(
            f"{path} is not read, so the subfolders are the classes. {advice} if it holds the "
            "labels.",
            stacklevel=4,
        )


def _may_hold_labels(path: Path) -> bool:
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        header = find_header(opening_lines(path))
        return header is not None and "score" not in header.keys  # Results have scores.
    return path.suffix.lower() in _SPREADSHEETS


def _rwcp_rate(file: Path) -> int:
    return _RWCP_RATES.get(file.parent.name.lower(), 0)


def _from_rwcp(
    files: list[Path], wanted_rate: float | None
) -> tuple[list[str | RawFile], list[str]]:
    """RWCP has each clip twice, in `group/class/16khz` and `48khz`. One copy is taken."""
    copies: dict[Path, Path] = {}
    for file in sorted(files, key=lambda file: abs(_rwcp_rate(file) - (wanted_rate or 0))):
        copies.setdefault(file.parent.parent / file.name, file)
    taken = sorted(copies.values())
    sources = [as_source(file, _rwcp_rate(file)) for file in taken]
    return sources, [file.parent.parent.name for file in taken]
