"""The parts of the speed benchmark that time whole processes."""

import tempfile
from pathlib import Path

from benchmarks.inputs import SCRATCH, class_folders
from benchmarks.timing import cores, race_python, report, run_python, start_table

_EVERY_KERNEL = """
import skser
X, y = skser.datasets.make_sound_events(2, 3)
for model in skser.make_spd_pipeline(), skser.make_maps_pipeline(), skser.SoundEventClassifier():
    model.fit(X, y).predict(X, noise=X[0])
"""


def commands() -> None:
    folder, model, peer_model = class_folders(), Path(SCRATCH.name, "m"), Path(SCRATCH.name, "p")
    start_table("Peak MB")
    with cores(2):
        for name, arguments, rounds in [
            ("train", (folder, "-o", model), 5),
            ("predict", (model, folder), 5),
            ("evaluate", (folder,), 3),
        ]:
            ours, theirs = race_python(
                ("-m", "skser", name, *arguments),
                ("-m", "benchmarks.peer", name, folder, peer_model),
                rounds=rounds,
            )
            report(f"`skser {name}`, 200 files", ours, "MFCC + SVM script", theirs.seconds)
        for case, arguments in {
            "`skser evaluate`, no arguments": ("evaluate",),
            "`skser --help`": ("--help",),
        }.items():
            report(case, *race_python(("-m", "skser", *arguments), rounds=2))


def startup() -> None:
    usual = "import sklearn.svm, sklearn.pipeline"
    imports = {
        "`import sklearn`": "import sklearn",
        "`import sklearn, skser`": "import sklearn, skser",
        "Importing `sklearn.svm` and `.pipeline`": usual,
        "Importing those and all of skser": f"{usual}; from skser import *",
    }
    start_table("Peak MB")
    timings = race_python(*(("-c", script) for script in imports.values()))
    for case, timing in zip(imports, timings, strict=True):
        report(case, timing)
    caches = [tempfile.mkdtemp(dir=SCRATCH.name) for _ in range(3)]
    for case in ("All three models, first run", "All three models, second run"):
        report(case, min(run_python("-c", _EVERY_KERNEL, NUMBA_CACHE_DIR=at) for at in caches))


def memory() -> None:
    start = f"import skser; c = skser.datasets.load_clips({str(class_folders())!r}); "
    start_table("Peak MB")
    for case, model, repeats in [
        ("SPD pipeline, fit and predict, 2,000 files of 5 s", "make_spd_pipeline(n_jobs=2)", 10),
        ("SoundEventClassifier, fit, 20,000 files of 5 s", "SoundEventClassifier()", 100),
    ]:
        script = f"X, y = list(c.data) * {repeats}, list(c.target) * {repeats}; "
        script += f"skser.{model}.fit(X, y).predict(X[:2000])"
        report(case, run_python("-c", start + script))
    script = (
        "import skser, sklearn.datasets as d; "
        "skser.HKWDA().fit(*d.make_classification(25000, 125, n_informative=40, n_classes=50))"
    )
    report("HKWDA.fit, 25,000", run_python("-c", script))
