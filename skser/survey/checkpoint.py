"""Keeping each finished recording's events, so that an interrupted scan can go on."""

import hashlib
import json
import pickle
import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import joblib

from skser import __version__
from skser.detection.stream import Event
from skser.survey.search import Search
from skser.survey.workers import Scanned
from skser.writing import write_text

_SUFFIX = ".scanned"


class Checkpoint:
    """A folder with a small file for each finished recording.

    That file's name is a digest of the model, the options and the state of the recording. So after
    a change to any of them, the old result is simply not found.
    """

    def __init__(self, folder: Path, search: Search, raw_rate: float | None):
        self.folder = folder
        self._search = _digest(search), raw_rate, __version__
        self._entries: dict[Path, Path] = {}

    def recall(self, file: Path) -> Scanned | None:
        """Any earlier result. This also notes the recording's state before it is scanned."""
        try:
            state = file.stat()
            key = self._search, file.absolute(), state.st_size, state.st_mtime_ns, state.st_ctime_ns
            name = hashlib.sha256(ascii(key).encode()).hexdigest()[:32]
            entry = self._entries[file] = self.folder / f"{name}{_SUFFIX}"
            events, sample_rate, problem = json.loads(entry.read_bytes())
            return Scanned(file, [Event(*event) for event in events], sample_rate, problem)
        except (OSError, ValueError, TypeError):
            return None

    def keep(self, scanned: Scanned) -> None:
        if scanned.events is not None and scanned.file in self._entries:
            self.folder.mkdir(exist_ok=True)
            with write_text(self._entries[scanned.file]) as file:
                file.write(json.dumps(scanned[1:], default=lambda number: number.item()))

    def remove(self) -> None:
        for pattern in (f"*{_SUFFIX}", ".skser-*.partial"):
            for entry in self.folder.glob(pattern):
                entry.unlink(missing_ok=True)
        with suppress(OSError):  # It was never made, or holds something of the user's.
            self.folder.rmdir()


def _digest(search: Search) -> str:
    # What a model saves is free of anything that it caches while it works.
    state = getattr(search.model, "export_state", lambda: search.model)()
    try:
        return joblib.hash(replace(search, model=state), "sha1")
    except (pickle.PicklingError, TypeError, AttributeError):  # It cannot be recognised again.
        return secrets.token_hex()
