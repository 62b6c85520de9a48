from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import lvtrack
from lvtrack import pipeline
from lvtrack.cli.main import main
from lvtrack.export.stl import stl_files
from lvtrack.model.delineation import Delineation
from made_results import exact_result, small_phantom, tilted_result, write_cine


def triangles_mm(content):
    facets = np.frombuffer(content, [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")], offset=84)
    assert len(facets) == int.from_bytes(content[80:84], "little") and not content.startswith(b"solid")
    return facets["corners"].astype(float)


def closed_volume_ml(content):
    """Each edge must be run once each way, as a reader joins them: by their ends' positions."""
    corners = triangles_mm(content)
    edges = Counter((tuple(triangle[i - 1]), tuple(triangle[i])) for triangle in corners for i in range(3))
    assert set(edges.values()) == {1} and all((end, start) in edges for start, end in edges)
    return np.linalg.det(corners).sum() / 6000


def test_both_ventricles_are_closed_on_every_frame_and_a_later_save_keeps_them(tmp_path):
    path = write_cine(tmp_path / "cine.nii.gz", small_phantom(frames=2))
    assert main(["run", str(path), "-o", str(tmp_path / "out"), "--stl"]) == 0
    result = lvtrack.load(tmp_path / "out")
    lvtrack.save(result, tmp_path / "again")
    measures = result.measures
    volumes_ml = {"endo": measures.cavity_ml, "epi": measures.cavity_ml + measures.wall_ml, "rv": measures.rv_cavity_ml}
    for name, curve_ml in volumes_ml.items():
        found_ml = [closed_volume_ml((tmp_path / f"again/stl/{name}-00{frame}.stl").read_bytes()) for frame in (0, 1)]
        assert found_ml == pytest.approx(curve_ml, rel=0.06)
    lvtrack.save(result, tmp_path / "out", stl=False)
    assert not list(tmp_path.glob("out/stl/*"))


def test_a_part_slice_and_an_open_wall_leave_the_surfaces_closed():
    assert min(map(closed_volume_ml, stl_files(tilted_result()).values())) > 30


def test_a_slice_from_another_breath_hold_is_put_back_in_line():
    straight = exact_result()
    centre_mm = straight.contours.centre_mm.copy()
    centre_mm[:, 4] += [6, -4]
    shifted = Delineation.from_lines(replace(straight.contours, centre_mm=centre_mm))
    files = stl_files(pipeline.measure(straight.exam, straight.edits, straight.settings, shifted))
    for name, content in stl_files(straight).items():
        assert np.abs(triangles_mm(files[name]) - triangles_mm(content)).max() < 0.2
