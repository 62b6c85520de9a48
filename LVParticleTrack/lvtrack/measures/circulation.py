"""Heart rate, cardiac output and mass over volume."""

from lvtrack.model.chamber import Chamber
from lvtrack.model.cine import Cine
from lvtrack.model.measures import Measure, Measures

_POSSIBLE_BPM = (25, 250)


def measure_circulation(cine: Cine, chamber: Chamber, volumes: Measures) -> Measures:
    rate_bpm, stroke, why = _heart_rate_bpm(cine, chamber), volumes.by_key["sv_ml"], volumes.unavailable
    output: object = why.get("sv_ml") or rate_bpm
    if not isinstance(output, str):
        per_ml = float(rate_bpm) / 1000
        interval = stroke.interval and (stroke.interval[0] * per_ml, stroke.interval[1] * per_ml)
        output = Measure(volumes.sv_ml * per_ml, interval, stroke.reason)
    found = {
        "heart_rate_bpm": rate_bpm,
        "cardiac_output_l_min": output,
        "mass_to_volume_g_ml": why.get("mass_g") or volumes.mass_g / volumes.edv_ml,
    }
    source = "the scanner's" if cine.subject.heart_rate_bpm else "that of the frame times, taken to span one beat"
    return Measures.of(found, output=f"Cardiac output is the stroke volume times the heart rate, which is {source}.")


def _heart_rate_bpm(cine: Cine, chamber: Chamber) -> float | str:
    rate_bpm = cine.subject.heart_rate_bpm
    if rate_bpm is None:
        if cine.times_ms is None:
            return "The files give no heart rate and no frame times."
        cycle = chamber.cycle(cine)
        if not cycle.closes:
            return "The files give no heart rate, and the frames do not span one heartbeat."
        rate_bpm = 60_000 / float(cycle.steps_ms.sum())
    low, high = _POSSIBLE_BPM
    return (
        rate_bpm if low <= rate_bpm <= high else f"The files give a heart rate of {rate_bpm:.0f}, which is implausible."
    )
