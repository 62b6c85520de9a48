"""The T-step as users reach it."""

import json
from dataclasses import replace

import numpy as np
import pytest

import lvtrack
from lvtrack.cli.main import main
from lvtrack.measures.deformation import add_deformation
from lvtrack.model.settings import Settings
from lvtrack.motion import tracking
from lvtrack.phantom import Heart
from lvtrack.published.zhu2008 import boundary_elements, t_step
from made_results import read_table, write_cine
from motion.exact import measured, small_phantom, with_frames

ZHU = Settings(method="zhu2008", strain=True)


@pytest.fixture
def calls(monkeypatch):
    """The names of the parts that have run, of the two estimates of motion."""
    names = set()

    def record(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: names.add(name) or original(*given))

    record(t_step, "match")
    record(boundary_elements.ElasticBody, "traction_operator")
    record(tracking, "fit")
    return names


def test_the_command_line_runs_the_paper_s_motion_and_says_what_it_gives(tmp_path, calls):
    phantom = small_phantom(frames=8)
    write_cine(tmp_path / "cine.nii.gz", phantom)
    folder = tmp_path / "out"
    command = ["run", str(tmp_path / "cine.nii.gz"), "-o", str(folder), "--method", "zhu2008", "--strain"]
    assert main(command) == 0
    assert calls == {"match", "traction_operator"}

    report = (folder / "report.html").read_text("utf-8")
    assert "robust point matching" in report and "fitting a nearly incompressible" not in report
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics["gcs_percent"] == pytest.approx(phantom.global_strain_percent()[:, 0].min(), abs=3)
    assert metrics["peak_twist_deg"] is None and metrics["gcs_interval_percent"] is None
    assert "zhu2008" in metrics["unavailable"]["peak_twist_deg"]
    assert "zhu2008" in metrics["unavailable"]["gcs_interval_percent"]
    assert "method-bias" in [flag["code"] for flag in metrics["flags"]]
    assert len(read_table(folder / "segments.csv")) == 16
    assert lvtrack.metrics(lvtrack.load(folder)) == metrics


@pytest.mark.parametrize(("method", "parts"), [("zhu2008", {"match", "traction_operator"}), ("particle", {"fit"})])
def test_followed_points_take_the_method_s_own_motion(calls, method, parts):
    phantom = small_phantom(Heart(descent_mm=0.0, twist_deg=0.0), frames=4)
    point_mm = phantom.contours.points_lps("endo")[0, phantom.cine.slices // 2, 0]
    result = lvtrack.track(phantom.cine, method=method, follow=[("a", tuple(point_mm))])
    assert calls == parts
    true_mm = phantom.move(point_mm, phantom.es_frame)
    error_mm = np.linalg.norm(result.tracks_mm[0][1][phantom.es_frame] - true_mm)
    assert error_mm < np.linalg.norm(point_mm - true_mm) / 3


@pytest.mark.parametrize(("heart", "ed_frame"), [(Heart(), 0), (Heart(contraction=0.25, descent_mm=5.0), 11)])
def test_strain_follows_the_phantom_s_wherever_ed_falls(heart, ed_frame):
    phantom = small_phantom(heart, frames=12)
    order = np.roll(np.arange(12), ed_frame)
    strain = add_deformation(replace(measured(*with_frames(phantom, order)), settings=ZHU)).strain
    true_percent = phantom.global_strain_percent()[order]
    assert strain.circumferential.whole.percent == pytest.approx(true_percent[:, 0], abs=1.5)
    # The flag tells users that it finds about half of the thickening.
    assert 0.35 < strain.grs_percent / true_percent[:, 1].max() < 0.65
