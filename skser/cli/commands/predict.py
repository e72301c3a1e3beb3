"""`skser predict`: label clips with a saved model."""

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from skser.audio.clip import Clip
from skser.audio.gate import load, load_noise
from skser.classifiers.base import best_labels
from skser.cli.output import check_output, report_all
from skser.clip_model import ClipModel
from skser.datasets.files import as_source, check_not_an_input, expand_folders
from skser.evaluation.rates import heard_rate
from skser.loading import load_model
from skser.parallel import parallel_map
from skser.protocols import Label
from skser.text import open_output, write_csv


def run(args: Namespace) -> int:
    check_output(args.output)
    model = load_model(args.model).set_params(n_jobs=None)
    files, problems = expand_folders(args.paths)
    check_not_an_input(args.output, [args.model, args.noise, *files])
    rate = heard_rate(model)
    noise = args.noise and Clip(load_noise(as_source(args.noise, args.raw_rate), rate), rate)
    label_file = partial(_label_file, model, noise, args.closed_set, args.raw_rate)
    results = parallel_map(label_file, files, args.jobs)
    rows = [result for result in results if isinstance(result, tuple)]
    if rows or args.output is None:  # A mistyped input must not replace the old results.
        with open_output(args.output or sys.stdout) as file:
            write_csv(file, ["file", "label", "score"], rows)
    return report_all([*problems.values(), *(r for r in results if isinstance(r, str))])


def _label_file(
    model: ClipModel,
    noise: Clip | None,
    closed_set: bool,
    raw_rate: int | None,
    file: Path,
) -> tuple[str, Label | None, float] | str:
    """The file's row, or what is wrong with it."""
    try:
        clip = Clip(*load(as_source(file, raw_rate), heard_rate(model), "The clip"))
    except (ValueError, OSError) as error:
        return str(error)
    answer = model.assess([clip], noise)
    label = best_labels(answer.probabilities, model.classes_).item()
    is_named = closed_set or answer.accepted[0]
    return str(file), label if is_named else None, float(answer.probabilities.max())
