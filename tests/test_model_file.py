import io
import json
import os
import pickle
import re
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skser import (
    CalibratedKernelRidge,
    Clip,
    GammatoneTexture,
    SoundEventClassifier,
    detect_events,
    load_model,
)
from skser.numerics.texture import features as texture
from skser.persistence import container as model_file
from skser.persistence.formats import read_saved_model, write_saved_model
from skser.persistence.state import SavedModel

FIXTURES = Path(__file__).parent / "models"


def probe_clips():
    """Sounds in closed form, so that they stay the same in every release."""
    t = np.arange(12000) / 16000
    hiss = np.sin(1e5 * (t + 1) ** 3)
    return [
        np.exp(-decay * t) * np.sin(2 * np.pi * hz * t) + 0.03 * hiss
        for hz, decay in [(300, 30), (900, 5), (2500, 12)]
    ]


def long_probe_clips():
    """Four seconds of pulses each, with periods on both sides of every rhythm edge."""

    def pulses(period_frames, rate):
        t = np.arange(4 * rate) / rate
        age = (t + 0.001) % (0.005 * period_frames)
        tones = np.sin(2 * np.pi * 1900 * t) + np.sin(2 * np.pi * (300 + 20 * period_frames) * t)
        return Clip(np.exp(-400 * age) * tones + 0.01 * np.sin(2e2 * (t + 1) ** 2.5), rate)

    edges = [2, 3, 4, 6, 9, 13, 19, 28, 42, 64, 96, 144, 220]
    periods = sorted({*edges, *(edge - 1 for edge in edges[1:]), 500})
    return [*(pulses(period, 16000) for period in periods), pulses(50, 44100)]


def long_probe_errors():
    expected = np.hstack([np.load(FIXTURES / f"features-{name}.npy") for name in ("1", "added-3")])
    return np.abs(GammatoneTexture().fit_transform(long_probe_clips()) - expected)


def probe_recording():
    """The probe clips in a hiss, and then a buzz that lasts."""
    t = np.arange(24 * 16000) / 16000
    samples = 0.01 * np.sin(1e4 * (t + 3) ** 3)
    for turn, clip in enumerate(probe_clips()):
        samples[16000 + 40000 * turn :][: len(clip)] += clip
    return samples + 0.2 * np.sign(np.sin(2 * np.pi * 140 * t)) * ((t > 11) & (t < 20))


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


@pytest.mark.parametrize("kind", ["classifier", "detector"])
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("saved_again", [False, True])
def test_later_format_versions_still_open(kind, version, saved_again, tmp_path):
    expected = json.loads((FIXTURES / f"version-{version}-{kind}.json").read_text())
    model = load_model(FIXTURES / f"version-{version}-{kind}.skser")
    if saved_again:
        model.save(tmp_path / "again")
        model = load_model(tmp_path / "again")
    probabilities, presence, _ = model.assess([*probe_clips(), probe_recording()[:40000]])
    np.testing.assert_allclose(probabilities, expected["probabilities"], atol=2e-3)
    np.testing.assert_allclose(presence, expected["presence"], atol=5e-3)
    events = detect_events(model, probe_recording())
    assert [event.label for event in events] == [label for _, _, label, _ in expected["events"]]
    found, wanted = ([(a, b, p) for a, b, _, p in each] for each in (events, expected["events"]))
    np.testing.assert_allclose(found, wanted, atol=0.045)


def test_feature_version_1_holds_on_long_clips():
    assert long_probe_errors().max() < 0.01


@pytest.mark.parametrize("step", [-1, 1])
@pytest.mark.parametrize("edge", range(13))
def test_the_long_clips_show_any_moved_rhythm_edge(edge, step, monkeypatch):
    moved = texture._RHYTHM_EDGES + step * (np.arange(13) == edge)
    monkeypatch.setattr(texture, "_RHYTHM_EDGES", moved)
    assert long_probe_errors().max() > 0.02


def test_a_version_1_model_can_be_saved_again(tmp_path):
    old = load_model(FIXTURES / "version-1.skser")
    old.save(tmp_path / "new")
    np.testing.assert_array_equal(
        load_model(tmp_path / "new").predict_proba(probe_clips()), old.predict_proba(probe_clips())
    )


@pytest.mark.parametrize("value", ["NaN", "Infinity", "1e999", '"nan"', "-1"])
def test_a_bad_sharpness_is_refused_in_every_version(value, saved, tmp_path):
    for source in (FIXTURES / "version-1.skser", saved):
        header = zipfile.Path(source, "model.json").read_text()
        header = re.sub(r'"sharpness": [\d.]+', f'"sharpness": {value}', header)
        with pytest.raises(ValueError, match=r"damaged.*(not finite|not a positive)"):
            load_model(rewritten(source, tmp_path / "bad", "model.json", header))


@pytest.mark.parametrize(("name", "value"), [("mean", np.nan), ("mean", np.inf), ("scale", 0.0)])
def test_unusable_arrays_are_refused(name, value, saved, tmp_path):
    array = io.BytesIO()
    np.save(array, np.full(515, value))
    with pytest.raises(ValueError, match=rf"damaged.*{name} is not"):
        load_model(rewritten(saved, tmp_path / "bad", f"ridge/{name}.npy", array.getvalue()))


def test_any_kind_of_state_can_be_stored(tmp_path):
    arrays = {"steps": np.arange(3), "kept": np.array([True]), "level": np.ones(2, np.float32)}
    write_saved_model(tmp_path / "m", SavedModel({"a": [1, None]}, arrays, "other", 7))
    found = read_saved_model(tmp_path / "m")
    assert (found.settings, found.kind, found.feature_version) == ({"a": [1, None]}, "other", 7)
    for name, array in arrays.items():
        np.testing.assert_array_equal(found.arrays[name], array, strict=True)
    with pytest.raises(ValueError, match=r"Cannot save.*not finite"):
        write_saved_model(tmp_path / "m", replace(found, settings={"a": np.nan}))


@pytest.mark.parametrize("change", [{"kind": "other"}, {"feature_version": 99}])
def test_an_unknown_kind_or_feature_version_asks_for_an_upgrade(change, model, tmp_path):
    write_saved_model(tmp_path / "m", replace(model.export_state(), **change))
    with pytest.raises(ValueError, match="Upgrade"):
        load_model(tmp_path / "m")


def test_constructor_arguments_are_not_the_schema(model, events):
    state = model.export_state()
    state = replace(state, settings={**state.settings, "parameters": {"since_removed": 1}})
    found = SoundEventClassifier.from_state(state).predict_proba(events[0])
    np.testing.assert_array_equal(found, model.predict_proba(events[0]))


def test_the_ridge_exports_and_imports_its_own_state(random):
    X = pd.DataFrame(random.normal(size=(30, 2)), columns=["a", "b"])
    ridge = CalibratedKernelRidge(0.5).fit(X, list("xyz") * 10)
    copy = CalibratedKernelRidge.from_state(ridge.export_state())
    assert copy.get_params() == ridge.get_params()
    assert copy.feature_names_in_.tolist() == ["a", "b"]
    np.testing.assert_array_equal(copy.predict(X), ridge.predict(X))
    np.testing.assert_array_equal(copy.predict_proba(X), ridge.predict_proba(X))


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
    header = json.dumps({"format": "skser model", "version": 4})
    with pytest.raises(ValueError, match=r"version 4.*Upgrade"):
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
        load_model(
            rewritten(saved, tmp_path / "bad", "ridge/mean.npy", array.getvalue() + bytes(16))
        )
