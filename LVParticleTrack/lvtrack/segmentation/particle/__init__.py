"""The default method: a particle filter over a learned observation model."""

from lvtrack.segmentation.particle.tracker import segment

__all__ = ["segment"]
