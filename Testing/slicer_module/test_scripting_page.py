import re
from functools import partial
from pathlib import Path

import slicer

import lvtrack.phantom

PAGE = Path(__file__).parents[2] / "docs" / "slicer-scripting.md"


def test_every_example_runs(scene, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(slicer, "mrmlScene", scene, raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    smaller = partial(lvtrack.phantom.make_phantom, frames=8, matrix=80, pixel_mm=2.0)
    monkeypatch.setattr(lvtrack.phantom, "make_phantom", smaller)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        exec(example, names)
    tracked, undone, report_bytes, transform = capsys.readouterr().out.splitlines()
    assert 40 < float(tracked.split()[0]) < 80
    assert float(undone) < float(tracked.split()[0])
    assert int(report_bytes) > 10_000
    assert transform.startswith("Motion")
