"""The joint method of Zhu, Yan, Papademetris, Sinusas and Duncan (2008).

`delineate` is its segmentation, the S-step. `t_step` is its motion, which `lvtrack.motion` calls.
"""

from lvtrack.published.zhu2008.method import delineate
from lvtrack.published.zhu2008.s_step import segment
from lvtrack.published.zhu2008.start import start_from_labels

__all__ = ["delineate", "segment", "start_from_labels"]
