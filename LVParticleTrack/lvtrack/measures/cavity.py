"""The volumes of any further structure's cavity in the stack, on the left ventricle's ED and ES."""

from lvtrack.measures.volumes import measure_volumes
from lvtrack.model.chamber import Chamber
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.measures import Measures

_KEYS = ("edv_ml", "esv_ml", "sv_ml", "ef_percent")


def measure_cavity(chamber: Chamber, left: Measures) -> Measures:
    """`left` holds the left ventricle's volumes. Each key starts with the structure's own."""
    structure, ed, es = chamber.structure, left.ed_frame, left.es_frame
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
