"""The segmentation step of Zhu, Yan, Papademetris, Sinusas and Duncan's joint method (sections 3, 4 and 7)."""

from lvtrack.published.zhu2008.sequence import segment
from lvtrack.published.zhu2008.start import start_from_labels

__all__ = ["segment", "start_from_labels"]
