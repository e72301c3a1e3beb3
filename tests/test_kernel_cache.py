import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import skser
from skser.numerics import kernel_cache
from skser.numerics.compiled import kernel


def double(x):
    return 2 * x


def loads_from_the_cache():
    """Run a new copy of a kernel, as a new process would."""
    compiled = kernel(double)
    assert compiled(21) == 42
    return bool(compiled.stats.cache_hits)


@pytest.fixture(autouse=True)
def cache_root(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    yield tmp_path / "cache"
    monkeypatch.undo()
    numba.config.reload_config()


def test_a_kernel_is_compiled_once_for_each_signature(cache_root):
    assert [loads_from_the_cache(), loads_from_the_cache()] == [False, True]
    assert kernel(double)(0.25) == 0.5
    assert len(list(cache_root.rglob("*.nbc"))) == 2


@pytest.mark.parametrize(
    "damage",
    [lambda c: b"", lambda c: c[:-99], lambda c: c[:999] + bytes([c[999] ^ 1]) + c[1000:]],
    ids=["empty", "cut off", "flipped"],
)
def test_a_damaged_entry_heals(damage, cache_root):
    loads_from_the_cache()
    (entry,) = cache_root.rglob("*.nbc")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [loads_from_the_cache(), loads_from_the_cache()] == [False, True]


def test_kernels_run_when_the_folder_cannot_be_made(cache_root):
    cache_root.write_text("a file")
    assert [loads_from_the_cache(), loads_from_the_cache()] == [False, False]


def test_kernels_run_on_a_full_disk(monkeypatch):
    def fail(path, content):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fail)
    assert [loads_from_the_cache(), loads_from_the_cache()] == [False, False]


def test_only_the_latest_versions_are_kept():
    root = kernel_cache.cache_folder().parent
    for age in range(20):
        (root / f"old-{age}").mkdir(parents=True)
        os.utime(root / f"old-{age}", (1000 - age, 1000 - age))
    loads_from_the_cache()
    kept = {root / f"old-{age}" for age in range(kernel_cache.VERSIONS_KEPT - 1)}
    assert set(root.iterdir()) == {kernel_cache.cache_folder(), *kept}


def test_it_lies_outside_the_package_and_follows_an_imported_function(tmp_path):
    package = tmp_path / "site" / "skser"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(skser.__file__).parent, package, ignore=ignored)
    environment = {**os.environ, "PYTHONPATH": str(package.parent)}
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "user")}
    del environment["NUMBA_CACHE_DIR"]
    script = "import numpy; from skser.numerics.spd.histogram import level_histogram\n"
    script += "print(level_histogram(numpy.array([[1, 0.01]]), 1, 100)[1].argmax())"

    def bin_of_quiet_band():
        command = [sys.executable, "-B", "-c", script]
        return int(subprocess.check_output(command, env=environment, cwd=tmp_path))

    files, before = set(package.rglob("*")), bin_of_quiet_band()
    assert set(package.rglob("*")) == files
    assert list(tmp_path.rglob("*.nbc")) or sys.platform == "win32"
    shared = package / "numerics" / "compiled.py"
    doubled = shared.read_text().replace("np.float32(exponent) +", "np.float32(2 * exponent) +")
    shared.write_text(doubled)
    assert bin_of_quiet_band() < before - 10
