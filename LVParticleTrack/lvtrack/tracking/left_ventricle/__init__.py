"""The default method: one particle filter over the whole ventricle, on a learned observation model."""

from lvtrack.tracking.left_ventricle.tracker import segment

__all__ = ["segment"]
