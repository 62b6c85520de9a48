import json

import numpy as np
import pytest

from lvtrack.model.edits import Edit, Edits, Exclude, Include, Pin
from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import Grid
from lvtrack.model.landmarks import Landmarks
from lvtrack.readers.point_list import from_edits, to_edits, to_landmarks
from lvtrack.readers.points import read_points, write_points

GRID = Grid((20, 200, 200), np.full(3, -100.0), np.diag([1.0, 1, 10]))
BASE = (1.5, -2.0, 3.0)
COLUMNS = "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"


def markups(tmp_path, points, encoding="utf-8", **markup):
    path = tmp_path / "points.mrk.json"
    path.write_text(json.dumps({"markups": [{"controlPoints": points, **markup}]}), encoding=encoding)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("markup", "position"),
    [
        ({}, BASE),
        ({"coordinateSystem": "RAS"}, (-1.5, 2, 3)),
        ({"coordinateUnits": ["um", "UCUM", "micrometer"]}, (1500, -2000, 3000)),
    ],
)
def test_json_points_come_out_in_lps_millimetres_without_the_unplaced(tmp_path, markup, position, encoding):
    points = [
        {"label": " base ", "position": position},
        {"label": "apex", "position": [0, 0, 0], "positionStatus": "undefined"},
        {"label": "epi", "position": "", "positionStatus": "missing"},
        {"label": "endo"},
    ]
    assert read_points(markups(tmp_path, points, encoding, **markup)) == [("base", BASE)]


@pytest.mark.parametrize(
    ("system", "position"),
    [("LPS", "1.5,-2,3"), ("1", "1.5, -2, 3"), ("RAS", "-1.5,2,3"), ("0", "-1.5,2,3"), (None, "-1.5,2,3")],
)
def test_fcsv_points_come_out_in_lps_without_the_unplaced(tmp_path, system, position):
    header = f"# CoordinateSystem = {system},,,\n" if system else ""
    rows = f'1,{position},0,0,0,1,1,1,0,"base","a, b",,2,0\n\n2,0,0,0,0,0,0,1,1,1,0,apex,,,0,0\n'
    (tmp_path / "a.fcsv").write_text(header + COLUMNS + rows, encoding="utf-8-sig", newline="\r\n")
    assert read_points(tmp_path / "a.fcsv") == [("base", BASE)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mrk.json", "{", "line 1"),
        ("a.mrk.json", "{}", "no 'markups'"),
        ("a.mrk.json", "[1]", "Save it from Slicer"),
        ("a.mrk.json", '{"markups": [{"controlPoints": [{"label": "base", "position": [1, NaN, 2]}]}]}', "`base`"),
        ("a.mrk.json", '{"markups": [{"controlPoints": [{"label": "base", "position": [1, 2]}]}]}', "three numbers"),
        ("a.fcsv", "# CoordinateSystem = IJK\n1,1,2,3,0,0,0,1,1,1,0,base,,", "IJK"),
        ("a.fcsv", "1 1.5 2 3 0 0 0 1 1 1 0 base", "comma-separated"),
        ("a.fcsv", "1,1,5,2,5,3,5,0,0,0,1,1,1,0,base,,", "comma-separated"),
        ("a.fcsv", "", "empty"),
    ],
)
def test_a_malformed_list_is_refused_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(LVTrackError, match=message):
        read_points(tmp_path / name)


def test_a_missing_list_is_refused(tmp_path):
    with pytest.raises(LVTrackError, match="Cannot read the point list"):
        read_points(tmp_path / "gone.mrk.json")


def test_labels_are_read_in_any_case_and_spacing():
    labels = [" CENTER ", "Base ES", "rv_insertion\xa0", "Endo @ 7", "ES@3"]
    landmarks = Landmarks(BASE, base_es=BASE, rv_insertion=BASE, es_frame=3)
    expected = Edits(landmarks, (Edit(Pin("endo", BASE), 7, GRID.locate(BASE)[1]),))
    assert to_edits([(label, BASE) for label in labels], GRID) == expected


@pytest.mark.parametrize("label", ["F-1", "", "base@2", "endo@x", "endo@-1", "ed"])
def test_an_unknown_label_is_named(label):
    with pytest.raises(LVTrackError, match=f"`{label}`"):
        to_landmarks([(label, BASE)])


@pytest.mark.parametrize("labels", [("centre", "Center"), ("ed@1", "ed@2")])
def test_a_label_with_two_values_is_refused(labels):
    with pytest.raises(LVTrackError, match="Two different points"):
        to_landmarks(zip(labels, [BASE, (0.0, 0.0, 0.0)], strict=True))


def test_landmarks_survive_a_file_exactly(tmp_path):
    point = (0.1, 1 / 3, 7.0)
    actions = Pin("endo", point), Pin("epi", point), Include(), Exclude()
    landmarks = Landmarks(*[(index / 7, 2.0, 3.0) for index in range(8)], 0, 9)
    edits = Edits(landmarks, tuple(Edit(action, 3, GRID.locate(point)[1]) for action in actions))
    write_points(from_edits(edits, {"sax": GRID}), tmp_path / "a.mrk.json")
    again = to_edits(read_points(tmp_path / "a.mrk.json"), GRID)
    assert again == edits and again.corrections[0].action.point_mm == point


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",2,0", ",2.0,0.0").replace(",0,0\n", ",0.0,0.0\n").replace("= 1", "= 1.0"),
        lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ",").replace("\n", ";\n"),
        lambda text: text.replace(",", "\t").replace("-", "\N{MINUS SIGN}"),
    ],
)
def test_a_list_that_a_table_tool_saved_again_keeps_its_points(tmp_path, resave):
    text = "# CoordinateSystem = 1\n1,10.5,-20.25,30,0,0,0,1,1,1,0,base,,,2,0\n2,1,1,1,0,0,0,1,1,1,0,apex,,,0,0\n"
    (tmp_path / "a.fcsv").write_text(resave(text), encoding="utf-8")
    assert read_points(tmp_path / "a.fcsv") == [("base", (10.5, -20.25, 30))]
