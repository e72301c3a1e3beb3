"""One run of a scan: resuming it, and passing its results to their output."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from skser.audio.clip import is_path
from skser.detection.stream import Event
from skser.survey.checkpoint import Checkpoint
from skser.survey.formats import write_events, write_rows_of_file
from skser.survey.search import Search
from skser.survey.tracks import Tracks
from skser.survey.workers import Scanned, scan_files
from skser.text import Output, open_output, write_rows
from skser.writing import check_writable, is_pipe_or_device


@dataclass
class Scan:
    """What `scan_recordings` gives.

    Attributes
    ----------
    events : dict
        The list of `Event`s of each recording that could be read, by its path, in order.
    problems : dict
        A message for each path that was bad or damaged, or whose annotations were not written.
    n_resumed : int
        How many recordings an earlier scan had finished.
    """

    events: dict[str, list[Event]] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    n_resumed: int = 0


@dataclass
class ScanRun:
    """Use one of the `to_` methods, or `results`, and then `outcome`."""

    search: Search
    files: list[Path]
    raw_rate: float | None
    n_jobs: int | None
    problems: dict[str, str]
    finished: dict[Path, Scanned] = field(default_factory=dict)
    n_resumed: int = 0

    def to_one_file(self, output: Output, format: str) -> None:
        for scanned in self.results():
            if scanned.events is not None:
                with open_output(output) as file:
                    write_events(file, scanned.events, format, scanned.sample_rate)

    def to_table(self, output: Output) -> None:
        path = Path(output) if is_path(output) and not is_pipe_or_device(output) else None
        checkpoint = self._checkpoint(Path(f"{path}.unfinished")) if path else None
        with closing(self.results(checkpoint)) as results:
            tables = ((s.file, s.events) for s in self._in_order(results) if s.events is not None)
            if path:  # Opened only after the scan, so that a kill leaves no part of a table.
                tables = (table for table in list(tables))
            if first := next(tables, None):  # A mistyped input must not replace the old results.
                with open_output(output) as file:
                    write_rows(file, [("file", *Event._fields)])
                    for recording, events in chain([first], tables):
                        write_rows_of_file(file, _as_seen_from(path, recording), events)
        if checkpoint:
            self._finish(checkpoint)

    def to_tracks(self, tracks: Tracks, home: Path, make_home: bool) -> None:
        if make_home and self.files:
            home.mkdir(parents=True, exist_ok=True)
        checkpoint = self._checkpoint(home / ".skser-unfinished")
        if self.files and home.is_dir():
            check_writable(home / "annotations")
        are_all_written = True
        with closing(self.results(checkpoint)) as results:
            for file, events, sample_rate, _ in results:
                try:
                    if events is not None:
                        tracks.write(file, events, sample_rate)
                except OSError as error:
                    self.problems[str(file)], are_all_written = str(error), False
        if are_all_written:
            self._finish(checkpoint)

    def results(self, checkpoint: Checkpoint | None = None) -> Generator[Scanned, None, None]:
        """The results that the checkpoint holds, and then the others as they come."""
        for file in self.files:
            if checkpoint and (scanned := checkpoint.recall(file)):
                self.finished[file] = scanned
        self.n_resumed = len(self.finished)
        yield from list(self.finished.values())
        rest = [file for file in self.files if file not in self.finished]
        with closing(scan_files(self.search, rest, self.raw_rate, self.n_jobs)) as results:
            for scanned in results:
                if checkpoint:
                    checkpoint.keep(scanned)
                self.finished[scanned.file] = scanned
                yield scanned

    def outcome(self) -> Scan:
        scan = Scan(problems=dict(self.problems), n_resumed=self.n_resumed)
        for file, events, _, problem in map(self.finished.__getitem__, self.files):
            if events is not None:
                scan.events[str(file)] = events
            if problem:
                scan.problems[str(file)] = f"{problem}\n{self.problems.get(str(file), '')}".strip()
        return scan

    def _in_order(self, results: Iterator[Scanned]) -> Iterator[Scanned]:
        """In the order of the files. An interruption first lets those that are waiting through."""
        n_given = 0
        try:
            for _ in results:
                while n_given < len(self.files) and self.files[n_given] in self.finished:
                    n_given += 1
                    yield self.finished[self.files[n_given - 1]]
        except KeyboardInterrupt:
            yield from (self.finished[f] for f in self.files[n_given:] if f in self.finished)
            raise

    def _finish(self, checkpoint: Checkpoint) -> None:
        """A mistyped path, or a card that is not plugged in, must not lose earlier work."""
        if all(map(os.path.isfile, self.outcome().problems)):
            checkpoint.remove()

    def _checkpoint(self, folder: Path) -> Checkpoint:
        return Checkpoint(folder, self.search, self.raw_rate)


def _as_seen_from(table: Path | None, recording: Path) -> str:
    """`load_recordings` takes a table's paths to start at its own folder."""
    if table is None or recording.is_absolute():
        return str(recording)
    with suppress(ValueError):  # Windows has no relative path to another drive.
        real_place = recording.parent.resolve() / recording.name
        return os.path.relpath(real_place, table.parent.resolve())
    return str(recording.absolute())
