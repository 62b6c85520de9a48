"""Motion with a known answer, and the demons baseline. The motion benchmark and the tests share them."""

from itertools import pairwise

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial import ConvexHull

from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours
from lvtrack.published.zhu2008.boundary_elements import ElasticBody


def hollow_sphere_errors(points: int) -> tuple[float, float, float]:
    """Relative errors against Lame's pressurised sphere, with this many nodes on each of its two surfaces.

    They are of the mid-wall displacement and of the traction when the boundary's displacement is given, and of the
    boundary's displacement when the pressure is given.
    """
    inner_mm, outer_mm, ratio = 20.0, 30.0, 0.3
    height, angle = 1 - (2 * np.arange(points) + 1) / points, np.pi * (1 + 5**0.5) * np.arange(points)
    unit = np.column_stack([np.sqrt(1 - height**2) * np.cos(angle), np.sqrt(1 - height**2) * np.sin(angle), height])
    triangles = ConvexHull(unit).simplices
    triangles = np.where(np.linalg.det(unit[triangles])[:, None] > 0, triangles, triangles[:, ::-1])
    nodes_mm = np.vstack([inner_mm * unit, outer_mm * unit])
    body = ElasticBody(nodes_mm, np.vstack([triangles[:, ::-1], triangles + points]), ratio)

    def exact_mm(at_mm: np.ndarray) -> np.ndarray:
        radius_mm = np.linalg.norm(at_mm, axis=1, keepdims=True)
        growth = (1 - 2 * ratio) / (2 + 2 * ratio) + outer_mm**3 / (4 * radius_mm**3)
        return (at_mm * growth * inner_mm**3 / (outer_mm**3 - inner_mm**3)).ravel()

    def error(found: np.ndarray, exact: np.ndarray) -> float:
        return float(np.linalg.norm(found - exact) / np.linalg.norm(exact))

    traction, pressure = body.traction_operator(), np.vstack([unit, 0 * unit]).ravel()
    middle_mm = unit * (inner_mm + outer_mm) / 2
    return (
        error(body.interior_operator(middle_mm, traction) @ exact_mm(nodes_mm), exact_mm(middle_mm)),
        error(traction @ exact_mm(nodes_mm), pressure),
        error(np.linalg.lstsq(traction, pressure, rcond=1e-9)[0], exact_mm(nodes_mm)),
    )


def demons_tracks_mm(cine: Cine, contours: Contours, points_mm: np.ndarray) -> np.ndarray:
    """(frames, n, 3) LPS points carried from frame to frame by SimpleITK's 3-D demons, on a box round the ventricle."""
    grid = cine.grid
    reach = grid.from_lps(contours.points_lps("epi")[contours.present("epi")])[0].reshape(-1, 2) / grid.pixel_mm
    (left, top), (right, bottom) = np.maximum(reach.min(axis=0).astype(int) - 10, 0), reach.max(axis=0).astype(int) + 10
    spacing_mm = np.append(grid.pixel_mm, grid.slice_spacing_mm)
    volumes = [sitk.GetImageFromArray(volume[:, top:bottom, left:right]) for volume in cine.images]
    for volume in volumes:
        volume.SetSpacing(spacing_mm.tolist())
        volume.SetOrigin((spacing_mm * [left, top, 0]).tolist())
    demons = sitk.FastSymmetricForcesDemonsRegistrationFilter()
    demons.SetNumberOfIterations(30)
    demons.SetStandardDeviations((3.0 / spacing_mm).tolist())
    tracks_mm = [np.column_stack(grid.from_lps(points_mm)) * [1, 1, spacing_mm[2]]]
    for before, after in pairwise(volumes):
        field = sitk.GetArrayFromImage(demons.Execute(before, after))
        index = (tracks_mm[-1] / spacing_mm - [left, top, 0]).T[::-1]
        step_mm = [ndimage.map_coordinates(field[..., axis], index, order=1, mode="nearest") for axis in range(3)]
        tracks_mm.append(tracks_mm[-1] + np.transpose(step_mm))
    return np.array([grid.to_lps(track[:, :2], track[:, 2] / spacing_mm[2]) for track in tracks_mm])
