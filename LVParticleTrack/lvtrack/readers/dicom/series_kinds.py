"""What an image is by its acquisition's tags, and what the free text beside them only suggests."""

import re
from collections.abc import Sequence
from functools import lru_cache

from lvtrack.readers.dicom.header import Header
from lvtrack.readers.dicom.images import DicomImage
from lvtrack.readers.planes import group_by

_FLOW = "a flow series"
_TAGGED = "a tagged series"
_PERFUSION = "a perfusion series"
_MAPPING = "a mapping or late-enhancement series"
_LOCALISER = "a localiser"
_MOST_FLOW_PLANES = 4
_FLOW_TYPES = {"P", "PCA", "VELOCITY", "PCPHASE", "PCMAG", "FLOW_ENCODED"}
_COMPLEX_TYPES = {"R", "I", "REAL", "IMAGINARY", "PHASE", "PHASE MAP"}
_KINDS_BY_WORD = {
    _FLOW: r"q?flow|venc|pca?",
    _PERFUSION: r"perf|perfusion",
    _MAPPING: r"(sh)?molli|sasha|map|mapping|lge|psir|mde|scar",
    _LOCALISER: r"loc|locali[sz]er|scout|survey",
}
_TAGGING_WORDS = re.compile(r"tag|tags|tagg\w+|c?spamm|grid")
_LONG_AXIS_WORDS = re.compile(r"(?<![a-z\d])([234] ?(ch(amber)?|cv?)|lax|[hv]la|[lr]vot|long axis)(?![a-z])")
_SHORT_AXIS_WORDS = re.compile(r"(?<![a-z])(sax?|short axis|shortaxis)(?![a-z])")
_OTHER_BODY_PARTS = re.compile("BRAIN|HEAD|NECK|SPINE|KNEE|SHOULDER|HIP|ANKLE|FOOT|HAND|WRIST|PELVIS|PROSTATE|BREAST")
_CHEST = re.compile("CHEST|THORA|HEART|CARD")
_KIND_TAGS = """ImageType FrameType Modality PhotometricInterpretation ScanningSequence SequenceName Tagging
    PhaseContrast InversionRecovery AcquisitionContrast ComplexImageComponent""".split()  # noqa: SIM905


def find_kinds(images: Sequence[DicomImage]) -> dict[DicomImage, str]:
    """What each image is, in words that follow "it is", or nothing if it may be part of a cine."""
    kinds = {image: _kind(image) for image in images}
    if _FLOW in kinds.values():
        kinds |= dict.fromkeys(_flow_magnitudes(kinds), _FLOW)
    plain = [image for image in images if not kinds[image]]
    return kinds | dict.fromkeys(_later_echoes(plain), "a later echo")


def names_short_axis(description: str) -> bool | None:
    """True if it names the short axis, False if only a long-axis view, and None if neither."""
    words = re.sub(r"[\W_]+", " ", description.lower())
    if _SHORT_AXIS_WORDS.search(words):
        return True
    return False if _LONG_AXIS_WORDS.search(words) else None


@lru_cache(maxsize=256)
def kind_by_name(description: str) -> str:
    """What it suggests, if not a plain cine. "Cine pre LGE" is one, and "cine tagging" is not."""
    words = re.findall(r"[a-z]+", description.lower())
    if any(map(_TAGGING_WORDS.fullmatch, words)):
        return _TAGGED
    if "cine" in description.lower():
        return ""
    if names_short_axis(description):  # These two may then mean post-contrast and location.
        words = [word for word in words if word not in ("pc", "loc")]
    for kind, pattern in _KINDS_BY_WORD.items():
        if any(re.fullmatch(pattern, word) for word in words):
            return kind
    return ""


def names_tagging(description: str) -> bool:
    """A tagged series has a cine's geometry and timing, so often only its name tells it apart."""
    return kind_by_name(description) == _TAGGED


def other_body_part(header: Header) -> str:
    """The body part, if it leaves out the chest. It is often left over from another protocol."""
    part = header.text("BodyPartExamined").upper()
    found = _OTHER_BODY_PARTS.search(part)
    return found[0] if found and not _CHEST.search(part) else ""


def _flow_magnitudes(kinds: dict[DicomImage, str]) -> list[DicomImage]:
    """A flow series' magnitude images look like a cine, but have its few planes and its description."""

    def planes_of(images: list[DicomImage]) -> set[tuple[float, ...]]:
        return {image.header.numbers("ImagePositionPatient") for image in images}

    magnitudes = []
    for group in group_by(kinds, lambda image: re.sub(r"_(P|MAG)$", "", image.header.description)).values():
        flow_planes = planes_of([image for image in group if kinds[image] == _FLOW])
        plain = [image for image in group if not kinds[image]]
        if planes_of(plain) == flow_planes and len(flow_planes) <= _MOST_FLOW_PLANES:
            magnitudes += plain
    return magnitudes


def _later_echoes(images: list[DicomImage]) -> list[DicomImage]:
    """Those whose series has as many images of the same place with an earlier echo."""

    def place(image: DicomImage) -> tuple:
        return image.plane and image.plane.series, image.header.numbers("ImagePositionPatient")

    def echo(image: DicomImage) -> tuple[float, int]:
        time_ms = image.header.number("EffectiveEchoTime") or image.header.number("EchoTime") or 0
        return round(time_ms, 1), image.header.count("EchoNumbers")

    later = []
    for at_place in group_by(images, place).values():
        by_echo = group_by(at_place, echo)
        counts = set(map(len, by_echo.values()))
        if len(counts) == 1 and counts != {1}:
            later += [image for key in sorted(by_echo)[1:] for image in by_echo[key]]
    return later


def _kind(image: DicomImage) -> str:
    header = image.header
    values = tuple(header.get(name, ()) for name in _KIND_TAGS)
    kind = _kind_from_tags(values, has_inversion_time=(header.number("InversionTime") or 0) > 0)
    if kind or image.plane:
        return kind
    spacing_mm = header.numbers("PixelSpacing")
    if len(spacing_mm) == 2 and min(spacing_mm) > 0:
        return "without a valid position or orientation"
    return "without pixel spacing"


@lru_cache(maxsize=256)
def _kind_from_tags(values: tuple[tuple, ...], has_inversion_time: bool) -> str:
    """values: those of _KIND_TAGS."""
    text = Header(zip(_KIND_TAGS, values, strict=True)).text
    types = {word.strip() for word in (text("FrameType") or text("ImageType")).upper().split("\\")}
    if text("PhotometricInterpretation") not in ("", "MONOCHROME1", "MONOCHROME2"):
        return "a colour picture"
    if text("Modality") not in ("", "MR", "OT"):
        return f"{text('Modality')}, not MR"
    is_inversion_recovery = "IR" in text("ScanningSequence") or text("InversionRecovery") == "YES"
    if has_inversion_time or is_inversion_recovery or "PSIR" in types:
        return _MAPPING
    if (
        types & _FLOW_TYPES
        or text("PhaseContrast") == "YES"
        or text("ComplexImageComponent") == "PHASE"
        or re.search(r"_v\d+", text("SequenceName"))
    ):
        return _FLOW
    if types & _COMPLEX_TYPES or text("ComplexImageComponent") in ("REAL", "IMAGINARY"):
        return "real, imaginary or phase images"
    if text("Tagging") in ("GRID", "LINE"):
        return _TAGGED
    if "PERFUSION" in types or text("AcquisitionContrast") == "PERFUSION":
        return _PERFUSION
    return _LOCALISER if "LOCALIZER" in types else ""
