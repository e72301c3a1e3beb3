"""`skser evaluate`: accuracy in noise, by cross-validation."""

from argparse import Namespace

import numpy as np

from skser.audio.clip import Excerpt
from skser.cli.output import check_output, print_table
from skser.datasets import load_clips, make_noise, make_sound_events
from skser.datasets.files import as_source, check_not_an_input
from skser.evaluation.clips import evaluate
from skser.methods import make_method
from skser.text import open_output, write_csv


def run(args: Namespace) -> int:
    outputs = [path for path in (args.csv, args.plot) if path]
    for output in outputs or [None]:
        check_output(output)
    inputs = [args.noise]
    if args.data:
        clips = load_clips(args.data, raw_sample_rate=args.raw_rate, label_column=args.label_column)
        X, y, splits = clips.data, clips.target, {"folds": clips.folds, "groups": clips.groups}
        inputs += [*X, *clips.annotations]
    else:
        (X, y), splits = make_sound_events(), {}
    for output in outputs:
        check_not_an_input(output, inputs)
    if args.plot and args.plot == args.csv:
        raise ValueError("--csv and --plot name the same file. Give each its own.")
    if args.plot:
        from skser import plot
    noise = as_source(args.noise, args.raw_rate) if args.noise else make_noise("babble", 20)
    labels = np.unique(y).tolist()
    print(
        f"{len(y)} clips in {len(labels)} classes, "
        + (f"from {args.data}" if args.data else "synthetic")
    )
    columns = [name.removesuffix("s") for name, cells in splits.items() if cells is not None]
    if isinstance(X[0], Excerpt) and "fold" not in columns:
        print("Folds: at random, keeping each recording and group whole")
    else:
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
