"""Compiled kernels, kept between runs in the user's cache folder.

Numba's own cache lies beside the source, where pip leaves it behind. It misses changes to what a
kernel imports, and raises when it cannot be read or written.
"""

import inspect
import os
import pickle
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl
from numba.core.codegen import CPUCodegen
from numba.core.compiler import CompileResult
from numba.core.cpu import CPUContext
from numba.core.registry import CPUDispatcher
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from skser import __version__

VERSIONS_KEPT = 8
_CHECKSUM_BYTES = sha256().digest_size


def _fingerprint(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:20]


def _source(path: Path) -> bytes:
    """A frozen program has no source files, and is known by its version alone."""
    try:
        return path.read_bytes()
    except OSError:
        return b""


# Taken at import, since the files can be replaced while this process still runs the old code.
_CODE_VERSION = f"{__version__}-" + _fingerprint(
    [_source(path) for path in sorted(Path(__file__).parent.rglob("*.py"))],
    (sys.implementation.cache_tag, numba.__version__, np.__version__),
)


def cache_folder() -> Path:
    """Where this version of the code keeps its kernels."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    root = Path(chosen, "skser") if chosen else user_cache_path("skser", appauthor=False)
    return root / "kernels" / _CODE_VERSION


class CachedKernel(CPUDispatcher):
    """A Numba function that uses a `KernelCache`."""

    def enable_caching(self) -> None:
        self._cache = KernelCache(self.py_func)


class KernelCache(CompileResultCacheImpl):
    """One file for each signature and processor: a checksum, then the compiled function.

    A kernel can always be compiled again, so no failure here is an error. A damaged file fails its
    checksum, and is overwritten.
    """

    def __init__(self, function: Callable[..., object]):
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._own_source = _fingerprint(_source(Path(inspect.getfile(function))))

    @property
    def cache_path(self) -> str:
        return str(cache_folder())

    def load_overload(self, signature: object, context: CPUContext) -> CompileResult | None:
        context.refresh()
        with suppress(Exception):
            path = self._path(signature, context.codegen())
            content = path.read_bytes()
            checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if sha256(payload).digest() == checksum:
                with suppress(OSError):
                    os.utime(path.parent)  # Marks this version as in use.
                return self.rebuild(context, pickle.loads(payload))
        return None

    def save_overload(self, signature: object, result: CompileResult) -> None:
        # Such code holds addresses in this process.
        if result.library.has_dynamic_globals:  # type: ignore[attr-defined]
            return
        with suppress(Exception):
            path, payload = self._path(signature, result.codegen), dumps(self.reduce(result))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(sha256(payload).digest() + payload)
            _remove_unused_versions(path.parent.parent)

    def _path(self, signature: object, codegen: CPUCodegen) -> Path:
        key = _fingerprint(self._own_source, signature, codegen.magic_tuple())
        return cache_folder() / f"{self._name}-{key}.nbc"


def _remove_unused_versions(root: Path) -> None:
    by_last_use = sorted(root.iterdir(), key=lambda folder: folder.stat().st_mtime)
    for folder in by_last_use[:-VERSIONS_KEPT]:
        shutil.rmtree(folder, ignore_errors=True)
