"""The `skser` command."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from skser.cli.arguments import make_parser
from skser.cli.output import report


def run_program() -> int:
    """`main` in a process of its own, where it is free to tune the garbage collector."""
    # Importing makes millions of objects, which the collector would search again and again.
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()  # Or they are all searched at exit.
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    args = make_parser().parse_args(argv)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        # Imported only now, so that --help and usage errors answer at once.
        from skser.parallel import progress_bars

        command = import_module(f"skser.cli.commands.{args.command}")
        with progress_bars(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: report(message, "warning")
            status = command.run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, OSError, ImportError) as error:
        report(error)
        return 1
    except KeyboardInterrupt:
        return 130
