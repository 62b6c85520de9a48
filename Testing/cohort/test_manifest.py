import pytest

from lvtrack.cohort.manifest import read_manifest
from lvtrack.model.body import Body
from lvtrack.model.errors import LVTrackError

CLEAN = "study,input,points,height_cm,weight_kg\n007,data/é 1,p.mrk.json,172.5,70\nb,data/2,,,\n"
FORMS = {
    "clean": CLEAN,
    "Excel's UTF-8": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "classic Mac": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("172.5", "172,5"),
    "tabs": CLEAN.replace(",", "\t"),
    "a title and empty rows": "Study,,,,\n,,,,\n" + CLEAN + ",,,,\n\n",
    "a separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "typed headings": CLEAN.replace(
        "study,input,points,height_cm,weight_kg", "Study ID,Path,Points,Height (cm),WEIGHT"
    ),
    "metres in the heading": CLEAN.replace("height_cm", "Height [m]").replace("172.5", "1.725"),
    "metres with no unit": CLEAN.replace("height_cm", "height").replace("172.5", "1.725"),
    "units in the cells": CLEAN.replace("172.5,70", "1.725 m,70kg"),
    "a row of units": CLEAN.replace("_cm,weight_kg\n", ",weight\n,,,(m),lb\n").replace("172.5,70", "1.725,154.3236"),
    "full-width digits": CLEAN.replace(",70", ",\uff17\uff10"),
    "pounds": CLEAN.replace("weight_kg", "weight (lb)").replace(",70", ",154.3236"),
    "R's missing values": CLEAN.replace("2,,,", "2,NA,NA,NA"),
    "short rows": CLEAN.replace("2,,,", "2"),
    "backslashes": CLEAN.replace("/", "\\"),
    "pandas's index": "\n".join(f"{index or ''},{line}" for index, line in enumerate(CLEAN.split("\n")[:3])),
}


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "list.csv").write_bytes(text.encode(encoding))
    return read_manifest(tmp_path / "list.csv")


@pytest.mark.parametrize("form", FORMS)
def test_each_way_of_saving_gives_the_same_studies(tmp_path, form):
    studies = read(tmp_path, FORMS[form])
    assert [(s.name, s.origin.inputs, s.origin.points, s.origin.body, s.problem) for s in studies] == [
        ("007", (tmp_path / "data/é 1",), tmp_path / "p.mrk.json", Body(172.5, 70), None),
        ("b", (tmp_path / "data/2",), None, Body(), None),
    ]


def test_a_lone_study_column_holds_paths_and_unknown_columns_are_carried(tmp_path):
    (study,) = read(tmp_path, "study,Notes\ned.nii | es.nii,late\n")
    assert (study.origin.inputs, study.carried) == ((tmp_path / "ed.nii", tmp_path / "es.nii"), {"Notes": "late"})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,5'9,70", 'height "5\'9"'),
        ("a,69,154", "Check the units"),
        ("a,1750,70", "1750 cm"),
        ("a,172,5,70", "more cells than headings"),
        (",172,70", "input is empty"),
    ],
)
def test_a_bad_row_spoils_only_its_study_and_names_its_line(tmp_path, row, cause):
    good, bad = read(tmp_path, f"input,height,weight\nz,160,60\n{row}\n")
    assert good.problem is None
    assert bad.problem.startswith("Line 3")
    assert cause in bad.problem


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("", "utf-8", "no column headed"),
        ("data/1\ndata/2\n", "utf-8", "no column headed"),
        ("input\n", "utf-8", "lists no study"),
        ("path,folder\na,b\n", "utf-8", "mean the same"),
        (CLEAN, "cp1252", "CSV UTF-8"),
        (CLEAN, "utf-16", "CSV UTF-8"),
    ],
)
def test_a_file_that_cannot_be_read_surely_is_refused(tmp_path, text, encoding, cause):
    with pytest.raises(LVTrackError, match=cause):
        read(tmp_path, text, encoding)


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "rows",
    [
        'a,"poor gating,170\nb,ok,171\nc,"fine",172\n',
        'a,"poor gating,170\nb,ok,171\n',
        'a,"poor gating,170\nb,5 by 7",171\n',
        'a,"poor gating\nb\n',
        '"a,ok,170\n"b",ok,171\n',
        'a,"poor gating,170\n',
        'a,"poor gating,"170"\n',
    ],
)
def test_a_stray_quote_is_refused_with_its_line(tmp_path, rows, delimiter):
    with pytest.raises(LVTrackError, match=r"Line 3 .* quotation mark"):
        read(tmp_path, f"input,note,height\nz,,160\n{rows}".replace(",", delimiter))


@pytest.mark.parametrize(
    ("cell", "note"),
    [
        ('"late, then\nfine"', "late, then\nfine"),
        ('"said ""no"", twice" ', 'said "no", twice'),
        ('a 5" coil', 'a 5" coil'),
    ],
)
def test_a_quote_that_takes_in_no_other_cell_is_read(tmp_path, cell, note):
    first, second = read(tmp_path, f"input,note,height\na,{cell},170\nb,,171\n")
    assert (first.carried, first.origin.body.height_cm, second.origin.body.height_cm) == ({"note": note}, 170, 171)
