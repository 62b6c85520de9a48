"""The entry point of `lvtrack`."""

import io
import os
import sys
from collections.abc import Sequence

from lvtrack.cli.arguments import parser
from lvtrack.explain import explain

_BLAS_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    arguments = parser().parse_args(argv)
    # The engine spreads its own work over the cores. BLAS reads these once, when NumPy is first imported.
    for name in _BLAS_THREADS:
        os.environ.setdefault(name, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A redirected Windows console cannot spell every file name.
    try:
        from lvtrack.cli import commands

        return getattr(commands, arguments.command)(arguments)
    except KeyboardInterrupt:
        print("lvtrack: interrupted.", file=sys.stderr)
        return _INTERRUPTED
    except Exception as error:
        if os.environ.get("LVTRACK_DEBUG"):
            raise
        print(f"lvtrack: error: {explain(error)}", file=sys.stderr)
        return 1
