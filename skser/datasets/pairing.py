"""Pairing files of annotations with the recordings that they describe."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from skser.audio.reading import AUDIO_SUFFIXES
from skser.datasets.annotations import ANNOTATION_SUFFIXES, has_events_layout, read_annotations
from skser.datasets.files import find_audio, find_files, find_label_table, is_visible, locate_all
from skser.datasets.tables import Row, same_spelling

_ENDING = re.compile(r"(\.[^.]*|[ _-](labels?|annotations?|events|selections))$", re.IGNORECASE)
_NAMES_SHOWN = 3


@dataclass(frozen=True)
class Annotated:
    """A recording, the file that annotates it, and that file's rows about it."""

    recording: Path
    table: Path
    rows: list[Row]


class _Recordings:
    """Looks up recordings by the names of the files beside them."""

    def __init__(self, files: Iterable[Path]):
        self.files = [file for file in files if file.suffix.lower() in AUDIO_SUFFIXES]
        self._by_name: dict[tuple[Path, str], list[Path]] = defaultdict(list)
        for file in self.files:
            for name in (file.name, file.stem):
                self._by_name[file.parent, same_spelling(name)].append(file)

    def beside(self, table: Path) -> list[Path]:
        """Those named as `table` is without its endings, such as `.Table.1.selections.txt`."""
        name = same_spelling(table.name)
        while ending := _ENDING.search(name):
            name = name[: ending.start()]
            if found := self._by_name.get((table.parent, name)):
                return found
        return []


def pair_annotations(path: Path, label_column: str | None) -> list[Annotated]:
    """The annotated recordings of a folder, or of one file of annotations."""
    if table := find_label_table(path):
        neighbours = _Recordings(file for file in table.parent.iterdir() if is_visible(file.name))
        pairs = list(_pair(table, neighbours, label_column))
        if path.is_dir():
            _warn_of_unannotated(sorted(set(find_audio(path)) - {pair.recording for pair in pairs}))
        return pairs
    files = find_files(path, AUDIO_SUFFIXES | ANNOTATION_SUFFIXES)
    recordings = _Recordings(files)
    texts = {
        file: has_events_layout(file)
        for file in files
        if file.suffix.lower() in ANNOTATION_SUFFIXES
    }
    paired: dict[Path, Annotated] = {}
    for text in sorted(texts, key=lambda file: not texts[file]):
        # Other text, such as an empty label track, counts if it is all that a recording has.
        if texts[text] or any(file not in paired for file in recordings.beside(text)):
            for annotated in _pair(text, recordings, label_column):
                if (other := paired.setdefault(annotated.recording, annotated)) is not annotated:
                    raise ValueError(
                        f"{annotated.recording} is annotated in both {other.table} and {text}. "
                        "Keep one, or give its path in place of the folder."
                    )
    if paired:
        _warn_of_unannotated([file for file in recordings.files if file not in paired])
    return [paired[file] for file in sorted(paired)]


def _pair(table: Path, recordings: _Recordings, label_column: str | None) -> Iterator[Annotated]:
    rows, beside = read_annotations(table, label_column), recordings.beside(table)
    names = {row.cells["file"] for row in rows if "file" in row.cells}
    # Raven keeps a recording's old name when both files are renamed.
    is_renamed = len(names) == 1 and "selection" in rows[0].cells and len(beside) == 1
    if names and not is_renamed:
        by_file = defaultdict(list)
        for file, row in zip(locate_all(rows, table.parent), rows, strict=True):
            by_file[file].append(row)
        yield from (Annotated(file, table, own) for file, own in by_file.items())
    elif len(beside) == 1:
        yield Annotated(beside[0], table, rows)
    elif beside:
        raise ValueError(
            f"{table} could describe {beside[0].name} or {beside[1].name}. Put the recording's "
            f"whole name in its own, as in {beside[0].name}{table.suffix}."
        )
    else:
        raise FileNotFoundError(
            f"{rows[0].place if rows else table} has no recording: no audio file beside it has its "
            'name. Name it after its recording, or list the recordings in a "file" column.'
        )


def _warn_of_unannotated(files: list[Path]) -> None:
    """Nobody has said that these have no events, so they cannot serve as background."""
    if files:
        names = ", ".join(map(str, files[:_NAMES_SHOWN]))
        more = f" and {len(files) - _NAMES_SHOWN} more" if len(files) > _NAMES_SHOWN else ""
        warnings.warn(
            f"Recordings with no annotations are left out: {names}{more}. An empty label track "
            "or table says that a recording has no events.",
            stacklevel=5,
        )
