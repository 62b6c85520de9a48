"""A result in words, for the terminal and for pages: its rows of measures, its flags and its methods paragraph."""

from typing import Any, NamedTuple

from lvtrack.export.report.summary import Metrics
from lvtrack.model.definitions import DEFINITIONS, HEADLINES, OF_THE_HEART, SEGMENT_NAMES
from lvtrack.model.result import Result
from lvtrack.model.views import VIEW_NAMES

_METHODS = {
    "particle": "a particle filter over the whole ventricle, with a learned observation model on radial lines",
    "imanirad2006": "the particle filter on radial lines of Imanirad (2006)",
    "zhu2008": "the coupled deformable surfaces of Zhu et al. (2008)",
}
_STARTS = {
    "imanirad2006": "The first and last slices, and the points to start from, came from the default method.",
    "zhu2008": "The surfaces started from the default method's contours on one frame.",
}


class Row(NamedTuple):
    """One measure as text. Where `value` is empty, `reason` says why.

    automatic: its value before the edits, where that differs. normal: the lab's ranges for it, plain and indexed.
    standing, indexed_standing: "low" or "high", outside those.
    """

    label: str
    value: str
    interval: str
    indexed: str
    reason: str
    automatic: str
    normal: str
    standing: str
    indexed_standing: str


def measure_rows(metrics: Metrics) -> list[Row]:
    """The headline measures, and any other that has a normal range."""
    ranges, outside = metrics.get("normal_ranges", {}), metrics.get("outside_range", {})
    rows = []
    for measure in (each for each in DEFINITIONS if each.key in metrics and (each.headline or each.key in ranges)):
        key, indexed = measure.key, measure.over_area
        before = (metrics["automatic"] or {}).get(key)
        normals = _limits(ranges.get(key), ""), _limits(ranges.get(indexed.key), "/m²")
        rows.append(
            Row(
                measure.label,
                amount(metrics[key], measure.unit),
                span(metrics.get(measure.interval_key)),
                amount(metrics.get(indexed.key), indexed.unit),
                metrics["unavailable"].get(key, ""),
                f"{before:.1f}" if before and abs(before - (metrics[key] or 0)) > 0.05 else "",
                "; ".join(filter(None, normals)),
                outside.get(key, ""),
                outside.get(indexed.key, ""),
            )
        )
    return rows


def _limits(normal: dict[str, Any] | None, unit: str) -> str:
    if not (normal and normal["standing"]):
        return ""
    low, high = normal["low"], normal["high"]
    return (f"up to {high:g}" if low is None else f"from {low:g}" if high is None else f"{low:g} to {high:g}") + unit


def marked(text: str, standing: str) -> str:
    return f"{text} {standing}".rstrip()


def digits(unit: str) -> int:
    """The decimals that a value in this unit deserves."""
    return 0 if unit in ("mL/s", "ms", "bpm") else 2 if unit in ("g/mL", "1/s", "") else 1


def amount(value: float | None, unit: str) -> str:
    return "" if value is None else f"{value:z.{digits(unit)}f} {unit}"


def span(interval: list[float] | None) -> str:
    return "" if interval is None else f"{interval[0]:.1f} to {interval[1]:.1f}"


def flag_text(flag: dict[str, Any]) -> str:
    """The message, with its frame and slice unless it names them itself."""
    places = (f"{axis} {flag[axis]}" for axis in ("frame", "slice") if flag[axis] is not None)
    place = ", ".join(place for place in places if place not in flag["message"].lower())
    return f"{flag['message']} ({place})" if place else flag["message"]


def remarks_text(metrics: Metrics) -> str:
    """What goes under any table of the measures."""
    phases, rules = {"ED": metrics["ed_frame"], "ES": metrics["es_frame"]}, metrics["conventions"]
    frames = " and ".join(f"{name} is frame {frame}" for name, frame in phases.items() if frame is not None)
    sentences = [f"{frames}, counting from 0. Papillary muscles count as {rules['papillary']}.", rules.get("labels")]
    if number := metrics.get("max_wall_thickness_segment"):
        guess = ", if the orientation is as guessed" * ("segments" in rules)
        sentences.append(f"The wall is thickest in segment {number}, {SEGMENT_NAMES[number - 1]}{guess}.")
    return " ".join(filter(None, sentences))


def missing_texts(metrics: Metrics) -> list[str]:
    """A sentence for each reason why measures are missing, or were not held to their normal range."""
    missing: dict[tuple[str, str], list[str]] = {}
    for measure in (each for each in OF_THE_HEART if each.key in metrics):
        normal = metrics.get("normal_ranges", {}).get(measure.key)
        if metrics[measure.key] is None and (measure in HEADLINES or normal):
            missing.setdefault(("Not available", metrics["unavailable"][measure.key]), []).append(
                _in_sentence(measure.label)
            )
        elif normal and not normal["standing"]:
            missing.setdefault(("No normal range", normal["reason"]), []).append(_in_sentence(measure.label))
    return [f"{start}: {', '.join(labels)}. {reason}" for (start, reason), labels in missing.items()]


