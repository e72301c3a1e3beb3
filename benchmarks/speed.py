"""Times everything that users call, beside a peer: `python -m benchmarks.speed [PART ...]`.

The inputs are synthetic, from seeds that no default was chosen on. Only `headline` needs the real
recordings.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.decomposition import KernelPCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

import skser
from benchmarks import baselines, peer
from benchmarks.common import RATE, SETS, header, real_noise, real_set, row
from benchmarks.timing import compare, cores, report, run_python, seconds, start_table
from skser.datasets import make_noise, make_sound_events

SCRATCH = tempfile.TemporaryDirectory()
NOISE = make_noise("babble", 5, random_state=77).samples
PEER_CLIPS = 10  # Peers that take clips one by one are timed on this many, and scaled up.


@cache
def clips(count: int, duration: float) -> tuple[list[np.ndarray], np.ndarray]:
    events, labels = make_sound_events(min(count, 10), -(-count // 10), random_state=77)
    return [np.resize(event.samples, int(duration * RATE)) for event in events], labels


@cache
def files(count: int, duration: float) -> tuple[list[str], np.ndarray]:
    """The same clips as 44.1 kHz WAV files in class folders."""
    paths = []
    for index, (samples, label) in enumerate(zip(*clips(count, duration), strict=True)):
        paths.append(Path(SCRATCH.name, f"{count}x{duration}", label, f"{index}.wav"))
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(paths[-1], soxr.resample(samples, RATE, 44100), 44100)
    return [str(path) for path in paths], clips(count, duration)[1]


def with_jobs(estimator: Any, n_jobs: int) -> Any:
    names = [name for name in estimator.get_params() if name.endswith("n_jobs")]
    return clone(estimator).set_params(**dict.fromkeys(names, n_jobs))


def clip_by_clip(function: Callable[[np.ndarray], Any], X: list[Any]) -> float:
    some = X[:PEER_CLIPS]
    return seconds(lambda: [function(peer.read(clip)) for clip in some]) * len(X) / len(some)


def transform_all(transformer: Any, X: Any) -> None:
    for _ in transformer.transform(X):  # Spectrograms are computed as they are taken.
        pass


def transformers() -> None:
    maps = [cls().fit([NOISE]) for cls in (skser.ScaleFrequencyMap, skser.DampingFrequencyMap)]
    scale, damping = (baselines.BatchedPursuit(fitted.dictionary_) for fitted in maps)
    cases = {
        "GammatoneSpectrogram": (
            skser.GammatoneSpectrogram(),
            "erb_filterbank",
            baselines.gammatone,
        ),
        "Audio to SPDImageFeature": (
            skser.make_spd_pipeline()[:-1],
            "erb_filterbank",
            baselines.gammatone,
        ),
        "GammatoneTexture": (skser.GammatoneTexture(), "librosa statistics", peer.features),
        "MFCC": (skser.MFCC(), "librosa", baselines.mean_mfcc),
        "SpectrogramImageFeature": (
            skser.SpectrogramImageFeature(),
            "librosa, NumPy",
            baselines.spectrogram_image,
        ),
        "ScaleFrequencyMap": (maps[0], "NumPy pursuit", scale),
        "DampingFrequencyMap": (maps[1], "NumPy pursuit", damping),
        "BalancedMaps": (skser.BalancedMaps(), "NumPy pursuits", lambda x: (scale(x), damping(x))),
    }
    inputs = {
        "1 x 1 s": clips(1, 1)[0],
        "200 x 0.2 s": clips(200, 0.2)[0],
        "40 x 5 s": clips(40, 5)[0],
    }
    inputs["40 files"] = files(40, 5)[0]
    start_table()
    scaling = []
    for name, (transformer, peer_name, baseline) in cases.items():
        one, two = (with_jobs(transformer, n).fit(inputs["40 x 5 s"]) for n in (1, 2))
        with cores(1):
            for label, X in inputs.items():
                job = partial(transform_all, one, X)
                compare(f"{name}, {label}", job, peer_name, clip_by_clip(baseline, X))
            usual, many, long, silent = (
                seconds(partial(transform_all, one, X))
                for X in (
                    inputs["40 x 5 s"],
                    clips(400, 5)[0],
                    clips(40, 50)[0],
                    [np.eye(1, 5 * RATE, dtype=np.float32)[0]] * 40,
                )
            )
        with cores(2):
            shared = seconds(partial(transform_all, two, clips(400, 5)[0]))
        scaling.append((name, many / usual, long / usual, silent / usual, many / shared))
    header("Time against 40 x 5 s", "10 x clips", "10 x length", "Silence", "Speed-up on 2 cores")
    for name, *ratios in scaling:
        row(name, *(f"{ratio:.2f}" for ratio in ratios))


def classifiers() -> None:
    events, labels = make_sound_events(50, 54, random_state=77)
    spd, held_out = skser.make_spd_pipeline()[:-1].fit_transform(events), np.arange(2700) % 54 >= 50
    X, y = make_classification(25_000, 125, n_informative=40, n_classes=50, random_state=77)
    start_table()
    for n_cores in (1, 2):
        with cores(n_cores):
            on = f"{n_cores} core" + "s" * (n_cores > 1)
            knn = skser.MissingFeatureKNN(n_jobs=n_cores)
            compare(
                f"MissingFeatureKNN.fit, 2,500, {on}",
                partial(knn.fit, spd[~held_out], labels[~held_out]),
            )
            plain = seconds(
                partial(baselines.nearest_by_equation_17, spd[~held_out], spd[held_out])
            )
            compare(
                f"MissingFeatureKNN.predict, 200, {on}",
                partial(knn.predict, spd[held_out]),
                "NumPy Eq. 17",
                plain,
            )
            for size, n_atoms in ((49, 2500), (125, 450)):
                _sparse_coding(
                    X[:, :size], y, n_atoms, n_cores, f"{size} x {n_atoms}, 500 queries, {on}"
                )
            kernel_pca = seconds(
                partial(KernelPCA(kernel="rbf", eigen_solver="dense").fit, X[:2500])
            )
            for model in (skser.HKWDA(), skser.KernelWeightedFisherSRC(n_jobs=n_cores)):
                name = type(model).__name__
                compare(
                    f"{name}.fit, 2,500, {on}",
                    partial(model.fit, X[:2500], y[:2500]),
                    "KernelPCA",
                    kernel_pca,
                )
                compare(f"{name}.predict, 500, {on}", partial(model.predict, X[-500:]))
            compare(f"HKWDA.fit, 25,000, {on}", partial(skser.HKWDA().fit, X, y))
            models = (
                CalibratedClassifierCV(SVC(), cv=3, ensemble=False),
                skser.CalibratedKernelRidge(n_jobs=n_cores),
            )
            for method, arguments in (
                ("fit", (X[:2500], y[:2500])),
                ("predict_proba", (X[-2500:],)),
            ):
                theirs, ours = (partial(getattr(model, method), *arguments) for model in models)
                compare(
                    f"CalibratedKernelRidge.{method}, 2,500, {on}",
                    ours,
                    "calibrated SVC",
                    seconds(theirs),
                )


def _sparse_coding(X: np.ndarray, y: np.ndarray, n_atoms: int, n_cores: int, case: str) -> None:
    src = skser.SparseRepresentationClassifier(lift=0, n_jobs=n_cores).fit(X[:n_atoms], y[:n_atoms])
    queries = normalize(X[-500:])
    ours = partial(src.sparse_codes, queries)
    theirs = partial(baselines.spams_codes, src.dictionary_, queries, src.alpha, n_cores)
    objectives = [
        0.5 * ((queries - codes @ src.dictionary_) ** 2).sum() + src.alpha * abs(codes).sum()
        for codes in (ours(), theirs())
    ]
    np.testing.assert_allclose(*objectives, rtol=1e-6)
    compare(f"Sparse codes, {case}", ours, "SPAMS", seconds(theirs))


def fit_and_predict(model: Any, X: Any, y: np.ndarray, test: np.ndarray, noise: np.ndarray) -> None:
    model.fit([X[i] for i in np.flatnonzero(~test)], y[~test], noise=noise)
    model.predict([X[i] for i in np.flatnonzero(test)], noise=noise)


def models() -> None:
    ours = {
        "SoundEventClassifier": skser.SoundEventClassifier(),
        "SPD pipeline": skser.make_spd_pipeline(),
        "Maps pipeline": skser.make_maps_pipeline(),
    }
    inputs = {"200 x 0.2 s": clips(200, 0.2), "2,000 x 0.2 s": clips(2000, 0.2)}
    inputs |= {"200 x 5 s": clips(200, 5), "200 files": files(200, 5)}
    start_table()
    for n_cores in (1, 2):
        with cores(n_cores):
            fitted = {name: with_jobs(model, n_cores) for name, model in ours.items()}
            recipe = peer.Peer()
            for label, (X, y) in inputs.items():
                job = partial(
                    fit_and_predict, X=X, y=y, test=np.arange(len(y)) % 5 == 0, noise=NOISE
                )
                theirs = seconds(partial(job, recipe))
                for name, model in fitted.items():
                    case = f"{name}, fit and predict, {label}, {n_cores} core" + "s" * (n_cores > 1)
                    compare(case, partial(job, model), "MFCC + SVM", theirs)
    theirs = seconds(partial(recipe.predict, clips(1, 1)[0]))
    for name, model in fitted.items():
        compare(
            f"{name}, predict 1 x 1 s", partial(model.predict, clips(1, 1)[0]), "MFCC + SVM", theirs
        )


def headline() -> None:
    start_table()
    noise = real_noise("cafe")[: len(real_noise("cafe")) // 3]
    with cores(2):
        for name in SETS:
            data = real_set(name)
            job = partial(
                fit_and_predict, X=data.data, y=data.target, test=data.folds == 1, noise=noise
            )
            both = peer.Peer(), skser.SoundEventClassifier()
            for label, (theirs, ours) in {
                "fit and predict": [partial(job, model) for model in both],
                "predict 1 x 1 s": [partial(model.predict, [noise[:RATE]]) for model in both],
            }.items():
                compare(f"`{name}`, {label}", ours, "MFCC + SVM", seconds(theirs, 2))


def search() -> None:
    X, y = clips(200, 5)
    grid = {"n_neighbors": [1, 3, 5, 9], "variance_floor": [1e-4, 1e-3, 1e-2]}
    searcher = GridSearchCV(skser.MissingFeatureKNN(), grid, cv=5)
    extractor = skser.make_spd_pipeline()[:-1]
    features = extractor.fit_transform(X)
    whole = make_pipeline(extractor, searcher)
    start_table()
    with cores(1):
        compare("Feature extraction alone, 200 x 5 s", partial(extractor.fit_transform, X))
        compare("12-point, 5-fold search alone", partial(searcher.fit, features, y))
        compare("The search as a pipeline's last step", partial(whole.fit, X, y))


def commands() -> None:
    folder, scratch = Path(files(200, 5)[0][0]).parents[1], Path(SCRATCH.name)
    model, peer_model, hour = scratch / "model", scratch / "peer", scratch / "hour.flac"
    minute = np.resize(NOISE, 60 * RATE) / 20
    for start, event in zip(range(0, 55 * RATE, 4 * RATE), clips(200, 1)[0][::14], strict=False):
        minute[start : start + RATE] += event
    with soundfile.SoundFile(hour, "w", 44100, 1) as file:
        for block in [soxr.resample(minute, RATE, 44100)] * 60:
            file.write(block)
    start_table("Peak MB")
    with cores(2):
        for name, arguments in {
            "train": (folder, "-o", model),
            "predict": (model, folder),
            "evaluate": (folder,),
        }.items():
            theirs = min(
                run_python("-m", "benchmarks.peer", name, folder, peer_model) for _ in range(2)
            )
            ours, megabytes = min(run_python("-m", "skser", name, *arguments) for _ in range(2))
            report(f"`skser {name}`, 200 files", ours, "MFCC + SVM script", theirs[0], megabytes)
        for case, arguments in {
            "`skser detect`, one hour of 44.1 kHz FLAC": ("-m", "skser", "detect", model, hour),
            "`skser evaluate`, no arguments": ("-m", "skser", "evaluate"),
            "`skser --help`": ("-m", "skser", "--help"),
            "`import sklearn`": ("-c", "import sklearn"),
            "`import sklearn, skser`": ("-c", "import sklearn, skser"),
            "Importing `sklearn.svm` and `.pipeline`": (
                "-c",
                "import sklearn.svm, sklearn.pipeline",
            ),
            "Importing those and all of skser": (
                "-c",
                "import sklearn.svm, sklearn.pipeline; from skser import *",
            ),
        }.items():
            _report_process(case, *arguments)
        every_kernel = (
            "import skser; X, y = skser.datasets.make_sound_events(2, 3)\n"
            "for m in skser.make_spd_pipeline(), skser.make_maps_pipeline(), "
            "skser.SoundEventClassifier(): m.fit(X, y).predict(X, noise=X[0])"
        )
        for case in ("All three models, first run", "All three models, second run"):
            _report_process(case, "-c", every_kernel, NUMBA_CACHE_DIR=str(scratch / "cache"))


def memory() -> None:
    folder = Path(files(200, 5)[0][0]).parents[1]
    start = f"import skser; c = skser.datasets.load_clips({str(folder)!r}); "
    start_table("Peak MB")
    for case, model, repeats in [
        ("SPD pipeline, fit and predict, 2,000 files of 5 s", "make_spd_pipeline(n_jobs=2)", 10),
        (
            "SoundEventClassifier, fit, 20,000 files of 5 s",
            "SoundEventClassifier()",
            100,
        ),
    ]:
        script = f"X, y = list(c.data) * {repeats}, list(c.target) * {repeats}; "
        script += f"skser.{model}.fit(X, y).predict(X[:2000])"
        _report_process(case, "-c", start + script)
    script = (
        "import skser, sklearn.datasets as d; "
        "skser.HKWDA().fit(*d.make_classification(25000, 125, n_informative=40, n_classes=50))"
    )
    _report_process("HKWDA.fit, 25,000", "-c", script)


def _report_process(case: str, *arguments: Any, **environment: str) -> None:
    elapsed, megabytes = run_python(*arguments, **environment)
    report(case, elapsed, "", 0, megabytes)


PARTS = (transformers, classifiers, models, search, commands, memory, headline)

if __name__ == "__main__":
    for part in PARTS:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(f"\n## {part.__name__}")
            part()
