"""`skser detect`: find the events in a long recording."""

import sys
import warnings
from argparse import Namespace

from skser.audio.damage import DamageWarning
from skser.cli.output import check_output, report
from skser.datasets.files import as_source, check_not_an_input
from skser.detection.events import Event, detect_events
from skser.loading import load_model
from skser.text import open_output, printable, write_csv


def run(args: Namespace) -> int:
    check_output(args.output)
    check_not_an_input(args.output, [args.model, args.recording])
    model = load_model(args.model).set_params(n_jobs=args.jobs)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DamageWarning)
        events = detect_events(
            model,
            as_source(args.recording, args.raw_rate),
            threshold_db=args.threshold,
            min_score=args.min_score,
        )
    with open_output(args.output or sys.stdout) as file:
        if args.format == "csv":
            write_csv(file, Event._fields, events)
        else:
            file.writelines(
                f"{e.onset:.6f}\t{e.offset:.6f}\t{printable(e.label)}\n" for e in events
            )
        file.flush()  # The events come before any message.
    for warning in caught:
        report(warning.message, "error" if warning.category is DamageWarning else "warning")
    return int(any(warning.category is DamageWarning for warning in caught))
