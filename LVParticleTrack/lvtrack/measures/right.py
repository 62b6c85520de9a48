"""The right ventricle's measures, and the flags that they raise."""

from collections.abc import Iterator

import numpy as np

from lvtrack.measures.cavity import measure_cavity
from lvtrack.measures.in_views import NO_STACK
from lvtrack.measures.right_long_axis import measure_in_view
from lvtrack.model.chamber import DRAWN, Chamber
from lvtrack.model.definitions import GROUPS
from lvtrack.model.delineation import Delineation
from lvtrack.model.flags import Flag
from lvtrack.model.measures import Measures

_CONVENTION = (
    "The right ventricle's cavity was found by a network placed by the left ventricle, with a particle filter for its "
    "ends. It includes the trabeculae, and is measured on the left ventricle's ED and ES frames."
)
_DOUBTFUL_END = 0.05  # Of EDV.
_DOUBTFUL_SPREAD_MM = 1.3  # The mean over the volume. A clear border has 1.
_LEAST_LENGTH = 0.6  # Of the left ventricle's slices.
_FULL_END = 0.6  # Of the largest slice.
_STROKES_APART = 0.45  # Of the larger stroke volume.
_OTHER_PHASE = 0.08  # Of EDV.


def measure(delineation: Delineation, left: Measures) -> tuple[Measures, tuple[Flag, ...]]:
    """`left` holds the left ventricle's volumes."""
    in_view, view_flags = measure_in_view(delineation, left)
    if not delineation.has_stack:
        return Measures.of({measure.key: NO_STACK for measure in GROUPS["right"]}) | in_view, view_flags
    in_stack, stack_flags = _measure_in_stack(delineation, left)
    return in_stack | in_view, stack_flags + view_flags


def _measure_in_stack(delineation: Delineation, left: Measures) -> tuple[Measures, tuple[Flag, ...]]:
    rv = delineation.chamber("rv")
    right = measure_cavity(rv, left) | Measures.of({}, rv=_CONVENTION)
    if right.rv_edv_ml is None:
        return right, (Flag("not-measured", right.by_key["rv_edv_ml"].reason),)
    phases = {name: frame for name, frame in (("ED", left.ed_frame), ("ES", left.es_frame)) if frame is not None}
    flags = [flag for name, frame in phases.items() for flag in _image_flags(rv, delineation.lv, right, name, frame)]
    flags += _coverage_flags(rv, left)
    if right.rv_sv_ml is not None and left.sv_ml is not None:
        flags += _cycle_flags(rv, right, left, phases)
    return right, tuple(flags)


def _image_flags(rv: Chamber, lv: Chamber, right: Measures, phase: str, frame: int) -> Iterator[Flag]:
    assert rv.share_spread is not None and rv.border_spread_mm is not None
    whole_ml = rv.whole_areas_mm2("endo")[frame] * rv.grid.slice_spacing_mm / 1000
    at_stake = whole_ml * rv.share_spread[frame] / right.rv_edv_ml
    if at_stake.max() > _DOUBTFUL_END:
        index = int(at_stake.argmax())
        yield Flag("doubtful-end", f"Slice {index} may or may not count at {phase}. Check it.", frame, index)

    excess_spread = (rv.border_spread_mm[frame] - _DOUBTFUL_SPREAD_MM) * rv.enclosed_ml("endo")[frame]
    if excess_spread.sum() > 0:
        message = f"The border is unclear at {phase}. Check it."
        yield Flag("doubtful-border", message, frame, int(excess_spread.argmax()))

    counted = np.flatnonzero(rv.share[frame])
    if len(counted) < _LEAST_LENGTH * np.count_nonzero(lv.enclosed_ml("endo")[frame]) - 1:
        message = f"At {phase} it is far shorter than the left. Check both its ends."
        yield Flag("short", message, frame, int(counted.max(initial=0)))


def _coverage_flags(rv: Chamber, left: Measures) -> Iterator[Flag]:
    """The base is judged at ES: only one that stays in the first slice as it descends is cut off."""
    assert rv.share_spread is not None
    slices_ml = rv.enclosed_ml("endo")
    ends = {"base": (left.es_frame or 0, rv.axis.basal_slice), "apex": (left.ed_frame, rv.axis.apical_slice)}
    for end, (frame, index) in ends.items():
        surely_counts = rv.share[frame, index] == 1 and not rv.share_spread[frame, index]
        if surely_counts and slices_ml[frame, index] > _FULL_END * slices_ml[frame].max():
            message = f"The stack may stop short of the {end}, which leaves the volumes too small."
            yield Flag(f"{end}-not-covered", message, frame, index)


def _cycle_flags(rv: Chamber, right: Measures, left: Measures, phases: dict[str, int]) -> Iterator[Flag]:
    frames = list(phases.values())
    is_reviewed = rv.hold is not None and np.all((rv.hold[frames] >= DRAWN) | (rv.share[frames] == 0))
    if abs(right.rv_sv_ml - left.sv_ml) > _STROKES_APART * max(right.rv_sv_ml, left.sv_ml) and not is_reviewed:
        volumes = f"Its stroke volume is {right.rv_sv_ml:.0f} mL, and the left one's {left.sv_ml:.0f} mL."
        yield Flag("stroke-volumes-differ", f"{volumes} Unless a valve leaks or there is a shunt, check the base.")
    cavity_ml = right.rv_cavity_ml
    for phase, own_frame in (("ED", int(cavity_ml.argmax())), ("ES", int(cavity_ml.argmin()))):
        if abs(cavity_ml[own_frame] - cavity_ml[phases[phase]]) > _OTHER_PHASE * right.rv_edv_ml:
            message = f"Its own {phase} may be frame {own_frame}. It is measured on the left ventricle's."
            yield Flag(f"{phase.lower()}-elsewhere", message, own_frame)
