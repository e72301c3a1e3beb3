"""Writing output files whole or not at all."""

import errno
import io
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

# A spreadsheet runs a cell that starts with one of these (OWASP, "CSV Injection").
FORMULA_STARTS = tuple("=+-@\t\r\n\uff1d\uff0b\uff0d\uff20")

# These name a descriptor, which must not be replaced even if it leads to an ordinary file.
_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+")


@contextmanager
def write_binary(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` only if the block ends well. It can always seek.

    An old file keeps its mode, a symbolic link is followed, and a pipe or device is written to.
    """
    if not is_pipe_or_device(path):
        with _replacing(Path(path)) as file:
            yield file
        return
    yield (content := io.BytesIO())
    with _appending(Path(path)) as device:
        device.write(content.getbuffer())


@contextmanager
def write_text(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """The same for UTF-8 text. A pipe or device gets the text whenever it is flushed."""
    with _appending(Path(path)) if is_pipe_or_device(path) else _replacing(Path(path)) as file:
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        yield text
        text.detach()  # This flushes it, and leaves the file open to be synced.


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now the `OSError` that writing would raise after the work. Nothing is changed."""
    target = Path(os.path.realpath(path))
    with _naming_failures(path):
        if target.is_dir() or not (is_pipe_or_device(path) or target.parent.is_dir()):
            raise OSError(errno.ENOENT, "give a name in a folder that exists")
        if Path(path).exists() and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if not is_pipe_or_device(path):
            (trial := _partial_beside(target)).touch(exist_ok=False)
            trial.unlink()


def is_pipe_or_device(path: str | os.PathLike[str]) -> bool:
    file = Path(path)
    is_special = file.exists() and not (file.is_file() or file.is_dir())
    return is_special or bool(_DESCRIPTOR.fullmatch(str(file)))


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    partial = _partial_beside(target)
    with _naming_failures(path):
        file = partial.open("xb")
        try:
            with file:
                if target.is_file():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _appending(path: Path) -> Iterator[BinaryIO]:
    with _naming_failures(path), path.open("ab") as device:
        yield device


def _partial_beside(target: Path) -> Path:
    return target.with_name(f".skser-{secrets.token_hex(6)}.partial")


@contextmanager
def _naming_failures(path: str | os.PathLike[str]) -> Iterator[None]:
    """A full disk names no file, and the partial file's name would mean nothing to the user."""
    try:
        yield
    except OSError as error:
        is_about_output = error.filename is None or str(error.filename).endswith(".partial")
        if error.errno is None or not is_about_output:
            raise
        raise OSError(
            error.errno, f"Cannot write the file ({error.strerror})", os.fspath(path)
        ) from error
