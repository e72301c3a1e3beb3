"""`skser predict`: label clips with a saved model."""

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from skser.audio.clip import Clip
from skser.audio.gate import load
from skser.cli.output import check_output, report
from skser.clip_model import ClipModel
from skser.datasets.files import as_source, check_not_an_input, find_audio
from skser.loading import load_model
from skser.parallel import parallel_map
from skser.protocols import Label
from skser.text import open_output, write_csv


def run(args: Namespace) -> int:
    check_output(args.output)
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
    check_not_an_input(args.output, [args.model, *files])
    results = list(parallel_map(partial(_label_file, model, args.raw_rate), files, args.jobs))
    rows = [result for result in results if isinstance(result, tuple)]
    if rows or args.output is None:  # A mistyped input must not replace the old results.
        with open_output(args.output or sys.stdout) as file:
            write_csv(file, ["file", "label", "score"], rows)
    problems += [result for result in results if isinstance(result, str)]
    for problem in problems:
        report(problem)
    return int(bool(problems))


def _label_file(
    model: ClipModel, raw_rate: int | None, file: Path
) -> tuple[str, Label, float] | str:
    """The file's row, or what is wrong with it."""
    try:
        clip = Clip(*load(as_source(file, raw_rate), model.sample_rate_, "The clip"))
    except (ValueError, OSError) as error:
        return str(error)
    probabilities = model.predict_proba([clip])[0]
    return str(file), model.classes_.tolist()[probabilities.argmax()], float(probabilities.max())
