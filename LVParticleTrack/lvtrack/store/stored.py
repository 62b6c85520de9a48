"""A result as bytes, less the short-axis images: what folders and scenes keep, and every later release reads.

Everything is stored, so opening derives nothing anew.
"""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields, is_dataclass
from typing import Any

import numpy as np

from lvtrack.model.cine import Cine, Exam, Subject
from lvtrack.model.contours import Contours
from lvtrack.model.delineation import Chamber, Delineation
from lvtrack.model.edits import Edits
from lvtrack.model.errors import LVTrackError, OtherImages
from lvtrack.model.flags import flags_from
from lvtrack.model.grid import Grid
from lvtrack.model.measures import Measure, Measures
from lvtrack.model.motion import Motion
from lvtrack.model.provenance import HistoryEntry
from lvtrack.model.result import Result, Review
from lvtrack.model.settings import Settings
from lvtrack.model.views import View

FORMAT_VERSION = 2
_ADVICE = "Restore it from a copy, or track again."
_SAME_PLACE_MM = 0.02
_SAME_BRIGHTNESS = 1e-3


def encode_result(result: Result) -> bytes:
    """A NumPy `.npz` archive. Its entry "document" is JSON, in which {"array": name} stands for another entry."""
    arrays: dict[str, Any] = {name: getattr(result.contours, name) for name in ("centre_mm", "endo_mm", "epi_mm")}
    arrays["brightness"] = _brightness(result.cine)

    def plain(value: Any) -> Any:
        if isinstance(value, Cine):
            return cine_facts(value) | {"images": value.images}
        if is_dataclass(value):
            parts = {item.name: getattr(value, item.name) for item in fields(value) if item.name != "grid"}
            return parts | {name: list(parts[name].items()) for name in ("shapes", "painted") if name in parts}
        if isinstance(value, np.generic):
            return value.item()
        name = names.setdefault(id(value), f"array{len(names)}")  # What two values share is stored once.
        arrays[name] = np.frombuffer(value, np.uint8) if isinstance(value, bytes) else value
        return {"array": name}

    names = {id(array): name for name, array in arrays.items()}
    document = {item.name: getattr(result, item.name) for item in fields(result) if item.name not in ("exam", "source")}
    document |= {"format_version": FORMAT_VERSION, "cine": cine_facts(result.cine), "landmarks": result.landmarks}
    document["papillary"] = None if result.papillary is None else np.flatnonzero(result.papillary).astype(np.uint32)
    text, archive = json.dumps(document, default=plain), io.BytesIO()
    np.savez(archive, document=text.encode(), **arrays)
    return archive.getvalue()


def decode_result(content: bytes, cine: Cine, saved: dict[str, Any] | None = None, advice: str = _ADVICE) -> Result:
    """The inverse of `encode_result`. Raises OtherImages unless `cine` holds the images that were tracked.

    saved: the numbers that were kept beside an archive of format 1, which has none, laid out as in `metrics.json`.
    """
    with reading_stored(advice):
        with np.load(io.BytesIO(content)) as archive:
            arrays = dict(archive)
        document = json.loads(
            arrays["document"].item(), object_hook=lambda v: arrays[v["array"]] if "array" in v else v
        )
        check_version(document["format_version"], FORMAT_VERSION)
        if not _same_images(cine, _grid(document["cine"]), arrays["brightness"]):
            raise OtherImages(
                "These are not the images that the stored result was made from. Open those, or track again."
            )
        if document["format_version"] == 1:
            from lvtrack.store.format1 import migrate

            return migrate(document, arrays, cine, saved or {})
        tracked, delineation = (_delineation(document[name], cine.grid) for name in ("tracked", "delineation"))
        papillary, motion = document["papillary"], document["motion"]
        return Result(
            Exam(cine),
            _edits(document["edits"]),
            Settings(**document["settings"]),
            tracked,
            delineation,
            _measures(document["measures"]),
            flags_from(document["flags"]),
            document["version"],
            None if papillary is None else _mask(papillary, cine.images.shape),
            motion and Motion(**motion),
            tuple(map(tuple, document["tracks_mm"])),
            document["automatic"] and _measures(document["automatic"]),
            document["review"] and Review(**document["review"]),
            document.get("date", ""),
            tuple(HistoryEntry(**entry) for entry in document.get("history", ())),
        )


