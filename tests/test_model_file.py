import io
import json
import os
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from skser import SoundEventClassifier, load_model
from skser.persistence import container as model_file

FIXTURES = Path(__file__).parent / "models"


def probe_clips():
    """Sounds in closed form, so that they stay the same in every release."""
    t = np.arange(12000) / 16000
    hiss = np.sin(1e5 * (t + 1) ** 3)
    return [
        np.exp(-decay * t) * np.sin(2 * np.pi * hz * t) + 0.03 * hiss
        for hz, decay in [(300, 30), (900, 5), (2500, 12)]
    ]


def rewritten(source, target, name, content):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for member in old.namelist():
            new.writestr(member, content if member == name else old.read(member))
    return target


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model.skser")
    return tmp_path / "model.skser"


@pytest.mark.parametrize(
    "labels", [["007", "é"], [3, -1], [True, False], [1.0, 2.0], np.array(["a", "b"], object)]
)
def test_round_trip_is_identical(labels, events, tmp_path):
    X = events[0][:16]
    model = SoundEventClassifier(sample_rate=8000, n_copies=np.int64(2)).fit(
        X, np.repeat(labels, 8)
    )
    model.save(tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert loaded.get_params() == model.get_params()
    assert loaded.classes_.dtype == model.classes_.dtype
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_format_version_1_still_opens():
    expected = json.loads((FIXTURES / "version-1.json").read_text())
    model = load_model(FIXTURES / "version-1.skser")
    assert model.classes_.tolist() == expected["classes"]
    np.testing.assert_allclose(
        model.predict_proba(probe_clips()), expected["probabilities"], atol=1e-3
    )


def test_fresh_and_cached_kernels_predict_identically(saved, clip_folder, tmp_path):
    script = "import skser, sys; model = skser.load_model(sys.argv[1])\n"
    script += "print(model.predict_proba(sys.argv[2:]).tolist())"
    command = [sys.executable, "-c", script, saved, *clip_folder.glob("*/*0.wav")]
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    fresh = subprocess.check_output(command, env=environment)
    assert list(tmp_path.rglob("*.nbc"))
    assert subprocess.check_output(command, env=environment) == fresh


def test_a_failed_save_leaves_the_old_file(model, saved, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    saved.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*model.skser"):
        model.save(saved)
    assert saved.read_bytes() == b"old"
    assert list(saved.parent.iterdir()) == [saved]


def test_cut_off_flipped_and_foreign_files(saved):
    content, other_zip = saved.read_bytes(), io.BytesIO()
    np.savez(other_zip, a=np.ones(3))
    flipped = bytearray(content)
    flipped[len(content) // 2] ^= 1
    for bad in (b"", content[:-30], content[:999], flipped, pickle.dumps({}), other_zip.getvalue()):
        saved.write_bytes(bad)
        with pytest.raises(ValueError, match=r"model.skser is not a skser model, or is cut off"):
            load_model(saved)


def test_newer_and_oversized_files(saved, tmp_path, monkeypatch):
    header = json.dumps({"format": "skser model", "version": 2})
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        load_model(rewritten(saved, tmp_path / "new", "model.json", header))
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(ValueError, match="over the limit"):
        load_model(saved)


@pytest.mark.parametrize(
    ("descr", "shape", "message"),
    [("|O", (1,), "type object"), ("<f8", (10**12,), "smaller"), ("<f8", (2,), "shape")],
)
def test_bad_arrays_are_refused_unread(descr, shape, message, saved, tmp_path):
    array = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        array, {"descr": descr, "fortran_order": False, "shape": shape}
    )
    with pytest.raises(ValueError, match=f"damaged.*{message}"):
        load_model(rewritten(saved, tmp_path / "bad", "mean.npy", array.getvalue() + bytes(16)))
