"""A file of annotations for each recording, named and placed as `load_recordings` expects."""

import io
import os
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from skser.audio.reading import AUDIO_SUFFIXES
from skser.detection.stream import Event
from skser.survey.formats import write_events
from skser.writing import write_text

_ENDINGS = {"audacity": ".txt", "raven": ".Table.1.selections.txt"}


class Tracks:
    """Writes beside each recording, or below `folder` in a copy of the tree that `paths` span."""

    def __init__(self, paths: Sequence[Path], folder: Path | None, format: str, overwrite: bool):
        homes = [_absolute(path if path.is_dir() else path.parent) for path in paths]
        self._root = Path(os.path.commonpath(homes)) if folder else None
        self._folder, self._format, self._overwrite = folder, format, overwrite
        self._stems: dict[Path, Counter[str]] = {}
        self._can_link = True

    def write(self, recording: Path, events: list[Event], sample_rate: float) -> None:
        """Raise `FileExistsError` if other annotations are in the way."""
        place = recording
        if self._folder and self._root:
            place = self._folder / _absolute(recording).relative_to(self._root)
            self._link(place, recording)
        name = recording.name if self._shares_its_stem(recording) else recording.stem
        track = place.with_name(name + _ENDINGS[self._format])
        write_events(content := io.StringIO(), events, self._format, sample_rate)
        if track.exists() and not self._overwrite:
            if track.read_text("utf-8", "replace") == content.getvalue():
                return
            raise FileExistsError(
                f"{track} holds other annotations, and is left as it is. Write to another folder, "
                "or replace it with --overwrite."
            )
        with write_text(track) as file:
            file.write(content.getvalue())

    def _shares_its_stem(self, recording: Path) -> bool:
        folder = recording.parent
        if folder not in self._stems:
            audio = (file for file in folder.iterdir() if file.suffix.lower() in AUDIO_SUFFIXES)
            self._stems[folder] = Counter(file.stem.casefold() for file in audio)
        return self._stems[folder][recording.stem.casefold()] > 1

    def _link(self, place: Path, recording: Path) -> None:
        """`load_recordings` looks for the recording beside its annotations."""
        place.parent.mkdir(parents=True, exist_ok=True)
        if os.path.lexists(place):
            if not (place.exists() and place.samefile(recording)):
                raise FileExistsError(
                    f"{place} is another recording than {recording}. Write to another folder."
                )
        elif self._can_link:
            try:
                place.symlink_to(recording.resolve())
            except OSError as error:
                self._can_link = False
                warnings.warn(
                    f"{self._folder} cannot hold links to the recordings ({error.strerror}). To "
                    "train on its annotations, move them beside their recordings.",
                    stacklevel=2,
                )


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))
