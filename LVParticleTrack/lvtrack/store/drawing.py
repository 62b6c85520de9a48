"""What a stored result drew, read without its images."""

import gzip
import io
import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lvtrack.model.chamber import GIVEN
from lvtrack.model.cine import Cine
from lvtrack.model.contours import MYOCARDIUM
from lvtrack.model.delineation import Delineation
from lvtrack.model.flags import SHORT_AXIS
from lvtrack.model.structures import LV
from lvtrack.readers.volumes.volume import to_file_order
from lvtrack.store import schema
from lvtrack.store.codecs import ARRAY, Archive
from lvtrack.store.folder import read_intact
from lvtrack.store.older.outlines import final_delineation
from lvtrack.store.stored import open_archive, read_long_axis, reading_stored

_NIFTI_HEADER_BYTES = 352


def drawn_views(content: bytes) -> Delineation:
    """The delineation in `result.npz`, for its long-axis views. An older format gives none."""
    with reading_stored():
        document, arrays = open_archive(content)
        if document["format_version"] < schema.FORMAT_VERSION or not document["long_axis"]:
            return Delineation({})
        archive = Archive(arrays, {SHORT_AXIS: _blank_cine(document, arrays)})
        read_long_axis(document, archive)
        return schema.DELINEATION.read(document["delineation"], archive)


def _blank_cine(document: dict[str, Any], arrays: Any) -> Cine:
    blank = np.broadcast_to(np.float32(0), (len(arrays["brightness"]), *document["cine"]["shape"]))
    return schema.cine_from_facts(document["cine"], blank)


class Drawing:
    """From `result.npz` in any format. `label_file` is the only record of format 1's papillary muscles.

    cine: blank, on the result's grid. brightness: (frames, slices), which tells one cine's images from another's.
    given: (frames, slices) bool, the images that a reader drew. imported: whether any came from a file of labels.
    given_epi: the same for those whose epicardium was not left to the method.
    """

    def __init__(self, content: bytes, label_file: Path) -> None:
        with reading_stored():
            document, arrays = open_archive(content)
            self.brightness = arrays["brightness"]
            self.cine = _blank_cine(document, arrays)
            archive = Archive(arrays, {SHORT_AXIS: self.cine})
            if document["format_version"] < schema.FORMAT_VERSION:
                self._delineation = final_delineation(document, archive)
            else:
                read_long_axis(document, archive)
                self._delineation = schema.DELINEATION.read(document["delineation"], archive)
            self._muscle_voxels = ARRAY.read(document.get("papillary"), archive)
            self._lacks_muscles = document["settings"]["papillary"] == "mass" and document["format_version"] == 1
            self.imported = bool(document.get("edits", {}).get("labels_note"))
        self._label_file = label_file
        lv = self._delineation.lv
        self.base_first = lv.axis.base_first
        self.given = lv.source == GIVEN
        self.given_epi = np.zeros_like(self.given)
        for border, frame, index in lv.shapes:
            if border == "epi":
                self.given_epi[frame, index] = self.given[frame, index]

    def labels(self, frames: Collection[int]) -> dict[int, np.ndarray]:
        """The left ventricle's, as `Result.labels` gives them, by frame."""
        with reading_stored():
            if self._lacks_muscles:
                written = enumerate(self._written(max(frames) + 1))
                return {frame: labels for frame, labels in written if frame in frames}
            labels = {frame: self._delineation.lv.labels(frame) for frame in frames}
            if self._muscle_voxels is not None:
                voxel_frames, voxels = np.divmod(self._muscle_voxels, math.prod(self.cine.grid.shape))
                for frame in frames:
                    labels[frame].flat[voxels[voxel_frames == frame]] = MYOCARDIUM
            return labels

    def others(self, frame: int) -> dict[str, np.ndarray]:
        """(slices, rows, columns) bool for each further structure, by its key."""
        with reading_stored():
            return {key: chamber.labels(frame) > 0 for key, chamber in self._delineation.in_view().items() if key != LV}

    def part_percents(self, frame: int) -> np.ndarray:
        """(slices, rows, columns) uint8: on each of the left ventricle's part slices, how much of it counts."""
        lv = self._delineation.lv
        percents = [
            round(100 * share) if (frame, index) in lv.cuts else 0 for index, share in enumerate(lv.share[frame])
        ]
        return np.broadcast_to(np.array(percents, np.uint8)[:, None, None], self.cine.grid.shape)

    def _written(self, frames: int) -> Iterator[np.ndarray]:
        """The label file's first frames. Inflating them is many times slower than filling the outlines."""
        with gzip.open(io.BytesIO(read_intact(self._label_file.parent, self._label_file.name))) as file:
            file.seek(_NIFTI_HEADER_BYTES)
            for _ in range(frames):
                labels = np.empty(self.cine.grid.shape, np.uint8)
                in_file = to_file_order(labels, self.cine)[0]
                in_file[:] = np.frombuffer(file.read(labels.size), np.uint8).reshape(in_file.shape)
                yield labels
