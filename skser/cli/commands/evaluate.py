"""`skser evaluate`: how well clips are labelled, and events found."""

from argparse import Namespace
from collections.abc import Mapping

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch

from skser.audio.clip import Excerpt, Source
from skser.cli.inputs import describe_data, load_data, noise_files
from skser.cli.output import check_output, print_table
from skser.datasets import make_noise, make_scene, make_sound_events
from skser.datasets.files import as_source, check_not_an_input
from skser.datasets.recordings import holds_recordings
from skser.detection.detector import SoundEventDetector
from skser.evaluation.clip_results import Evaluation
from skser.evaluation.clips import evaluate, split_noise
from skser.evaluation.event_results import RecordingEvaluation
from skser.evaluation.recordings import evaluate_recordings
from skser.evaluation.saving import save_accuracies, save_details, save_event_scores
from skser.features.hearing import choose_sample_rate
from skser.loading import load_model
from skser.methods import make_method
from skser.report.page import write_report
from skser.text import printable


def run(args: Namespace) -> int:
    _check_options(args)
    only_clips = any((args.clips, args.method, args.snr, args.unknown_noise, args.plot))
    as_recordings = bool(args.data) and not only_clips and holds_recordings(args.data)
    if args.data:
        data = load_data(args, as_recordings)
    else:
        X, y = make_sound_events()
        data = Bunch(data=X, target=y, folds=None, groups=None, annotations=[])
    noises = noise_files([args.noise] if args.noise else [], args.raw_rate)
    for output in (args.csv, args.details, args.report, args.plot):
        check_not_an_input(output, [args.model, *noises, *data.data, *data.annotations])
    results: dict[str, Evaluation | RecordingEvaluation] = {}
    if as_recordings:
        results["Finding events"] = _find_events(args, data, noises)
    else:
        noise = as_source(args.noise, args.raw_rate) if args.noise else make_noise("babble", 20)
        if not (args.data or only_clips):
            results["Finding events"] = _find_synthetic_events(args, data, noise)
        by_method = _label_clips(args, data, noise)
        for name, result in by_method.items():
            results["Labelling clips" + f": {name}" * bool(args.method)] = result
    if args.report:
        write_report(args.report, results, title=f"skser on {args.data or 'synthetic sounds'}")
    return 0


def _check_options(args: Namespace) -> None:
    outputs = [path for path in (args.csv, args.details, args.report, args.plot) if path]
    for output in outputs or [None]:
        check_output(output)
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise ValueError("Two of the outputs name the same file. Give each its own.")
    if args.model and (args.method or args.sample_rate or not args.data):
        raise ValueError("--model needs DATA to score it on, and no --method or --sample-rate.")
    if args.plot:
        import skser.plot  # noqa: F401  # Without Matplotlib, this fails before the work.


def _find_events(args: Namespace, data: Bunch, noises: list[Source]) -> RecordingEvaluation:
    print(f"{describe_data(data, True)}, from {printable(args.data)}")
    print(_describe_test(args, data, by_recording=True), flush=True)
    result = evaluate_recordings(
        load_model(args.model) if args.model else _detector(args),
        data.data,
        data.target,
        noises or None,
        fitted=bool(args.model),
        folds=data.folds,
        groups=data.groups,
        n_folds=args.folds,
        collar=args.collar,
        candidates=bool(args.report),
        random_state=args.seed,
        n_jobs=args.jobs,
    )
    _print_event_scores(result)
    if args.csv:
        save_event_scores(args.csv, result.scores)
    if args.details:
        result.save_csv(args.details)
    return result


def _find_synthetic_events(args: Namespace, clips: Bunch, noise: Source) -> RecordingEvaluation:
    print("Finding events: a detector learns from half of the synthetic clips, and searches")
    print("a recording of the others in noise at 10 dB", flush=True)
    heard, mixed_in = split_noise(noise, clips.data[0].sample_rate)
    model = _detector(args).fit(clips.data[::2], clips.target[::2], noise=heard)
    scene, events = make_scene(
        clips.data[1::2], clips.target[1::2], mixed_in, random_state=args.seed
    )
    result = evaluate_recordings(
        model, [scene], [events], fitted=True, collar=args.collar, candidates=bool(args.report)
    )
    _print_event_scores(result)
    print("\nLabelling clips: ", end="")
    return result


def _label_clips(args: Namespace, clips: Bunch, noise: Source) -> Mapping[str, Evaluation]:
    origin = f"from {printable(args.data)}" if args.data else "synthetic"
    print(f"{describe_data(clips, False)}, {origin}")
    print(_describe_test(args, clips, by_recording=isinstance(clips.data[0], Excerpt)))
    heard = "none of it" if args.unknown_noise else "its first third"
    print(f"Noise: {args.noise or 'synthetic babble'}; the model hears {heard}", flush=True)
    if args.model:
        models = {args.model.name: load_model(args.model).set_params(n_jobs=args.jobs)}
    else:
        models = {name: _method(name, args, clips) for name in args.method or ["skser"]}
    results = {
        name: evaluate(
            model,
            clips.data,
            clips.target,
            noise,
            fitted=bool(args.model),
            folds=clips.folds,
            groups=clips.groups,
            n_folds=args.folds,
            snrs_db=args.snr or (20, 10, 0),
            known=not args.unknown_noise,
            random_state=args.seed,
            n_jobs=args.jobs,
        )
        for name, model in models.items()
    }
    labels = np.unique(clips.target).tolist()
    for name, result in results.items():
        print_table(f"{name}, by class", {label: result.accuracy(label) for label in labels})
    print_table("Accuracy (%)", {name: result.accuracy() for name, result in results.items()})
    if args.csv:
        save_accuracies(args.csv, results)
    if args.details:
        save_details(args.details, results)
    if args.plot:
        from skser import plot

        plot.save(args.plot, plot.accuracy, results)
    return results


def _method(name: str, args: Namespace, clips: Bunch) -> BaseEstimator:
    rate = args.sample_rate
    if rate is None and name != "skser":  # The others cannot choose for themselves.
        rate = choose_sample_rate(list(clips.data), clips.target)
    return make_method(name, rate, args.jobs)


def _detector(args: Namespace) -> SoundEventDetector:
    return SoundEventDetector(sample_rate=args.sample_rate, n_jobs=args.jobs)


def _describe_test(args: Namespace, data: Bunch, by_recording: bool) -> str:
    if args.model:
        return f"Model: {printable(args.model)}"
    columns = [name for name in ("fold", "group") if data[f"{name}s"] is not None]
    if by_recording and "fold" not in columns:
        return "Folds: at random, keeping each recording and group whole"
    return f"Folds: by the {' and '.join(columns)} column" if columns else "Folds: at random"


def _print_event_scores(result: RecordingEvaluation) -> None:
    print(f"An event is right if it has the label, and starts within {result.collar:g} s")
    print(f"\n{result.scores}", flush=True)
