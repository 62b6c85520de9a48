"""A generated short-axis cine whose borders, motion, volumes and strain are known exactly."""

from lvtrack.phantom.heart import Heart
from lvtrack.phantom.scan import Scan
from lvtrack.phantom.truth import Phantom, make_phantom

__all__ = ["Heart", "Phantom", "Scan", "make_phantom"]
