import joblib
import numpy as np
import pytest
import soundfile
from dask.distributed import Client
from sklearn.model_selection import GridSearchCV

from skser import GammatoneTexture, NoisyScorer, make_spd_pipeline, scan_recordings
from skser.datasets import load_clips, make_scene


@pytest.fixture(scope="module")
def cluster():
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        yield


def test_workers_read_the_files_and_match_the_serial_results(
    cluster, clip_folder, babble, monkeypatch
):
    clips = load_clips(clip_folder)

    def work(n_jobs):
        transformers = GammatoneTexture(n_jobs=n_jobs), make_spd_pipeline(n_jobs=n_jobs)[:-1]
        grid, scorer = {"image__range_db": [20, 50]}, NoisyScorer(babble, 0)
        search = GridSearchCV(
            make_spd_pipeline(), grid, scoring=scorer, cv=2, refit=False, n_jobs=n_jobs
        )
        scores = search.fit(clips.data, clips.target).cv_results_["mean_test_score"]
        return *(transformer.fit_transform(clips.data) for transformer in transformers), scores

    serial = work(None)
    monkeypatch.delattr(soundfile.SoundFile, "read")  # This process can no longer read audio.
    with joblib.parallel_config(backend="dask"):
        distributed = work(-1)
    assert np.isfinite(serial[-1]).all()
    for ours, theirs in zip(serial, distributed, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_scan_on_the_cluster_matches_the_serial_one(
    cluster, model, events, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # The workers stay where they were.
    for index in range(4):
        scene, _ = make_scene(events[0][index::16], events[1][index::16], snr_db=20)
        soundfile.write(f"{index}.wav", scene.samples, 16000)
    (tmp_path / "bad.wav").touch()
    serial = scan_recordings(model, ".", "serial.csv", n_jobs=1)
    monkeypatch.delattr(soundfile.SoundFile, "read")
    with joblib.parallel_config(backend="dask"):
        assert scan_recordings(model, ".", "cluster.csv") == serial
    assert (sum(map(len, serial.events.values())), list(serial.problems)) == (12, ["bad.wav"])
    assert (tmp_path / "cluster.csv").read_text() == (tmp_path / "serial.csv").read_text()
