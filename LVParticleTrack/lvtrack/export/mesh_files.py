"""The meshes as VTK files that carry the wall's values, with the lists by which ParaView plays them."""

import json
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from lvtrack.export.meshes import Mesh, at_points, surface
from lvtrack.export.naming import border_name
from lvtrack.model import wall
from lvtrack.model.definitions import DIRECTIONS
from lvtrack.model.result import Result


def mesh_files(result: Result) -> dict[str, bytes]:
    """By file name."""
    cine = result.cine
    times = range(cine.frames) if cine.times_ms is None else cine.times_ms.tolist()
    files = {}
    series = defaultdict(list)
    for frame, time in enumerate(times):
        for border, content in _surfaces(result, frame):
            name = f"{border}-{frame:03d}.vtk"
            files[f"meshes/{name}"] = content
            series[border].append({"name": name, "time": time})
    for border, steps in series.items():
        listing = {"file-series-version": "1.0", "files": steps}
        files[f"meshes/{border}.vtk.series"] = json.dumps(listing).encode()
    return files


def vtk_file(mesh: Mesh, title: str, arrays: dict[str, np.ndarray]) -> bytes:
    """A legacy binary `.vtk` file, with a value of each array at each point. Slicer reads `SPACE=` in its title."""
    points = len(mesh.points_mm)
    cells = np.column_stack([np.full(len(mesh.triangles), 3), mesh.triangles])
    parts = [
        f"# vtk DataFile Version 4.2\n{title} SPACE=LPS\nBINARY\nDATASET POLYDATA".encode(),
        f"POINTS {points} float".encode(),
        mesh.points_mm.astype(">f4").tobytes(),
        f"POLYGONS {len(cells)} {cells.size}".encode(),
        cells.astype(">i4").tobytes(),
    ]
    if arrays:  # Readers take every array of a field, but only the first of several scalars.
        parts.append(f"POINT_DATA {points}\nFIELD wall {len(arrays)}".encode())
    for name, values in arrays.items():
        vtk_type, dtype = ("int", ">i4") if values.dtype.kind == "i" else ("float", ">f4")
        parts.append(f"{name} 1 {points} {vtk_type}".encode())
        parts.append(values.astype(dtype).tobytes())
    return b"\n".join([*parts, b""])


def _surfaces(result: Result, frame: int) -> Iterator[tuple[str, bytes]]:
    """The name and the file of each border that the frame has. The left ventricle's carry its wall's values."""
    lv = result.delineation.lv
    wall_values = _wall_values(result, frame)
    for chamber in result.delineation.in_view().values():
        for tissue in chamber.structure.tissues:
            mesh = surface(chamber, tissue.border, frame)
            if not mesh.triangles.size:
                continue
            title = f"{tissue.name}, frame {frame}."
            arrays = {}
            if chamber is lv:
                title = f"{tissue.border}cardium, frame {frame}. "
                title += f"The papillary muscles inside it count as {result.settings.papillary}."
                for name, values in wall_values.items():
                    arrays[name] = at_points(values, lv, tissue.border, frame)
            yield border_name(chamber.structure, tissue.border), vtk_file(mesh, title, arrays)


def _wall_values(result: Result, frame: int) -> dict[str, np.ndarray]:
    """(slices, lines) by name."""
    rings = result.delineation.lv.compact
    measures = result.measures
    thickness_mm = wall.thickness_mm(rings, frame)
    values = {"thickness_mm": thickness_mm}
    if "insertion_rad" in measures.by_key:
        values["segment"] = wall.segment_numbers(rings, frame, measures.insertion_rad, measures.segment_sense)
    for direction in DIRECTIONS:
        if strain := getattr(result.strain, direction, None):
            strain_percent = strain.wall_percent[frame]
            values[f"{direction}_percent"] = np.where(np.isnan(thickness_mm), np.nan, strain_percent)
    return values
