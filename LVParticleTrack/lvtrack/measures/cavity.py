"""The volumes of any further structure's cavity in the stack, at ED and ES."""

from lvtrack.measures.volumes import measure_volumes
from lvtrack.model.chamber import GIVEN, Chamber
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.measures import Measures

_KEYS = ("edv_ml", "esv_ml", "sv_ml", "ef_percent")


def measure_cavity(chamber: Chamber, left: Measures) -> Measures:
    """`left` holds the left ventricle's volumes. Each key starts with the structure's own."""
    structure = chamber.structure
    ed = own_frame(chamber, left.ed_frame)
    es = None if left.es_frame is None else own_frame(chamber, left.es_frame)
    cavity_ml = chamber.enclosed_ml("endo").sum(axis=1)
    values: dict[str, object]
    if not cavity_ml[ed]:
        values = dict.fromkeys(_KEYS, f"No slice holds a {structure.name} at ED.")
    elif cavity_ml[es or 0] > cavity_ml[ed]:
        values = dict.fromkeys(_KEYS, f"The {structure.name}'s contours are larger at ES than at ED. Correct them.")
    else:
        volumes = measure_volumes(chamber, Landmarks(ed_frame=ed, es_frame=es), chamber.volume_draws_ml)
        values = {key: volumes.by_key[key] for key in _KEYS}
    values["cavity_ml"] = cavity_ml
    return Measures.of({structure.prefix("_") + key: value for key, value in values.items()})


def own_frame(chamber: Chamber, left_frame: int) -> int:
    """The chamber's ED or ES, for the left ventricle's. A frame on which the user gave its labels stands."""
    counted_sources = chamber.source[left_frame, chamber.share[left_frame] > 0]
    is_given = counted_sources.size > 0 and (counted_sources == GIVEN).all()
    return left_frame if chamber.measured_on is None or is_given else int(chamber.measured_on[left_frame])
