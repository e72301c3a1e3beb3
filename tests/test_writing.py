"""Output is written whole or not at all."""

import errno
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from skser import load_model
from skser.writing import check_writable, write_binary, write_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs pipes, devices and modes")


@pytest.mark.parametrize(("write", "content"), [(write_text, "new"), (write_binary, b"new")])
def test_a_full_disk_leaves_the_old_file(write, content, tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(OSError, match=r"Cannot write.*Full.*out"), write(path) as file:
        file.write(content)
        raise OSError(errno.ENOSPC, "Full")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out", "old")]


def test_an_error_about_another_file_keeps_its_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="gone"), write_text(tmp_path / "out"):
        (tmp_path / "gone").read_text()


@posix_only
def test_a_link_is_followed_and_the_mode_is_kept(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    with write_text(link) as file:
        file.write("é\n")
    assert link.is_symlink()
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"\xc3\xa9\n", 0o600)


@posix_only
def test_a_model_goes_down_a_pipe(model, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    check_writable(pipe)
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(pipe.read_bytes)
        model.save(pipe)
        (tmp_path / "copy").write_bytes(received.result())
    assert pipe.is_fifo()
    assert list(load_model(tmp_path / "copy").classes_) == list(model.classes_)


@posix_only
def test_redirected_standard_output_is_written_to(tmp_path):
    script = """from skser.writing import write_text
with write_text("/dev/stdout") as file:
    file.write("new")"""
    (log := tmp_path / "log").write_text("old ")
    with log.open("a") as file:
        subprocess.run([sys.executable, "-c", script], stdout=file, check=True)
    assert log.read_text() == "old new"


def test_the_check_leaves_nothing_behind(tmp_path):
    check_writable(tmp_path / "out")
    assert list(tmp_path.iterdir()) == []
    for path in (tmp_path, tmp_path / "no" / "out"):
        with pytest.raises(OSError, match=r"Cannot write.*folder that exists"):
            check_writable(path)
