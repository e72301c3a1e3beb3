"""Times everything that users call, beside a peer: `python -m benchmarks.speed [PART ...]`.

Only `headline` and `filterbank` need the real recordings.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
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
from benchmarks.baselines import clip_by_clip
from benchmarks.common import RATE, SETS, header, real_noise, real_set, row, run_parts
from benchmarks.inputs import NOISE, clips, files, fit_and_predict
from benchmarks.limits import limits
from benchmarks.processes import commands, memory, startup
from benchmarks.timing import Rival, compare, cores, race, report, run_python, start_table
from skser.datasets import make_sound_events

_FILTERBANK = "GammatoneSpectrogram"


def with_jobs(estimator: Any, n_jobs: int) -> Any:
    names = [name for name in estimator.get_params() if name.endswith("n_jobs")]
    return clone(estimator).set_params(**dict.fromkeys(names, n_jobs))


def transform_all(transformer: Any, X: Any) -> None:
    for _ in transformer.transform(X):  # Spectrograms are computed as they are taken.
        pass


def transformer_cases() -> dict[str, tuple[Any, str, Callable[[np.ndarray], Any]]]:
    """Each transformer, with its peer's name and function."""
    maps = [cls().fit([NOISE]) for cls in (skser.ScaleFrequencyMap, skser.DampingFrequencyMap)]
    scale, damping = (baselines.BatchedPursuit(fitted.dictionary_) for fitted in maps)
    return {
        _FILTERBANK: (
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


def transformers() -> None:
    inputs = {
        "1 x 1 s": clips(1, 1)[0],
        "200 x 0.2 s": clips(200, 0.2)[0],
        "40 x 5 s": clips(40, 5)[0],
        "40 files": files(40, 5)[0],
    }
    start_table()
    with cores(1):
        for name, (transformer, *baseline) in transformer_cases().items():
            compare({f"{name}, fit, 40 x 5 s": partial(transformer.fit, inputs["40 x 5 s"])})
            for label, X in inputs.items():
                job = partial(transform_all, transformer, X)
                compare({f"{name}, {label}": job}, clip_by_clip(*baseline, X))


def scaling() -> None:
    usual, many, long = clips(40, 5)[0], clips(400, 5)[0], clips(40, 50)[0]
    silent = [np.eye(1, 5 * RATE, dtype=np.float32)[0]] * 400
    header("Time against 40 x 5 s", "10 x clips", "10 x length", "Silence", "Speed-up on 2 cores")
    for name, (transformer, *_) in transformer_cases().items():
        one, two = (partial(transform_all, with_jobs(transformer, n).fit(usual)) for n in (1, 2))
        # The usual job runs ten times over, as a short job's fastest run has more luck in it.
        jobs = [lambda one=one: [one(usual) for _ in range(10)]]
        jobs += [*(partial(one, X) for X in (many, long, silent)), partial(two, many)]
        with cores(2):
            base, more, longer, quiet, shared = (timing.seconds for timing in race(*jobs))
        ratios = 10 * more / base, 10 * longer / base, quiet / more, more / shared
        row(name, *(f"{ratio:.2f}" for ratio in ratios))


def classifiers() -> None:
    events, labels = make_sound_events(50, 54, random_state=77)
    spd, held_out = skser.make_spd_pipeline()[:-1].fit_transform(events), np.arange(2700) % 54 >= 50
    templates, queries = spd[~held_out], spd[held_out]
    X, y = make_classification(25_000, 125, n_informative=40, n_classes=50, random_state=77)
    start_table()
    for n_cores, on in ((1, "1 core"), (2, "2 cores")):
        with cores(n_cores):
            knn = skser.MissingFeatureKNN(n_jobs=n_cores)
            fit = partial(knn.fit, templates, labels[~held_out])
            compare({f"MissingFeatureKNN.fit, 2,500, {on}": fit})
            compare(
                {f"MissingFeatureKNN.predict, 200, {on}": partial(knn.predict, queries)},
                Rival(
                    "NumPy Eq. 17", partial(baselines.nearest_by_equation_17, templates, queries)
                ),
            )
            for size, n_atoms in ((49, 2500), (125, 450)):
                case = f"Sparse codes, {size} x {n_atoms}, 500 queries, {on}"
                _sparse_coding(X[:, :size], y, n_atoms, n_cores, case)
            src, name = skser.SparseRepresentationClassifier(n_jobs=n_cores), "Sparse classifier"
            compare({f"{name}, fit, 2,500, {on}": partial(src.fit, X[:2500], y[:2500])})
            compare({f"{name}, predict, 500, {on}": partial(src.predict, X[-500:])})
            _discriminants(X, y, n_cores, on)
            _calibrated(X, y, n_cores, on)


def _discriminants(X: np.ndarray, y: np.ndarray, n_cores: int, on: str) -> None:
    both = {
        "HKWDA": skser.HKWDA(),
        "KernelWeightedFisherSRC": skser.KernelWeightedFisherSRC(n_jobs=n_cores),
    }
    compare(
        {
            f"{name}.fit, 2,500, {on}": partial(m.fit, X[:2500], y[:2500])
            for name, m in both.items()
        },
        Rival("KernelPCA", partial(KernelPCA(kernel="rbf", eigen_solver="dense").fit, X[:2500])),
    )
    compare(
        {f"{name}.predict, 500, {on}": partial(m.predict, X[-500:]) for name, m in both.items()}
    )
    compare({f"HKWDA.fit, 25,000, {on}": partial(skser.HKWDA().fit, X, y)})


def _calibrated(X: np.ndarray, y: np.ndarray, n_cores: int, on: str) -> None:
    svc = CalibratedClassifierCV(SVC(), cv=3, ensemble=False)
    ridge = skser.CalibratedKernelRidge(n_jobs=n_cores)
    for method, arguments in (("fit", (X[:2500], y[:2500])), ("predict_proba", (X[-2500:],))):
        theirs, ours = (partial(getattr(model, method), *arguments) for model in (svc, ridge))
        case = f"CalibratedKernelRidge.{method}, 2,500, {on}"
        compare({case: ours}, Rival("calibrated SVC", theirs))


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
    compare({case: ours}, Rival("SPAMS", theirs))


def models() -> None:
    ours = {
        "SoundEventClassifier": skser.SoundEventClassifier(),
        "SPD pipeline": skser.make_spd_pipeline(),
        "Maps pipeline": skser.make_maps_pipeline(),
    }
    inputs = {"200 x 0.2 s": clips(200, 0.2), "2,000 x 0.2 s": clips(2000, 0.2)}
    inputs |= {"200 x 5 s": clips(200, 5), "200 files": files(200, 5)}
    start_table()
    recipe = peer.Peer()
    for n_cores, on in ((1, "1 core"), (2, "2 cores")):
        fitted = {name: with_jobs(model, n_cores) for name, model in ours.items()}
        for label, (X, y) in inputs.items():
            job = partial(fit_and_predict, X=X, y=y, test=np.arange(len(y)) % 5 == 0, noise=NOISE)
            cases = {
                f"{name}, fit and predict, {label}, {on}": partial(job, model)
                for name, model in fitted.items()
            }
            with cores(n_cores):
                compare(cases, Rival("MFCC + SVM", partial(job, recipe)))
    one = clips(1, 1)[0]
    compare(
        {f"{name}, predict 1 x 1 s": partial(model.predict, one) for name, model in fitted.items()},
        Rival("MFCC + SVM", partial(recipe.predict, one)),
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
            ours, plain, field = skser.SoundEventClassifier(), peer.Peer(), peer.FieldPeer()
            timing, *theirs = race(*(partial(job, model) for model in (ours, plain, field)))
            for label, other in zip(("MFCC + SVM", "Field peer"), theirs, strict=True):
                report(f"`{name}`, fit and predict", timing, label, other.seconds)
            one, other = (partial(model.predict, [noise[:RATE]]) for model in (ours, plain))
            compare({f"`{name}`, predict 1 x 1 s": one}, Rival("MFCC + SVM", other))


def many_clips() -> None:
    """A whole process, whose clips take 1.3 GB."""
    script = (
        "import numpy, skser.datasets; X, y = skser.datasets.make_sound_events(20, 50)\n"
        "X = [numpy.resize(x.samples, 16000).copy() for _ in range(20) for x in X]\n"
        "skser.SoundEventClassifier().fit(X, numpy.tile(y, 20))"
    )
    header("`SoundEventClassifier.fit`", "Seconds", "Peak MB")
    row("20,000 clips of 1 s", *run_python("-c", script))


def filterbank() -> None:
    """On every tenth `esc10` clip."""
    X, (transformer, *baseline) = real_set("esc10").data[::10], transformer_cases()[_FILTERBANK]
    start_table()
    with cores(1):
        job = partial(transform_all, transformer.fit(X), X)
        compare({f"{_FILTERBANK}, `esc10`": job}, clip_by_clip(*baseline, X))


def search() -> None:
    X, y = clips(200, 5)
    grid = {"n_neighbors": [1, 3, 5, 9], "variance_floor": [1e-4, 1e-3, 1e-2]}
    searcher = GridSearchCV(skser.MissingFeatureKNN(), grid, cv=5)
    extractor = skser.make_spd_pipeline()[:-1]
    features = extractor.fit_transform(X)
    whole = make_pipeline(extractor, searcher)
    start_table()
    with cores(1):
        compare(
            {
                "Feature extraction alone, 200 x 5 s": partial(extractor.fit_transform, X),
                "12-point, 5-fold search alone": partial(searcher.fit, features, y),
                "The search as a pipeline's last step": partial(whole.fit, X, y),
            }
        )


PARTS = (
    transformers,
    scaling,
    classifiers,
    models,
    limits,
    search,
    commands,
    startup,
    memory,
    headline,
    many_clips,
    filterbank,
)

if __name__ == "__main__":
    run_parts(*PARTS)
