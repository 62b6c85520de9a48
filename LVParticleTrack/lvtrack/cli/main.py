"""The entry point of `lvtrack`."""

import io
import os
import sys
from collections.abc import Sequence

from lvtrack.cli.arguments import parser
from lvtrack.cli.tuning import tune_process
from lvtrack.runtime import workers
from lvtrack.runtime.explain import explain, trace, without_warnings

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    arguments = parser().parse_args(argv)
    tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A redirected Windows console cannot spell every file name.
        sys.stdout.reconfigure(errors="replace")
    try:
        from lvtrack.cli import commands

        workers.count()  # A bad LVTRACK_THREADS is refused before any work.

        with without_warnings():
            return getattr(commands, arguments.command)(arguments)
    except KeyboardInterrupt:
        print("lvtrack: interrupted.", file=sys.stderr)
        return _INTERRUPTED
    except Exception as error:
        if os.environ.get("LVTRACK_DEBUG"):
            print(trace(error), file=sys.stderr)
        print(f"lvtrack: error: {explain(error)}", file=sys.stderr)
        return 1


def program() -> None:
    """`main`, as a process."""
    sys.exit(main())
