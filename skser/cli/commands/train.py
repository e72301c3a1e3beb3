"""`skser train`: fit the recommended model, and save it."""

from argparse import Namespace

from skser.cli.output import check_output
from skser.datasets import load_clips
from skser.datasets.files import as_source, check_not_an_input
from skser.sound_event_classifier import SoundEventClassifier
from skser.writing import is_pipe_or_device


def run(args: Namespace) -> int:
    check_output(args.output)
    clips = load_clips(args.data, raw_sample_rate=args.raw_rate, label_column=args.label_column)
    noise = args.noise and [as_source(file, args.raw_rate) for file in args.noise]
    check_not_an_input(args.output, [*clips.data, *clips.annotations, *(args.noise or [])])
    model = SoundEventClassifier(sample_rate=args.sample_rate, n_jobs=args.jobs)
    model.fit(clips.data, clips.target, noise=noise).set_params(n_jobs=-1).save(args.output)
    if not is_pipe_or_device(args.output):  # The model may be on standard output.
        print(f"Saved {args.output}: {len(clips.data)} clips in {len(model.classes_)} classes")
    return 0
