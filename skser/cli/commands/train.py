"""`skser train`: fit a detector, which also labels clips, and save it."""

from argparse import Namespace

from skser.cli.inputs import describe_data, load_data, noise_files
from skser.cli.output import check_output
from skser.datasets.files import check_not_an_input
from skser.datasets.recordings import holds_recordings
from skser.detection.detector import SoundEventDetector
from skser.writing import is_pipe_or_device


def run(args: Namespace) -> int:
    check_output(args.output)
    as_recordings = holds_recordings(args.data)
    data, noise = load_data(args, as_recordings), noise_files(args.noise or [], args.raw_rate)
    check_not_an_input(args.output, [*data.data, *data.annotations, *noise])
    model = SoundEventDetector(sample_rate=args.sample_rate, n_jobs=args.jobs)
    model.fit(data.data, data.target, noise=noise or None).set_params(n_jobs=-1).save(args.output)
    if not is_pipe_or_device(args.output):  # The model may be on standard output.
        print(f"Saved {args.output}: {describe_data(data, as_recordings)}")
    return 0
