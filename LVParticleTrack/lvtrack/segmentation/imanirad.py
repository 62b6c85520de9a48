"""The public names of `lvtrack.published.imanirad2006`."""

from lvtrack.published.imanirad2006 import THESIS, Constants, segment

__all__ = ["THESIS", "Constants", "segment"]
