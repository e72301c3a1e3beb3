"""The container of saved models: a zip of one JSON header and plain arrays, never a pickle."""

import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from skser.persistence.state import Settings
from skser.writing import write_binary

FORMAT_VERSION = 3
MAX_MODEL_BYTES = 1_000_000_000

_FORMAT = "skser model"
_HEADER = "model.json"
_MAX_HEADER_BYTES = 10_000_000
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    AttributeError,
    OSError,
    OverflowError,
    EOFError,
    KeyError,
    NotImplementedError,
    RuntimeError,
    TypeError,
    ValueError,
)


def write_model(path: str | os.PathLike, header: Settings, arrays: dict[str, np.ndarray]) -> None:
    """Write the file whole or not at all: a failure leaves any old file as it was."""
    _check_size(sum(array.nbytes for array in arrays.values()), path)
    text = json.dumps({"format": _FORMAT, "version": FORMAT_VERSION, **header}, indent=1)
    with write_binary(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)


def read_model(path: str | os.PathLike) -> tuple[Settings, dict[str, np.ndarray]]:
    """The header and the arrays. Sizes are checked before anything is unpacked."""
    with Path(path).open("rb") as file:
        with reporting_damage(path):
            archive = zipfile.ZipFile(file)
        _check_size(sum(member.file_size for member in archive.infolist()), path)
        with reporting_damage(path), archive.open(_HEADER) as member:
            header = json.loads(member.read(_MAX_HEADER_BYTES))
            if header["format"] != _FORMAT or header["version"] < 1:
                raise ValueError("it has another program's header")
        if header["version"] > FORMAT_VERSION:
            raise ValueError(
                f"{path} has model format version {header['version']}, which is newer than this "
                f"release's ({FORMAT_VERSION}). Upgrade skser."
            )
        with reporting_damage(path):
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            return header, {name[:-4]: _read_array(archive.read(name)) for name in names}


@contextmanager
def reporting_damage(path: str | os.PathLike) -> Iterator[None]:
    """Turn the errors that a broken or foreign file causes into one clear message."""
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(
            f"{path} is not a skser model, or is cut off or damaged ({error}). Copy it again, or "
            "train and save a new one."
        ) from error


def _read_array(content: bytes) -> np.ndarray:
    """`numpy.load` would first allocate whatever size the array's header claims."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "fiub":
        raise ValueError(f"it has an array of type {dtype}")
    values = np.frombuffer(content, dtype, math.prod(shape), stream.tell())
    return values.reshape(shape, order="F" if fortran_order else "C").copy(order="K")


def _check_size(n_bytes: int, path: str | os.PathLike) -> None:
    if n_bytes > MAX_MODEL_BYTES:
        raise ValueError(
            f"{path} would take {n_bytes // 10**6} MB, over the limit of "
            f"{MAX_MODEL_BYTES // 10**6} MB for a model. Train one with fewer n_landmarks."
        )
