from pathlib import Path

import pytest

from lvtrack.model.definitions import OF_THE_HEART
from lvtrack.model.errors import LVTrackError
from lvtrack.model.norms import NormalRange, standing_word, standings
from lvtrack.readers.measure_names import measures_by_name, named_measures
from lvtrack.readers.ranges import read_ranges
from lvtrack.readers.spreadsheet import plain

CLEAN = "measure,sex,age_from,age_to,low,high\nef_percent,F,18,59,57.5,77\ngls_percent,,,,,-16\nedv_ml_m2,M,60,,50,95\n"
RANGES = (
    NormalRange("ef_percent", 57.5, 77, "F", 18, 59),
    NormalRange("gls_percent", None, -16),
    NormalRange("edv_ml_m2", 50, 95, "M", 60),
)
FORMS = {
    "clean": CLEAN,
    "Excel's UTF-8": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("57.5", "57,5"),
    "a title and a source": "Our ranges\n\n" + CLEAN.replace("high\n", "high,Source\n").replace("77", "77,A paper"),
    "typed headings": CLEAN.replace("measure,sex,age_from,age_to,low,high", "Parameter,Gender,Min age,Max age,LLN,ULN"),
    "abbreviations": CLEAN.replace("ef_percent", "LVEF (%)").replace("gls_percent", "GLS").replace("edv_ml_m2", "EDVi"),
    "labels": CLEAN.replace("ef_percent", "Ejection fraction"),
    "words for the sexes": CLEAN.replace(",F,", ",Female,").replace(",M,", ",men,").replace("t,,", "t,any,"),
    "a true minus sign": CLEAN.replace("-16", "\u221216"),
    "units in the cells": CLEAN.replace("77", "77%").replace("95", "95 mL/m²"),
    "one column of ages": CLEAN.replace("age_from,age_to", "age")
    .replace("18,59", "18\u201359")
    .replace("60,,", "60+,")
    .replace(",,,,,", ",,,,"),
    "shortening without its sign": CLEAN.replace(",,-16", ",16,"),
    "ages beyond a bound": "measure,sex,age,range\nEF,F,18 to 59 y,57.5-77\nGLS,,,< -16\nEDV/BSA,M,≥60,50 to 95\n",
    "a column for each measure": "Sex,Age,EF (%),GLS,EDV (mL/m²)\nF,18-59,57.5\u201377,,\n,,,>16,\nM,>59,,,50-95\n",
    "two columns for each measure": "sex,age,EF low,EF high,GLS max,lower LVEDVi,upper LVEDVi\n"
    "F,18-59,57.5,77\n,,,,-16\nM,60+,,,,50,95\n",
    "a column for each group, as published": "Parameter;Women 18\u201359;Normal range;Men (60+ years);Source\n"
    "LVEF (%);67 ± 5 (57,5\u201377);;;2020-2021\nGLS;;≤ \u221216\nLVEDV index;;;72 [50, 95]\n",
    "a row twice, and one left blank": CLEAN + CLEAN.splitlines()[1] + "\nmass_g,F,,,,\n",
}


def read(tmp_path, text):
    (tmp_path / "ranges.csv").write_bytes(text.encode())
    return read_ranges(tmp_path / "ranges.csv")


