"""How a study is stored does not change its EF, and what is no short-axis cine gives none."""

from dataclasses import replace

import pytest

from lvtrack.model.errors import LVTrackError
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.settings import Settings
from lvtrack.phantom import make_phantom
from lvtrack.pipeline import analyse
from lvtrack.readers.study import inspect_study, read_study
from study_files import REWRITES, quantised, write_dicom, write_volume


def ef_percent(cine):
    return analyse(cine, Landmarks(), Settings()).volumes.ef_percent


@pytest.fixture(scope="module")
def study():
    cine = quantised(make_phantom(frames=3, matrix=(112, 128)).cine)
    return cine, ef_percent(cine)


@pytest.mark.parametrize("rewrite", REWRITES)
def test_storage_order_and_scale_change_ef_by_under_a_point(tmp_path, study, rewrite):
    cine, expected = study
    path = write_volume(REWRITES[rewrite](cine), tmp_path / "cine.nii")
    assert ef_percent(read_study(path)) == pytest.approx(expected, abs=1)


def test_dicom_gives_the_ef_of_the_cine_in_memory(tmp_path, study):
    cine, expected = study
    assert ef_percent(read_study(write_dicom(cine, tmp_path))) == pytest.approx(expected, abs=0.1)


def test_real_long_axis_and_head_scans_never_pass_for_a_stack_even_without_telling_headers(data_dir):
    views = inspect_study(data_dir / "studies/siemens-whole-exam")[1:] + inspect_study(data_dir / "headers")
    assert len(views) == 6
    for view in views:
        cine = replace(read_study(view.files, view.series), flags=(), orientation_known=False, times_ms=None)
        if view.series in ("14001", "16001", "17001"):
            assert ef_percent(cine) is None
            continue
        with pytest.raises(LVTrackError, match="mixed up" if view.slices > 1 else "No left ventricle"):
            ef_percent(cine)
