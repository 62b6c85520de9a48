"""Imanirad's particle filter on radial lines (MASc thesis, University of Toronto, 2006, chapter 3)."""

from lvtrack.published.imanirad2006.constants import THESIS, Constants
from lvtrack.published.imanirad2006.method import delineate, is_guided, segment

__all__ = ["THESIS", "Constants", "delineate", "is_guided", "segment"]
