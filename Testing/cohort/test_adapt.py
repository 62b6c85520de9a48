import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import lvtrack
from lvtrack import pipeline
from lvtrack.cli.main import main
from lvtrack.cohort import adapt
from lvtrack.export.labels import nifti_file
from lvtrack.model.cine import Cine, Exam
from lvtrack.model.edits import Edits
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.settings import Settings
from lvtrack.phantom import Heart, make_phantom
from lvtrack.store.lab_model import encode_model, read_model
from lvtrack.tracking import convention
from made_results import painted_edits

WIDER_MM = 2.5


def study(folder, seed):
    """ED and ES of a phantom in a file, with the labels of a lab that draws a wide epicardium."""
    phantom = make_phantom(Heart(radius_mm=22 + 1.5 * seed), frames=5, matrix=80, pixel_mm=2.0, seed=seed)
    frames, contours = [0, phantom.es_frame], phantom.contours
    path = folder / f"heart-{seed}.nii.gz"
    cine = Cine(phantom.cine.images[frames], phantom.cine.grid)
    path.write_bytes(nifti_file(cine, cine.images, "int16", ""))
    wide = replace(contours, epi_mm=(contours.epi_mm + WIDER_MM) * contours.present("epi")[..., None])
    return path, np.array([wide.labels(frame) for frame in frames])


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    for seed in range(3):
        path, labels = study(folder, seed)
        painted = {image: labels[image] for image in np.ndindex(labels.shape[:2]) if labels[image].any()}
        result = pipeline.run(Exam.of(lvtrack.read(path)), painted_edits(painted), Settings())
        lvtrack.save(result, folder / "cohort" / f"p{seed}", inputs=path)
    lvtrack.save(lvtrack.track(path), folder / "cohort" / "unlabelled", inputs=path)
    assert main(["adapt", str(folder / "cohort"), "-o", str(folder / "lab.model")]) == 0
    return folder


def test_a_new_study_is_drawn_as_the_lab_draws(lab):
    path, labels = study(lab, 3)
    plain, adapted = lvtrack.track(path), lvtrack.track(path, model=lab / "lab.model")
    mass_g = np.sum(labels[0] == 2) * plain.cine.grid.voxel_ml * 1.05
    assert plain.volumes.mass_g < 0.8 * mass_g
    assert adapted.volumes.mass_g == pytest.approx(mass_g, rel=0.06)
    low_g, high_g = adapted.volumes.intervals["mass_g"]
    assert plain.volumes.mass_g < low_g < mass_g < high_g
    assert adapted.volumes.ef_percent == pytest.approx(plain.volumes.ef_percent, abs=2)


def test_several_readers_of_one_scan_count_as_one_study(lab, tmp_path):
    for reader in "abc":
        lvtrack.save(lvtrack.load(lab / "cohort/p0"), tmp_path / reader)
    with pytest.raises(lvtrack.LVTrackError, match=r"It has 1\. Those on the same images count as one"):
        adapt.adapt([tmp_path / reader for reader in "abc"])


def test_muscles_that_the_lab_s_border_runs_round_are_not_counted_again(lab):
    examples, _ = adapt._examples(sorted((lab / "cohort").glob("p?")), lambda *_: None)
    models = {}
    for as_mass in (10, 40, 80):
        pixels = {"mass": as_mass, "cavity": 100 - as_mass}
        partly = [replace(e, papillary="mass", borders=replace(e.borders, papillary_pixels=pixels)) for e in examples]
        models[as_mass] = adapt._fit(partly)
    found = [(model.papillary, model.muscles_in_borders) for model in models.values()]
    assert found == [("cavity", False), ("mass", True), ("mass", False)]

    exam = Exam.of(lvtrack.read(lab / "heart-0.nii.gz"))
    as_drawn, once, with_muscles = (
        pipeline.run(exam, Edits(), Settings(model=models[as_mass], papillary=papillary)).volumes
        for as_mass, papillary in ((10, "cavity"), (40, "mass"), (10, "mass"))
    )
    assert once.edv_ml == as_drawn.edv_ml > with_muscles.edv_ml + 1