@contextmanager
def reading_stored(advice: str = _ADVICE) -> Iterator[None]:
    """Whatever goes wrong in reading what we wrote ourselves is damage."""
    try:
        yield
    except (LVTrackError, MemoryError):
        raise
    except Exception as error:
        raise LVTrackError(f"The stored result is damaged. {advice}") from error


def cine_facts(cine: Cine) -> dict[str, Any]:
    """All of a cine but its images and source files, as JSON values."""
    return {
        "shape": [int(size) for size in cine.grid.shape],
        "origin_mm": cine.grid.origin_mm.tolist(),
        "steps_mm": cine.grid.steps_mm.tolist(),
        "times_ms": None if cine.times_ms is None else cine.times_ms.tolist(),
        "orientation_known": cine.orientation_known,
        "closes_cycle": cine.closes_cycle,
        "description": cine.description,
        "name": cine.name,
        "file_axes": list(cine.file_axes),
        "flags": [asdict(flag) for flag in cine.flags],
        "subject": asdict(cine.subject),
    }


def cine_from_facts(facts: dict[str, Any], images: np.ndarray) -> Cine:
    """The inverse of `cine_facts`."""
    times_ms = None if facts["times_ms"] is None else np.array(facts["times_ms"])
    plain = {name: facts[name] for name in ("orientation_known", "closes_cycle", "description")}
    plain |= {"subject": Subject(**facts.get("subject", {})), "name": facts.get("name", "")}
    flags = flags_from(facts["flags"])
    return Cine(images, _grid(facts), times_ms, flags=flags, file_axes=tuple(facts["file_axes"]), **plain)


def check_version(stored: int, newest_known: int) -> None:
    """Refuse a format that only a later release can read whole."""
    if stored > newest_known:
        raise LVTrackError(f"This result is in format {stored}, from a newer LVParticleTrack. Update it, then retry.")


def _grid(facts: dict[str, Any]) -> Grid:
    return Grid(tuple(facts["shape"]), np.array(facts["origin_mm"]), np.array(facts["steps_mm"]))


def _delineation(parts: dict[str, Any], grid: Grid) -> Delineation:
    chambers = {}
    for name, own in parts["chambers"].items():
        shapes = {tuple(key): tuple(loops) for key, loops in own["shapes"]}
        chambers[name] = Chamber(**own | {"lines": Contours(grid, **own["lines"]), "shapes": shapes})
    views = tuple(View(**v | {"cine": cine_from_facts(v["cine"], v["cine"]["images"])}) for v in parts["views"])
    unaided = parts["unaided"] and _delineation(parts["unaided"], grid)
    return Delineation(chambers, flags_from(parts["flags"]), parts["review_score"], parts["model"], views, unaided)


def _measures(parts: dict[str, Any]) -> Measures:
    by_key = {
        key: Measure(own["value"], own["interval"] and tuple(own["interval"]), own["reason"])
        for key, own in parts["by_key"].items()
    }
    return Measures(by_key, parts["conventions"])


def _mask(voxels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """From its voxels' flat indices, in which one frame can be found without unpacking the rest."""
    mask = np.zeros(shape, bool)
    mask.flat[voxels] = True
    return mask


def _edits(parts: dict[str, Any]) -> Edits:
    points, follow = (tuple((label, tuple(point)) for label, point in parts[name]) for name in ("points", "follow"))
    painted, first = {tuple(image): packed.tobytes() for image, packed in parts["painted"]}, parts["first_labels"]
    imported = parts["labels_note"], flags_from(parts["labels_flags"])
    return Edits(points, painted, None if first is None else first.tobytes(), follow, *imported)


def _brightness(cine: Cine) -> np.ndarray:
    """(frames, slices) relative mean of each image. Unlike a checksum, it survives rounding by another reader."""
    means = np.abs(cine.images[..., ::7, ::7]).mean(axis=(2, 3), dtype=float)
    return means / max(means.max(), 1e-30)


def _same_images(cine: Cine, grid: Grid, brightness: np.ndarray) -> bool:
    return same_place(cine.grid, grid) and same_brightness(_brightness(cine), brightness)


def same_place(one: Grid, other: Grid) -> bool:
    return one.shape == other.shape and np.allclose(one.ijk_to_ras(), other.ijk_to_ras(), rtol=0, atol=_SAME_PLACE_MM)


def same_brightness(one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape == other.shape and np.allclose(one, other, rtol=0, atol=_SAME_BRIGHTNESS)