@pytest.mark.parametrize("form", FORMS)
def test_each_way_of_saving_gives_the_same_ranges(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == RANGES


def test_the_template_marks_nothing_until_it_is_filled_in(tmp_path):
    template = (Path(__file__).parents[2] / "docs" / "normal-ranges-template.csv").read_text()
    assert read(tmp_path, template) == ()
    rows = [row.split(",") for row in template.splitlines()]
    filled = [",".join([*row[:4], "-20", "-10", *row[6:]]) for row in rows[1:]]
    assert len(read(tmp_path, "\n".join([",".join(rows[0]), *filled]))) == len(filled)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("ef_percent", "ef_precent", "Line 2.*Is it ef_percent"),
        ("57.5,77", "77,57.5", "Swap them"),
        ("57.5,77", "0.57,0.77", "per cent"),
        ("57.5,77", "57,5,77", "more cells"),
        ("57.5", ">57", "not surely a number"),
        (",95", ',"1,095"', "thousands"),
        (",95", ",95 mL", "not in ml"),
        ("-16", "16", "Shortening is negative"),
        (",,-16", ",-16,", "on which side"),
        (",,-16", ",-24,16", "differ in sign"),
        (",F,", ",2,", "The sex '2'"),
        ("18,59", "59,18", "youngest first"),
        ("18,59", "6 months,59", "in years"),
        ("age_to", "age (months)", "column 'age .months.' is not understood"),
        ("low,high", "mean,sd", "needs a heading row"),
        ("edv_ml_m2,M,60", "ef_percent,F,50", "Lines 2 and 4"),
        ("edv_ml_m2,M,60,,50,95", "gls_percent,,,,,-18", "Lines 3 and 4"),
    ],
)
def test_what_could_mark_wrongly_is_refused(tmp_path, old, new, cause):
    with pytest.raises(LVTrackError, match=cause):
        read(tmp_path, CLEAN.replace(old, new))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sex,EF\nF,60 ± 5\n", "'60 ± 5' is not a range"),
        ("sex,EF\nF,May-75\n", "not a range"),
        ("sex,EF,EDW\nF,50-75,50-90\n", "'EDW' is not understood"),
        ("sex,EF,LVEF\nF,50-75,50-70\n", "two columns mean the same"),
        ("measure,sex,men\nEF,F,50-75\n", "Both the row and a heading"),
        ("measure,20-39,30-49\nEF,50-75,50-70\n", "for the same subjects"),
    ],
)
def test_a_published_table_that_could_mark_wrongly_is_refused(tmp_path, text, cause):
    with pytest.raises(LVTrackError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("EDV", "edv_ml"),
        ("LVM", "mass_g"),
        ("LV mass (g)", "mass_g"),
        ("LVMi", "mass_g_m2"),
        ("LVM/BSA (g/m2)", "mass_g_m2"),
        ("LVM/EDV", "mass_to_volume_g_ml"),
        ("CO", "cardiac_output_l_min"),
        ("CI (L/min/m²)", "cardiac_index_l_min_m2"),
        ("RVEDVi", "rv_edv_ml_m2"),
        ("RV EF", "rv_ef_percent"),
        ("PFR", "peak_filling_rate_ml_s"),
    ],
)
def test_the_usual_abbreviations_are_known_in_rows_and_in_headings(tmp_path, name, key):
    for text in (f"measure,low,high\n{name},3,50\n", f"sex,{name}\n,3-50\n"):
        assert read(tmp_path, text) == (NormalRange(key, 3, 50),)


def test_no_name_means_two_measures_and_every_measure_has_its_key():
    names = measures_by_name()
    assert [name for name, measure in named_measures() if names[plain(name)] != measure] == []
    assert [names[plain(measure.key)] for measure in OF_THE_HEART] == list(OF_THE_HEART)


def standing(ranges, key, value, age_years=50, sex="M"):
    return standings(ranges, {key: value, "age_years": age_years, "sex": sex, "unavailable": {}})[key]


@pytest.mark.parametrize("limits", ["-24,-21", "-21,-24", "21,24"])
def test_weak_strain_is_low_and_is_called_reduced(tmp_path, limits):
    ranges = read(tmp_path, f"measure,low,high\nGLS,{limits}\nGRS,30,50\nEF,50,70\n")
    for key, value, expected in (
        ("gls_percent", -20.5, ("low", "reduced")),
        ("gls_percent", -22, ("normal", "normal")),
        ("gls_percent", -25, ("high", "increased")),
        ("grs_percent", 20, ("low", "reduced")),
        ("ef_percent", 40, ("low", "low")),
    ):
        found = standing(ranges, key, value)["standing"]
        assert (found, standing_word(key, found)) == expected


def test_a_child_never_gets_an_adult_s_row(tmp_path):
    adults = "measure,sex,age,low,high\nEDV,M,,100,200\nEDV,,,90,190\nEDV,M,<40,110,210\n"
    found = standing(read(tmp_path, adults), "edv_ml", 161, age_years=5)
    assert found["standing"] is None and "children's ages" in found["reason"]
    for row in ("EDV,,0-10,20,80\n", "EDV,,<18,20,80\n"):
        assert standing(read(tmp_path, adults + row), "edv_ml", 161, age_years=5)["standing"] == "high"
    by_words = read(tmp_path, "measure,boys,men\nEDV,20-80,100-200\n")
    assert [standing(by_words, "edv_ml", 161, age)["standing"] for age in (17.9, 18)] == ["high", "normal"]


@pytest.mark.parametrize(
    ("age_years", "sex", "low", "expected"),
    [
        (39.9, "F", 60, "low"),
        (40, "F", 55, "normal"),
        (50, "F", 30, "high"),
        (30, "M", 50, "normal"),
        (None, "F", 50, "normal"),
    ],
)
def test_the_most_particular_range_serves(age_years, sex, low, expected):
    rows = (60, 70, "F", 20, 39), (55, 70, "F", 40, 50), (30, 54, "F", 50), (50, 55)
    metrics = {"ef_percent": 55.0, "age_years": age_years, "sex": sex, "unavailable": {}}
    found = standings(tuple(NormalRange("ef_percent", *row) for row in rows), metrics)["ef_percent"]
    assert (found["low"], found["standing"]) == (low, expected)


def test_a_subject_whom_no_row_serves_is_not_called_normal():
    for age_years, reason in ((None, "needs the subject's age"), (9, "None is for this age")):
        metrics = {"ef_percent": 60.0, "age_years": age_years, "sex": "F", "unavailable": {}}
        found = standings(RANGES, metrics)["ef_percent"]
        assert found["standing"] is None and reason in found["reason"]