def test_a_result_names_its_model_and_opens_without_the_file(lab, tmp_path):
    model = shutil.copy(lab / "lab.model", tmp_path)
    assert main(["run", str(lab / "heart-0.nii.gz"), "-o", str(tmp_path / "out"), "--model", model]) == 0
    (tmp_path / "lab.model").unlink()
    metrics, expected = json.loads((tmp_path / "out/metrics.json").read_text()), read_model(lab / "lab.model")
    assert metrics["provenance"]["model"] == metrics["settings"]["model"] == expected.checksum
    assert lvtrack.load(tmp_path / "out").settings.model == expected


def test_the_file_holds_small_arrays_and_its_agreement_and_no_name(lab):
    with np.load(lab / "lab.model", allow_pickle=False) as archive:
        text = archive["document"].item().decode()
        assert max(archive[name].size for name in archive) < 100
    before, after = json.loads(text)["agreement"]["before_and_after"]["Myocardium Dice"]
    assert before < 0.9 < after and "p0" not in text


def test_a_cohort_of_two_models_says_so(lab, tmp_path):
    inputs = [str(lab / f"heart-{seed}.nii.gz") for seed in range(3)]
    assert main(["batch", *inputs, "-o", str(tmp_path), "-j", "1"]) == 0
    lvtrack.save(lvtrack.track(inputs[1], model=lab / "lab.model"), tmp_path / "heart-1", inputs=inputs[1])
    with (tmp_path / "cohort.csv").open(encoding="utf-8-sig") as file:
        assert ["Its model is" in row["message"] for row in csv.DictReader(file)] == [False, True, False]


def test_a_model_that_is_worse_is_not_written(lab, tmp_path, monkeypatch, capsys):
    model = read_model(lab / "lab.model")
    monkeypatch.setattr(adapt, "_fit", lambda lessons: replace(model, epi_mm=-np.array(model.epi_mm)))
    assert main(["adapt", str(lab / "cohort"), "-o", str(tmp_path / "m")]) == 1
    printed = capsys.readouterr()
    assert "worse" in printed.err and "Left out unlabelled" in printed.out and not (tmp_path / "m").exists()


def test_too_few_studies_and_an_existing_file_are_refused(lab, tmp_path, capsys):
    shutil.copytree(lab / "cohort/p0", tmp_path / "p0")
    assert main(["adapt", str(tmp_path), "-o", str(tmp_path / "m")]) == 1
    assert main(["adapt", str(lab / "cohort"), "-o", str(lab / "lab.model")]) == 1
    errors = capsys.readouterr().err
    assert "needs 3 studies" in errors and "exists" in errors


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda model: encode_model(model, {})[:-40], "damaged"),
        (lambda model: b"study,input\n", "not a model"),
    ],
)
def test_a_wrong_model_file_is_refused(lab, tmp_path, spoil, cause):
    (tmp_path / "m").write_bytes(spoil(read_model(lab / "lab.model")))
    with pytest.raises(lvtrack.LVTrackError, match=cause):
        lvtrack.track(lab / "heart-0.nii.gz", model=tmp_path / "m")


def test_a_lower_base_drops_the_top_slice_unless_the_user_placed_it(lab):
    lv = lvtrack.track(lab / "heart-0.nii.gz").delineation.lv
    lower_mm = np.full(2, lv.lines.grid.slice_spacing_mm)
    assert (lv.share - convention.moved_share(lv, lower_mm, Landmarks())).sum(axis=1) == pytest.approx(1, abs=0.15)
    placed = convention.moved_share(lv, lower_mm, Landmarks(base=(0, 0, 0)))
    assert placed[0] == pytest.approx(lv.share[0], abs=1e-6) and placed[1].sum() < lv.share[1].sum() - 0.8