def _in_sentence(label: str) -> str:
    label = f"Indexed {_in_sentence(label.partition(',')[0])}" if label.endswith(", indexed") else label
    return label if label[1].isupper() else label[0].lower() + label[1:]


def no_ef_text(metrics: Metrics) -> str:
    if metrics["ef_percent"] is not None:
        return ""
    return f"This study has no ejection fraction. {metrics['unavailable']['ef_percent']}"


def outside_text(metrics: Metrics) -> str:
    if not (outside := metrics.get("outside_range")):
        return ""
    parts = (f"{_in_sentence(each.label)} is {outside[each.key]}" for each in OF_THE_HEART if each.key in outside)
    return f"Outside the normal range: {'; '.join(parts)}."


def review_text(metrics: Metrics, reviewed: bool) -> str:
    if not (review := metrics.get("review")):
        return "Reviewed in Slicer." if reviewed else "Not reviewed."
    return f"Reviewed by {review['reader'] or 'an unnamed reader'} on {review['time'][:16].replace('T', ' at ')}."


def subject_text(metrics: Metrics) -> str:
    age = None if metrics["age_years"] is None else f"aged {metrics['age_years']:.3g}"
    text = ", ".join(filter(None, ({"F": "female", "M": "male"}.get(metrics["sex"]), age)))
    return text and f"{text.capitalize()}."


def body_text(metrics: Metrics) -> str:
    if metrics["bsa_m2"] is None:
        return ""
    text = "Body surface area is {bsa_m2:.2f} m², from {height_cm:g} cm and {weight_kg:g} kg".format(**metrics)
    return text + (" in the DICOM header." if metrics["body_from_dicom"] else ".")


def stack_text(metrics: Metrics) -> str:
    stack = metrics["input"]
    spacing = f", {stack['slice_spacing_mm']:.1f} mm apart" if stack["slices"] > 1 else ""
    pixels = "{:.2f} x {:.2f} mm pixels".format(*stack["pixel_mm"])
    return f"{count(stack['frames'], 'frame')}; {count(stack['slices'], 'slice')}{spacing}; {pixels}"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def methods_paragraph(result: Result, metrics: Metrics, reviewed: bool) -> str:
    """What was done to this study, ready for a paper."""
    settings, landmarks, rules = result.settings, result.landmarks, metrics["conventions"]
    method, seed, enhanced, lab_model = settings.for_method()
    model, guides = result.delineation.model, " and ".join(count(n, noun) for noun, n in result.guides.items())
    options = f"method {method}, seed {seed}" + ", enhanced resampling" * enhanced + f", model {model}" * bool(model)
    chosen = {"ED": landmarks.ed_frame, "ES": landmarks.es_frame}
    how = "by hand or from the labels" if "labels" in rules else "by hand"
    sentences = [
        f"Short-axis cine images ({stack_text(metrics)}) were analysed with LVParticleTrack {metrics['version']} "
        f"({options}). The endocardial and epicardial borders were found by {_METHODS[settings.method]}, "
        + (f"guided by {guides}." if guides else "with no fiducials."),
        _STARTS.get(method, "") if model not in (None, "unrecorded") else "",
        "They were then moved to the laboratory's convention, learned from its own labels." if lab_model else "",
        "The user's own labels were counted as given, and guided the other frames."
        if "labels" in rules and method == "particle"
        else "",
        "The result was reviewed in 3D Slicer." if reviewed else "",
        f"Papillary muscles were counted as {'myocardial mass' if settings.papillary == 'mass' else 'cavity'}.",
        rules["volumes"],
        "End-diastole (ED) and end-systole (ES) are the frames of largest and smallest cavity volume.",
        *(f"Here {name} was chosen {how} instead." for name, frame in chosen.items() if frame is not None),
        rules["mass"],
    ]
    taken = {"thickness": "max_wall_thickness_mm", "diameters": "edd_mm", "output": "cardiac_output_l_min"}
    sentences += [rules.get(rule, "") for rule, key in taken.items() if metrics.get(key) is not None]
    sentences.append(rules.get("rv", ""))
    if result.volumes.intervals:
        sentences.append("Intervals are 90% intervals that cover border error and doubtful end slices.")
    if views := ", ".join(VIEW_NAMES[view.name] for view in result.delineation.views):
        sentences.append(f"The valve was placed with the help of long-axis views ({views}), tracked in the same way.")
        sentences += (rules.get(name, "") for name in ("length", "mapse", "gls"))
    if metrics["bsa_m2"]:
        sentences.append(rules["body_surface_area"])
    if metrics.get("gcs_percent") is not None:
        sentences += [
            "Wall motion was estimated by fitting a nearly incompressible elastic wall to the contours and the images."
            if result.motion and result.motion.deviation is not None
            else "Wall motion was estimated by robust point matching of curvature features, regularised by a "
            "boundary element model, after Zhu et al. (2008).",
            rules["strain"],
        ]
    if metrics["segments"]["thickness_ed_mm"]:
        anchor = ", from a right-ventricular insertion placed by hand" if landmarks.rv_insertion else ""
        sentences.append(f"Regional values are given in the 16 segments of the American Heart Association{anchor}.")
    return " ".join(filter(None, sentences))
