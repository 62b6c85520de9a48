"""Accuracy and cost of the long-axis views: `python Tools/benchmarks/long_axis.py [WEIGHTS.npz]`.

Other weights, such as an early checkpoint that has seen no real view, stand in for the shipped ones.
"""

import os
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

import lvtrack
from evaluation import print_table
from lvtrack.measures.longitudinal import strain_percent
from lvtrack.model.views import VIEW_DEG, View
from lvtrack.observation import unet
from lvtrack.phantom import Heart, make_phantom
from lvtrack.phantom.long_axis import make_view
from training.views.scanned import siemens_curves

_HEARTS = {
    "Default": (Heart(), 0),
    "Default, views shifted by 3 mm": (Heart(), 3),
    "Dilated": (Heart(radius_mm=34, length_mm=97, wall_mm=7, contraction=0.25, descent_mm=6), 0),
    "Hypertrophic": (Heart(radius_mm=21, length_mm=76, wall_mm=15, contraction=0.75, descent_mm=9), 0),
    "Akinetic sector": (Heart(akinetic_deg=270, descent_mm=10), 0),
}


def _hinge_error_mm(view: View, hinges_lps: np.ndarray) -> float:
    ours = view.cine.grid.to_lps(view.hinges_mm, 0)
    return float(np.linalg.norm(ours[:, :, None] - hinges_lps[:, None], axis=-1).min(axis=2).mean())


def phantoms() -> Iterator[list[str]]:
    for name, (heart, shift_mm) in _HEARTS.items():
        phantom = make_phantom(heart, frames=12, slices=13)
        scan, shifts_mm = replace(phantom.scan, frames=20, seed=7), (shift_mm, -shift_mm, shift_mm)
        cuts = {view: make_view(heart, scan, view, deeper_mm=mm) for view, mm in zip(VIEW_DEG, shifts_mm, strict=True)}
        alone, result = (lvtrack.track(phantom.cine, long_axis=own) for own in (False, [c.cine for c in cuts.values()]))
        views, keys = result.delineation.views, [0, phantom.es_frame]
        exact_lps = {key: cut.cine.grid.to_lps(cut.hinges_mm, 0) for key, cut in cuts.items()}
        below_mm = phantom.scan.depths_mm(heart.length_mm)[:5] - heart.descent_mm * phantom.squeeze[keys, None]
        shares = (
            np.abs(r.delineation.lv.share[keys, :5] - np.clip(below_mm / 10 + 0.5, 0, 1)) for r in (alone, result)
        )
        yield [
            name,
            f"{np.mean([_hinge_error_mm(view, exact_lps[view.name]) for view in views]):.1f}",
            f"{result.measures.length_ed_mm - heart.length_mm:+.1f}",
            f"{result.measures.mapse_mm - heart.descent_mm:+.1f}",
            f"{np.mean([strain_percent(v).min() - cuts[v.name].strain_percent.min() for v in views]):+.1f}",
            " to ".join(f"{share.sum(axis=1).max():.2f}" for share in shares),
        ]


def siemens(data: Path) -> None:
    cine, rows = lvtrack.read(data / "studies" / "siemens-whole-exam"), []
    seconds = np.zeros((5, 2))
    for turn, which in np.ndindex(seconds.shape):
        started_s = time.perf_counter()
        result = lvtrack.track(cine, long_axis=bool(which))
        seconds[turn, which] = time.perf_counter() - started_s
        if turn == 0:
            print(f"Views {bool(which)}: EDV {result.volumes.edv_ml:.0f}, EF {result.volumes.ef_percent:.1f}")
    print(f"The views add {np.median(np.diff(seconds)):.2f} s to the tracking.\n")
    for view in result.delineation.views:
        curves = siemens_curves(data, view.cine.description.split()[2], view.cine)
        hinges_mm = np.array([own[2] for own in curves])
        valve_mm, reaches_mm = hinges_mm.mean(axis=1), curves[0][0] - hinges_mm[0].mean(axis=0)
        axis_mm = reaches_mm[np.linalg.norm(reaches_mm, axis=1).argmax()]
        length_mm = np.linalg.norm(axis_mm)
        endo_mm = np.array([np.linalg.norm(np.diff(own[0], axis=0), axis=1).sum() for own in curves])
        pairs = (
            (view.length_mm, length_mm),
            (view.descent_mm.max(), ((valve_mm - valve_mm[0]) @ axis_mm).max() / length_mm),
            (strain_percent(view, slice(1)).min(), 100 * (endo_mm.min() / endo_mm[0] - 1)),
        )
        error_mm = _hinge_error_mm(view, view.cine.grid.to_lps(hinges_mm, 0))
        rows.append([view.name, f"{error_mm:.1f}", *(f"{ours - given:+.1f}" for ours, given in pairs)])
    print_table(["Siemens exam", "Hinges, mm", "Length, mm", "MAPSE, mm", "Endocardial strain, points"], rows)


if __name__ == "__main__":
    shipped, others = unet.load, [unet.Network(dict(np.load(path)), wraps=False) for path in sys.argv[1:]]
    with mock.patch.object(unet, "load", lambda name: others[0] if others and name == "views" else shipped(name)):
        if "LVTRACK_DATA" in os.environ:
            siemens(Path(os.environ["LVTRACK_DATA"]))
        if not others:
            head = "Phantom|Hinges, mm|Length, mm|MAPSE, mm|GLS, points|Basal share, without and with views"
            print_table(head.split("|"), phantoms())
