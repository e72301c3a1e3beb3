"""The command line's arguments and help. It imports nothing heavy."""

import argparse
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, TypeAlias

from skser import __version__

if TYPE_CHECKING:
    from skser.detection.stream import MinScore

METHODS = {
    "skser": "SoundEventClassifier, the recommended model",
    "spd": "SPD image features and a missing-feature kNN",
    "sif-svm": "spectrogram image features and an SVM",
    "mfcc-svm": "13 mean MFCCs and an SVM",
    "maps": "pursuit maps and MFCCs, HKWDA and sparse classification",
    "maps-only": "the same without MFCCs",
    "maps-src": "maps and MFCCs, sparse classification alone",
    "maps-only-src": "the same without MFCCs",
}
_FOLDERS_HELP = "folders are searched to any depth"
_DATA_HELP = (
    "a folder with one subfolder for each class; a CSV table with file and label columns, or a "
    "folder that holds one as labels.csv; the root of ESC-50 or UrbanSound8K; "
    "or annotated recordings, as a folder with Audacity or Raven files or a table of events"
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


_Commands: TypeAlias = "argparse._SubParsersAction[_Parser]"


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="skser", description="Recognise sound events in noise.")
    parser.add_argument("--version", action="version", version=f"skser {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for add_command in (_evaluate, _train, _predict, _detect):
        command = add_command(commands)
        command.add_argument(
            "--jobs",
            type=_jobs,
            default=-1,
            metavar="N",
            help="threads (default: one for each core)",
        )
        command.add_argument(
            "--raw-rate", type=int, metavar="HZ", help="the rate of headerless 16-bit .raw files"
        )
        if add_command in (_evaluate, _train):
            command.add_argument(
                "--label-column", metavar="NAME", help="the column of labels, if that is unclear"
            )
            command.add_argument(
                "--sample-rate",
                type=int,
                metavar="HZ",
                help="the model hears frequencies up to half this rate (default: from the files)",
            )
    return parser


def _evaluate(commands: _Commands) -> argparse.ArgumentParser:
    command = commands.add_parser(
        "evaluate",
        help="measure how well clips are labelled, or events found",
        description="Cross-validate, or score a saved model. For clips, print accuracy clean and\n"
        "in noise. For annotated recordings, print precision, recall and F1.\n"
        "A fold column gives the folds. A group column keeps each source in one fold.",
        epilog="methods:\n" + "\n".join(f"  {name:15}{text}" for name, text in METHODS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = command.add_argument
    add(
        "data",
        nargs="?",
        type=Path,
        metavar="DATA",
        help=f"{_DATA_HELP} (default: synthetic clips and a synthetic recording)",
    )
    add(
        "--noise",
        type=Path,
        metavar="FILE",
        help="a noise-only recording: the model hears its first third, and the rest is mixed into "
        "the test clips (default: synthetic babble); a detector trains on all of it",
    )
    add("--model", type=Path, metavar="MODEL", help="score this saved model, and train none")
    add("--report", type=Path, metavar="FILE", help="also write a web page, with the worst errors")
    add("--details", type=Path, metavar="FILE", help="also write a CSV row for each clip or event")
    add(
        "--collar",
        type=float,
        default=0.2,
        metavar="SECONDS",
        help="how near its true onset an event must start (default: 0.2)",
    )
    add(
        "--clips",
        action="store_true",
        help="label annotated events as cut clips, and do not search for them; --method, --snr, "
        "--unknown-noise and --plot imply this",
    )
    add("--unknown-noise", action="store_true", help="let the model hear none of the noise")
    add("--method", nargs="+", choices=METHODS, metavar="NAME", help="see below")
    add("--snr", nargs="+", type=float, metavar="DB", help="default: 20 10 0")
    add("--folds", type=int, default=5, metavar="N", help="without a fold column (default: 5)")
    add("--seed", type=int, default=0, help="chooses the folds and noise excerpts (default: 0)")
    add("--csv", type=Path, metavar="FILE", help="also write the printed figures as CSV")
    add(
        "--plot",
        type=_picture,
        metavar="FILE",
        help="also draw accuracy against SNR (PNG, SVG or PDF)",
    )
    return command


def _train(commands: _Commands) -> argparse.ArgumentParser:
    summary = "fit a model to clips or annotated recordings, and save it"
    command = commands.add_parser("train", help=summary, description=f"{summary.capitalize()}.")
    add = command.add_argument
    add("data", type=Path, metavar="DATA", help=_DATA_HELP)
    add("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    add(
        "--noise",
        type=Path,
        nargs="+",
        action="extend",
        metavar="FILE_OR_FOLDER",
        help="recordings of the place where the model will listen, without the sounds to be found",
    )
    return command


def _predict(commands: _Commands) -> argparse.ArgumentParser:
    command = commands.add_parser(
        "predict",
        help="label clips",
        description="Print CSV with file, label and score (the label's probability). The label "
        "is empty for a clip of no trained class. A bad file is named on standard error, "
        "the others are still labelled, and the status is 1.",
    )
    add = command.add_argument
    add("model", type=Path, metavar="MODEL", help="a file from `skser train`")
    add("paths", type=Path, nargs="+", metavar="FILE_OR_FOLDER", help=_FOLDERS_HELP)
    add("--closed-set", action="store_true", help="give every clip its most probable class")
    add("--noise", type=Path, metavar="FILE", help="a noise-only recording from the clips' site")
    add("-o", "--output", type=Path, metavar="FILE", help="write here, not to standard output")
    return command


def _detect(commands: _Commands) -> argparse.ArgumentParser:
    command = commands.add_parser(
        "detect",
        help="find and label the events in recordings or a live stream",
        description="Print CSV with onset and offset in seconds, label and score, and for several "
        "recordings the file. A bad file is named on standard error, the others are still scanned, "
        "and the status is 1. If a scan that writes files is interrupted, the same command resumes "
        "it.",
    )
    add = command.add_argument
    add("model", type=Path, metavar="MODEL", help="a file from `skser train`")
    add(
        "paths",
        type=Path,
        nargs="+",
        metavar="PATH",
        help=f"recordings of any length; {_FOLDERS_HELP}; or one named pipe, or - for standard "
        "input, with WAV or --raw-rate samples",
    )
    add(
        "--format",
        choices=("csv", "audacity", "raven"),
        default="csv",
        help="of several recordings, each gets its own Audacity label track or Raven selection "
        "table, beside it or in the folder -o",
    )
    add("-o", "--output", type=Path, metavar="PATH", help="write to this file or folder")
    add("--overwrite", action="store_true", help="replace the tracks or tables that are there")
    add(
        "--exclude",
        nargs="+",
        action="extend",
        default=[],
        metavar="LABEL",
        help="classes to leave out",
    )
    add(
        "--threshold",
        type=float,
        default=5.0,
        metavar="DB",
        help="for a model that is not a detector: how far an event must rise above the noise's "
        "peaks; lower finds more (default: 5)",
    )
    add(
        "--min-score",
        type=_class_score,
        action="append",
        default=[],
        metavar="[LABEL=]P",
        help="the least score kept, for one class or for the rest; repeat it as needed (default: "
        "the model's own)",
    )
    return command


def min_score_of(args: argparse.Namespace, classes: Iterable[object]) -> "MinScore":
    """The values of --min-score, as `detect_events` takes them."""
    scores = dict(args.min_score)
    rest = scores.pop(None, None)
    if scores and rest is not None:
        return dict.fromkeys(map(str, classes), rest) | scores
    return scores or rest


def _class_score(text: str) -> tuple[str | None, float]:
    label, equals, number = text.rpartition("=")
    with suppress(ValueError):
        if 0 <= float(number) <= 1:
            return label if equals else None, float(number)
    raise argparse.ArgumentTypeError("must be a score from 0 to 1, such as 0.7 or owl=0.7")


def _picture(text: str) -> Path:
    if not text.lower().endswith((".png", ".svg", ".pdf")):
        raise argparse.ArgumentTypeError("must end in .png, .svg or .pdf")
    return Path(text)


def _jobs(text: str) -> int:
    if not (text == "-1" or (text.isdecimal() and int(text) > 0)):
        raise argparse.ArgumentTypeError("must be 1 or more, or -1 for all cores")
    return int(text)
