"""`skser detect`: find the events in recordings, or in audio from a pipe."""

import io
import sys
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO, cast

from skser.cli.arguments import min_score_of
from skser.cli.interrupts import InterruptiblePipe
from skser.cli.output import check_output, report, report_all
from skser.datasets.files import check_not_an_input
from skser.loading import load_model
from skser.survey.live import scan_pipe
from skser.survey.scanning import is_one_recording, scan_recordings
from skser.survey.search import make_search
from skser.writing import is_pipe_or_device

_STANDARD_INPUT = Path("-")


def run(args: Namespace) -> int:
    if not any(map(_is_pipe, args.paths)):
        return _scan_files(args)
    if len(args.paths) > 1:
        raise ValueError("A pipe, or - for standard input, must be the only input.")
    return _scan_pipe(args, args.paths[0])


def _scan_files(args: Namespace) -> int:
    is_one_file = args.format == "csv" or is_one_recording(args.paths)
    if is_one_file and not (args.format != "csv" and args.output and args.output.is_dir()):
        check_output(args.output)
    check_not_an_input(args.output, [args.model])
    model = load_model(args.model)
    try:
        scan = scan_recordings(
            model,
            args.paths,
            args.output or (sys.stdout if is_one_file else None),
            format=args.format,
            overwrite=args.overwrite,
            exclude=args.exclude,
            threshold_db=args.threshold,
            min_score=min_score_of(args, model.classes_),
            raw_sample_rate=args.raw_rate,
            n_jobs=args.jobs,
        )
    except KeyboardInterrupt:
        writes_files = not is_pipe_or_device(args.output) if args.output else not is_one_file
        if writes_files and not is_one_recording(args.paths):
            report("Finished recordings are kept. Run the same command to go on.", "interrupted")
        raise
    if scan.n_resumed:
        report(f"{scan.n_resumed} of {len(scan.events)} recordings were done before.", "resumed")
    return report_all(scan.problems.values())


def _scan_pipe(args: Namespace, path: Path) -> int:
    check_output(args.output)
    check_not_an_input(args.output, [args.model])
    model = load_model(args.model)
    search = make_search(model, args.threshold, min_score_of(args, model.classes_), args.exclude)
    is_standard = path == _STANDARD_INPUT
    if is_standard and (sys.stdin is None or sys.stdin.isatty()):
        raise ValueError("Standard input is not a pipe. Send audio to it, as from sox or arecord.")
    with nullcontext(sys.stdin.buffer) if is_standard else path.open("rb") as file:
        pipe = InterruptiblePipe(cast(io.BufferedIOBase, file))
        name, output = "Standard input" if is_standard else str(path), args.output or sys.stdout
        try:
            with pipe.ending_at_interrupt():
                problems = scan_pipe(
                    search, cast(BinaryIO, pipe), name, args.raw_rate, output, args.format
                )
        except ValueError:
            if not pipe.was_interrupted:  # Or Ctrl-C came before the header.
                raise
    return 130 if pipe.was_interrupted else report_all(problems)


def _is_pipe(path: Path) -> bool:
    return path == _STANDARD_INPUT or path.is_fifo() or path.is_char_device() or path.is_socket()
