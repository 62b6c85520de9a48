"""Label files that are of a long-axis view. They can be read only once tracking has said which cine that view is."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from lvtrack.model.cine import Cine
from lvtrack.model.provenance import LabelFile
from lvtrack.model.segments import Labels, ViewLabels, joined
from lvtrack.model.settings import LONG_AXIS_VIEWS
from lvtrack.readers.volumes.file_sets import format_of, read_volume

_VIEW_NAME = re.compile(rf"(?<![a-z\d])({'|'.join(LONG_AXIS_VIEWS)})(?![a-z])")


def view_of(path: Path) -> str | None:
    """The view whose name is a word of the file's, if the file holds one plane."""
    named = _VIEW_NAME.search(path.name.lower())
    if not (named and format_of(path)):
        return None
    return named[1] if min(read_volume(path).grid.shape) == 1 else None


def view_labels(files: Iterable[LabelFile]) -> ViewLabels:
    """Of those files that are a view's."""
    by_view: dict[str, list[LabelFile]] = {}
    for file in files:
        if name := view_of(file.path):
            by_view.setdefault(name, []).append(file)

    def read(name: str, cine: Cine) -> Labels:
        from lvtrack.readers.label_files import labels_from_file

        return joined([labels_from_file(cine, *file) for file in by_view[name]])

    return {name: partial(read, name) for name in by_view}
