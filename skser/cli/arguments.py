"""The command line's arguments and help. It imports nothing heavy."""

import argparse
from pathlib import Path
from typing import NoReturn, TypeAlias

from skser import __version__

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
                default=16_000,
                metavar="HZ",
                help="the model hears frequencies up to half this rate (default: 16000)",
            )
        else:
            command.add_argument(
                "-o",
                "--output",
                type=Path,
                metavar="FILE",
                help="write here, not to standard output",
            )
    return parser


def _evaluate(commands: _Commands) -> argparse.ArgumentParser:
    command = commands.add_parser(
        "evaluate",
        help="measure accuracy, clean and in noise",
        description="Cross-validate, and print accuracy clean and in noise, overall and by class.\n"
        "A fold column gives the folds. A group column keeps each source's clips in one fold.",
        epilog="methods:\n" + "\n".join(f"  {name:15}{text}" for name, text in METHODS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = command.add_argument
    add(
        "data",
        nargs="?",
        type=Path,
        metavar="DATA",
        help=f"{_DATA_HELP} (default: synthetic clips)",
    )
    add(
        "--noise",
        type=Path,
        metavar="FILE",
        help="a noise-only recording: the model hears its first third, and the rest is mixed into "
        "the test clips (default: synthetic babble)",
    )
    add("--unknown-noise", action="store_true", help="let the model hear none of the noise")
    add("--method", nargs="+", choices=METHODS, default=["skser"], metavar="NAME", help="see below")
    add("--snr", nargs="+", type=float, default=[20, 10, 0], metavar="DB", help="default: 20 10 0")
    add("--folds", type=int, default=5, metavar="N", help="without a fold column (default: 5)")
    add("--seed", type=int, default=0, help="chooses the folds and noise excerpts (default: 0)")
    add("--csv", type=Path, metavar="FILE", help="also write the results as CSV")
    add(
        "--plot",
        type=_picture,
        metavar="FILE",
        help="also draw accuracy against SNR (PNG, SVG or PDF)",
    )
    return command


def _train(commands: _Commands) -> argparse.ArgumentParser:
    summary = "fit the recommended model to all the clips, and save it"
    command = commands.add_parser("train", help=summary, description=f"{summary.capitalize()}.")
    add = command.add_argument
    add("data", type=Path, metavar="DATA", help=_DATA_HELP)
    add("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    add(
        "--noise",
        type=Path,
        nargs="+",
        action="extend",
        metavar="FILE",
        help="noise-only recordings of the place where the model will listen",
    )
    return command


def _predict(commands: _Commands) -> argparse.ArgumentParser:
    command = commands.add_parser(
        "predict",
        help="label clips",
        description="Print CSV with file, label and score (the label's probability). A bad file is "
        "named on standard error, the others are still labelled, and the status is 1.",
    )
    command.add_argument("model", type=Path, metavar="MODEL", help="a file from `skser train`")
    command.add_argument(
        "paths",
        type=Path,
        nargs="+",
        metavar="FILE_OR_FOLDER",
        help="folders are searched to any depth",
    )
    return command


def _detect(commands: _Commands) -> argparse.ArgumentParser:
    command = commands.add_parser(
        "detect",
        help="find and label the events in a long recording",
        description="Print CSV with onset and offset in seconds, label and score.",
    )
    add = command.add_argument
    add("model", type=Path, metavar="MODEL", help="a file from `skser train`")
    add("recording", type=Path, metavar="RECORDING", help="an audio file of any length")
    add("--format", choices=("csv", "audacity"), default="csv", help="audacity gives a label track")
    add(
        "--threshold",
        type=float,
        default=5.0,
        metavar="DB",
        help="how far an event must rise above the noise's peaks; lower finds more (default: 5)",
    )
    add(
        "--min-score",
        type=float,
        default=0.5,
        metavar="P",
        help="the least score kept (default: 0.5)",
    )
    return command


def _picture(text: str) -> Path:
    if not text.lower().endswith((".png", ".svg", ".pdf")):
        raise argparse.ArgumentTypeError("must end in .png, .svg or .pdf")
    return Path(text)


def _jobs(text: str) -> int:
    if not (text == "-1" or (text.isdecimal() and int(text) > 0)):
        raise argparse.ArgumentTypeError("must be 1 or more, or -1 for all cores")
    return int(text)
