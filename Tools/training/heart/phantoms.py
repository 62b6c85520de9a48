"""Phantoms of many sizes, with exact labels.

Their fat lies in one smooth mass, and their atria start abruptly. A network that has seen only real hearts takes both
for a dilated right ventricle.
"""

from collections.abc import Iterator

import numpy as np

from lvtrack.model.contours import CAVITY, MYOCARDIUM
from lvtrack.observation.heart import Region
from lvtrack.phantom import Heart, Phantom, make_phantom
from lvtrack.phantom.section import Section
from training.exams import PIXEL_MM
from training.heart.labels import SIDE, LabelledCine

_COUNT = 40
_EVEN_DEPTH_MM = -2.0
"""The real images' depths are such that experts count half of those at this one."""
_ABRUPT_MM = 6.0
"""The phantom's right heart has no slice between atrium and ventricle, so none reads nearer the valve than this."""
_VESSELS = {
    "right atrium": Region.RIGHT_ATRIUM,
    "pulmonary trunk": Region.PULMONARY_ARTERY,
    "aorta": Region.LEFT_ATRIUM_OR_AORTA,
}


def labelled_phantoms() -> Iterator[LabelledCine]:
    rng = np.random.default_rng(0)
    for seed in range(1, _COUNT + 1):
        contraction = rng.uniform(0.15, 0.78)
        heart = Heart(
            radius_mm=rng.uniform(19, 35),
            length_mm=rng.uniform(64, 96),
            wall_mm=rng.uniform(6, 14),
            contraction=contraction,
            descent_mm=contraction * rng.uniform(10, 28),
        )
        spacing_mm = rng.uniform(7.5, 11)
        slices = round(heart.length_mm / spacing_mm) + 4
        options = {"matrix": SIDE, "pixel_mm": PIXEL_MM, "spacing_mm": spacing_mm, "slices": slices, "seed": seed}
        yield _labelled(make_phantom(heart, frames=2, **options))


def _labelled(phantom: Phantom) -> LabelledCine:
    heart, scan, grid = phantom.heart, phantom.scan, phantom.cine.grid
    slice_depths_mm = scan.depths_mm(heart.length_mm)
    mitral_mm = slice_depths_mm - heart.descent_mm * phantom.squeeze[:, None]
    tricuspid_mm = np.copysign(np.maximum(np.abs(mitral_mm), _ABRUPT_MM), mitral_mm)
    depth_mm = np.stack([mitral_mm, tricuspid_mm], axis=-1) + _EVEN_DEPTH_MM
    images = (255 * phantom.cine.images / phantom.cine.images.max()).astype(np.uint8)
    cine = LabelledCine.unlabelled("phantom", images, depth_mm, phantom.squeeze)

    plane_mm = np.moveaxis(np.mgrid[:SIDE, :SIDE][::-1], 0, -1) * PIXEL_MM
    x_mm, y_mm, _ = np.moveaxis(scan.to_heart(grid.to_lps(plane_mm, 0)), -1, 0)
    for image in np.ndindex(images.shape[:2]):
        section = Section(heart, x_mm, y_mm, slice_depths_mm[image[1]], phantom.squeeze[image[0]], PIXEL_MM)
        left = phantom.contours.image_labels((image[0], image[1]))
        cine.known[image] = True
        cine.inside[image][Region.LEFT_VENTRICLE] = left == CAVITY
        cine.inside[image][Region.LEFT_WALL] = left == MYOCARDIUM
        if section.has_right_ventricle:
            cine.inside[image][: Region.OUTFLOW_TRACT] = (section.inside_right_ventricle_mm() > 0) & (left == 0)
        if section.level < 0:
            for name, inside_mm in section.inside_vessels_mm().items():
                cine.inside[image][_VESSELS[name]] = inside_mm > 0
            cine.known[image][Region.LEFT_ATRIUM_OR_AORTA] = cine.inside[image][Region.LEFT_ATRIUM_OR_AORTA]
    return cine
