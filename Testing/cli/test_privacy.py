"""Whatever goes wrong, no text that a library made of a header reaches the terminal or the cohort's files."""

import warnings

import pytest

import lvtrack
from lvtrack.cli import batch as batch_command
from lvtrack.cli.main import main
from lvtrack.cohort import executors, job
from made_results import contents, exact_result, small_phantom
from study_files import write_dicom

HEADER = "(0010,0010) Patient's Name PN: 'Phantom^Named'"


@pytest.mark.parametrize("debug", ["", "1"])
@pytest.mark.parametrize(
    "error",
    [ValueError(HEADER), KeyError(HEADER), OSError(HEADER), OSError(5, HEADER), ExceptionGroup(HEADER, [OSError()])],
    ids=lambda error: type(error).__name__,
)
def test_no_error_or_warning_carries_a_header(tmp_path, monkeypatch, capsys, recwarn, error, debug):
    def read_study(*_):
        warnings.warn(HEADER, stacklevel=1)
        raise error from RuntimeError(HEADER)

    def run_here(jobs, _):
        return [(each, executors.attempt(each, job.release())) for each in jobs]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LVTRACK_DEBUG", debug)
    monkeypatch.setenv("LVTRACK_THREADS", "1")
    monkeypatch.setattr(job, "read_input", read_study)
    monkeypatch.setattr(batch_command, "run_locally", run_here)
    assert main(["run", "exam", "-o", "one"]) == main(["batch", "exam", "-o", "cohort"]) == 1
    shown, written = "".join(capsys.readouterr()), contents(tmp_path / "cohort")
    assert "Phantom" not in f"{shown} {written} {[str(warning) for warning in recwarn]}"
    cause = "Input/output error" if getattr(error, "errno", None) else f"Unexpected {type(error).__name__} at job.py"
    assert cause in shown
    assert cause.encode() in written["cohort.csv"]
    assert ("in read_study" in shown) == bool(debug)


@pytest.mark.parametrize(("folder", "shown"), [("trial 17/DICOM", "trial 17"), ("NAMED_Phantom_1960", "out-3")])
def test_the_report_takes_its_name_from_the_input_unless_that_names_the_patient(tmp_path, folder, shown):
    cine = lvtrack.read(write_dicom(small_phantom().cine, tmp_path / folder, PatientName="Phantom^Named"))
    lvtrack.save(exact_result(cine=cine), tmp_path / "out-3")
    assert f"<h1>{shown}</h1>" in (tmp_path / "out-3" / "report.html").read_text("utf-8")
    assert not any(b"NAMED_" in content for content in contents(tmp_path / "out-3").values())
