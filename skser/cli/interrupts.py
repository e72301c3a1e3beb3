"""Turning Ctrl-C into the end of a pipe, so that it never stops the detector halfway."""

import io
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class InterruptiblePipe:
    """A pipe that ends at the first Ctrl-C. A second stops the program as usual."""

    def __init__(self, file: io.BufferedIOBase):
        self._file = file
        self._is_waiting = self.was_interrupted = False

    def read(self, size: int) -> bytes:
        """Whatever has come, up to `size` bytes."""
        try:
            self._is_waiting = True
            content = b"" if self.was_interrupted else self._file.read1(size)
            self._is_waiting = False
        except KeyboardInterrupt:
            self._is_waiting, self.was_interrupted = False, True
            return b""
        return content

    @contextmanager
    def ending_at_interrupt(self) -> Iterator[None]:
        is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if not (is_ours and threading.current_thread() is threading.main_thread()):
            yield
            return
        signal.signal(signal.SIGINT, self._interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def _interrupt(self, *_: object) -> None:
        if self._is_waiting or self.was_interrupted:
            raise KeyboardInterrupt
        self.was_interrupted = True
