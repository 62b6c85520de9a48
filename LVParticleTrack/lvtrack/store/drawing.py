"""What a stored result drew, read without its images and only on the frames that are asked for."""

import gzip
import io
import json
import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lvtrack.model.contours import MYOCARDIUM, Contours
from lvtrack.model.delineation import GIVEN, Chamber, Delineation
from lvtrack.readers.volumes.volume import to_file_order
from lvtrack.store.folder import read_intact
from lvtrack.store.stored import FORMAT_VERSION, check_version, cine_from_facts, reading_stored

_NIFTI_HEADER_BYTES = 352


class Drawing:
    """From `result.npz` in any format. `label_file` is the only record of format 1's papillary muscles.

    cine: blank, on the result's grid. brightness: (frames, slices), which tells one cine's images from another's.
    given: (frames, slices) bool, the images that a reader drew. imported: whether any came from a file of labels.
    given_epi: the same for those whose epicardium was not left to the method.
    """

    def __init__(self, content: bytes, label_file: Path) -> None:
        with reading_stored():
            self._archive, self._label_file = np.load(io.BytesIO(content)), label_file
            self._document = document = json.loads(self._archive["document"].item())
            check_version(document["format_version"], FORMAT_VERSION)
            self.brightness = self._archive["brightness"]
            blank = np.broadcast_to(np.float32(0), (len(self.brightness), *document["cine"]["shape"]))
            self.cine = cine_from_facts(document["cine"], blank)
            self._lv = lv = document["format_version"] > 1 and document["delineation"]["chambers"]["lv"]
            self.base_first: bool = (lv["lines"] if lv else document)["base_first"]
            self.given = self._loaded(lv["source"]) == GIVEN if lv else np.zeros(self.brightness.shape, bool)
            self.imported = bool(lv and document["edits"].get("labels_note"))
            self.given_epi = np.zeros_like(self.given)
            for (border, frame, index), _ in lv["shapes"] if lv else ():
                self.given_epi[frame, index] |= border == "epi" and self.given[frame, index]

    def labels(self, frames: Collection[int]) -> dict[int, np.ndarray]:
        """As `Result.labels` gives them, by frame."""
        with reading_stored():
            muscle, size = self._loaded(self._document.get("papillary")), math.prod(self.cine.grid.shape)
            if self._document["settings"]["papillary"] == "mass" and muscle is None:
                return {frame: labels for frame, labels in enumerate(self._written(max(frames) + 1)) if frame in frames}
            chamber = self._chamber(frames, self._lv)
            labels = {frame: chamber.labels(frame) for frame in frames}
            for frame in () if muscle is None else frames:
                labels[frame].flat[muscle[muscle // size == frame] % size] = MYOCARDIUM
            return labels

    def others(self, frame: int) -> dict[str, np.ndarray]:
        """(slices, rows, columns) bool, by the key of each structure other than the left ventricle."""
        with reading_stored():
            chambers = self._document["delineation"]["chambers"] if self._lv else {}
            return {key: self._chamber([frame], own).labels(frame) > 0 for key, own in chambers.items() if key != "lv"}

    def _written(self, frames: int) -> Iterator[np.ndarray]:
        """The label file's first frames. Inflating them is many times slower than filling the outlines."""
        with gzip.open(io.BytesIO(read_intact(self._label_file.parent, self._label_file.name))) as file:
            file.seek(_NIFTI_HEADER_BYTES)
            for _ in range(frames):
                labels = np.empty(self.cine.grid.shape, np.uint8)
                in_file = to_file_order(labels, self.cine)[0]
                in_file[:] = np.frombuffer(file.read(labels.size), np.uint8).reshape(in_file.shape)
                yield labels

    def _chamber(self, frames: Collection[int], lv: Any) -> Chamber:
        grid = self.cine.grid
        if not lv:
            centre_mm, endo_mm, epi_mm = (self._archive[name] for name in ("centre_mm", "endo_mm", "epi_mm"))
            return Delineation.from_lines(Contours(grid, centre_mm, endo_mm, epi_mm, self.base_first)).lv
        own, lines = ({name: self._loaded(value) for name, value in parts.items()} for parts in (lv, lv["lines"]))
        shapes = {tuple(key): tuple(map(self._loaded, loops)) for key, loops in lv["shapes"] if key[1] in frames}
        own.update(lines=Contours(grid, **lines), shapes=shapes)
        return Chamber(**own)

    def _loaded(self, value: Any) -> Any:
        return self._archive[value["array"]] if isinstance(value, dict) and "array" in value else value
