"""`python -m lvtrack`."""

from lvtrack.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
