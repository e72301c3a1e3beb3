"""The four commands. Each takes the parsed arguments and returns the exit status."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from skser.audio.clip import Clip
from skser.audio.gate import load
from skser.audio.reading import MAX_NOISE_SECONDS
from skser.cli.output import check_output, open_output, print_table, printable, report, write_csv
from skser.datasets import load_clips, make_noise, make_sound_events
from skser.datasets.loading import as_source, find_audio
from skser.detection import Event, detect_events
from skser.evaluation import evaluate
from skser.methods import make_method
from skser.parallel import parallel_map
from skser.sound_event_classifier import SoundEventClassifier, load_model


def run_evaluate(args: Namespace) -> int:
    inputs = [args.noise]
    if args.data:
        clips = load_clips(args.data, raw_sample_rate=args.raw_rate)
        X, y, splits = clips.data, clips.target, {"folds": clips.folds, "groups": clips.groups}
        inputs += [*X, clips.table]
    else:
        (X, y), splits = make_sound_events(), {}
    for output in (args.csv, args.plot):
        check_output(output, inputs)
    if args.plot and args.plot == args.csv:
        raise ValueError("--csv and --plot name the same file. Give each its own.")
    if args.plot:
        from skser import plot
    noise = (
        as_source(args.noise, args.raw_rate, MAX_NOISE_SECONDS)
        if args.noise
        else make_noise("babble", 20)
    )
    labels = np.unique(y).tolist()
    print(
        f"{len(y)} clips in {len(labels)} classes, "
        + (f"from {args.data}" if args.data else "synthetic")
    )
    columns = [name.removesuffix("s") for name, cells in splits.items() if cells is not None]
    print(f"Folds: by the {' and '.join(columns)} column" if columns else "Folds: at random")
    heard = "none of it" if args.unknown_noise else "its first third"
    print(f"Noise: {args.noise or 'synthetic babble'}; the model hears {heard}", flush=True)
    results = {
        name: evaluate(
            make_method(name, args.sample_rate, args.jobs),
            X,
            y,
            noise,
            **splits,
            n_folds=args.folds,
            snrs_db=args.snr,
            known=not args.unknown_noise,
            random_state=args.seed,
            n_jobs=args.jobs,
        )
        for name in args.method
    }
    for name, result in results.items():
        print_table(f"{name}, by class", {label: result.accuracy(label) for label in labels})
    overall = {name: result.accuracy() for name, result in results.items()}
    print_table("Accuracy (%)", overall)
    if args.csv:
        rows = [
            [name, "(all)" if label is None else label, *result.accuracy(label).values()]
            for name, result in results.items()
            for label in (None, *labels)
        ]
        columns = [f"SNR {c}" if c.endswith("dB") else c for c in overall[args.method[0]]]
        with open_output(args.csv) as file:
            write_csv(file, ["method", "class", *columns], rows)
    if args.plot:
        plot.save(args.plot, plot.accuracy, results)
    return 0


def run_train(args: Namespace) -> int:
    clips = load_clips(args.data, raw_sample_rate=args.raw_rate)
    noise = args.noise and [
        as_source(file, args.raw_rate, MAX_NOISE_SECONDS) for file in args.noise
    ]
    check_output(args.output, [*clips.data, clips.table, *(args.noise or [])])
    model = SoundEventClassifier(sample_rate=args.sample_rate, n_jobs=args.jobs)
    model.fit(clips.data, clips.target, noise=noise).set_params(n_jobs=-1).save(args.output)
    print(f"Saved {args.output}: {len(clips.data)} clips in {len(model.classes_)} classes")
    return 0


def run_predict(args: Namespace) -> int:
    model = load_model(args.model).set_params(n_jobs=None)
    files: list[Path] = []
    problems = []
    for path in args.paths:
        try:
            files += (found := find_audio(path) if path.is_dir() else [path])
            if not found:
                problems.append(f"{path} has no audio files.")
        except OSError as error:
            problems.append(str(error))
    check_output(args.output, [args.model, *files])
    results = list(parallel_map(partial(_label_file, model, args.raw_rate), files, args.jobs))
    with open_output(args.output) as file:
        write_csv(file, ["file", "label", "score"], [r for r in results if isinstance(r, tuple)])
    problems += [result for result in results if isinstance(result, str)]
    for problem in problems:
        report(problem)
    return int(bool(problems))


def run_detect(args: Namespace) -> int:
    check_output(args.output, [args.model, args.recording])
    model = load_model(args.model).set_params(n_jobs=args.jobs)
    events = detect_events(
        model,
        as_source(args.recording, args.raw_rate, MAX_NOISE_SECONDS),
        threshold_db=args.threshold,
        min_score=args.min_score,
    )
    with open_output(args.output) as file:
        if args.format == "csv":
            write_csv(file, Event._fields, events)
        else:
            file.writelines(
                f"{e.onset:.6f}\t{e.offset:.6f}\t{printable(e.label)}\n" for e in events
            )
    return 0


def _label_file(model: Any, raw_rate: int | None, file: Path) -> tuple[str, Any, float] | str:
    """The file's row, or what is wrong with it."""
    try:
        clip = Clip(*load(as_source(file, raw_rate), model.sample_rate, "The clip"))
    except (ValueError, OSError) as error:
        return str(error)
    probabilities = model.predict_proba([clip])[0]
    return str(file), model.classes_.tolist()[probabilities.argmax()], float(probabilities.max())
