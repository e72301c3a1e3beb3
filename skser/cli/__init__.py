"""The `skser` command."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from skser.cli.arguments import make_parser
from skser.cli.output import report


def run_program() -> int:
    """`main` in a process of its own, where it is free to change the process's settings."""
    # Importing makes millions of objects, which the collector would search again and again.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    status = main()
    if status and sys.stdout:
        try:
            sys.stdout.flush()
        except OSError:  # Python would try again at exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # Or all the objects are searched at exit.
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    args = make_parser().parse_args(argv)
    try:
        # Imported only now, so that --help and usage errors answer at once.
        from skser.parallel import progress_bars

        command = import_module(f"skser.cli.commands.{args.command}")
        with progress_bars(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: report(message, "warning")
            status = command.run(args)
        if sys.stdout:
            sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        return 1
    except (ValueError, OSError, ImportError) as error:
        report(error)
        return 1
    except KeyboardInterrupt:
        return 130
