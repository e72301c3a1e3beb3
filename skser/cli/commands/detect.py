"""`skser detect`: find the events in a long recording."""

from argparse import Namespace

from skser.cli.output import check_output, open_output, printable, write_csv
from skser.datasets.loading import as_source
from skser.detection.events import Event, detect_events
from skser.sound_event_classifier import load_model


def run(args: Namespace) -> int:
    check_output(args.output, [args.model, args.recording])
    model = load_model(args.model).set_params(n_jobs=args.jobs)
    events = detect_events(
        model,
        as_source(args.recording, args.raw_rate),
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
