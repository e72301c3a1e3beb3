"""Finding the events in audio from a pipe, and writing each at once."""

from collections.abc import Iterator
from typing import BinaryIO

from skser.audio.pipes import read_pipe
from skser.detection.stream import Event
from skser.survey.formats import write_events
from skser.survey.search import Search
from skser.text import Output, open_output


def scan_pipe(
    search: Search, pipe: BinaryIO, name: str, raw_rate: float | None, output: Output, format: str
) -> list[str]:
    """Write events until the pipe ends, and return what went wrong with its audio, if anything."""
    blocks, rate = read_pipe(pipe, name, raw_rate)
    problems = []

    def events() -> Iterator[Event]:
        try:
            yield from search.events(blocks, rate)
        except (ValueError, OSError) as error:  # The events so far are still saved.
            problems.append(str(error))

    with open_output(output) as file:
        write_events(file, events(), format, rate, live=True)
    return problems
