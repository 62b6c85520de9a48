"""What a study is called where the user has not said, and how its series are named in errors."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from lvtrack.model.errors import LVTrackError

MOST_LISTED = 6
"""Of the series that an error lists."""
_KIND_WORDS = r"dicoms?|dicomdir|dcm|nifti|nii|images?|scans?|mri?|cine|sax?|short.?axis|4d|raw|results?|out|output"
_SAYS_NOTHING = re.compile(rf"(({_KIND_WORDS})[ _-]?)+", re.IGNORECASE)


def name_of(paths: Sequence[Path]) -> str:
    """The nearest name on the path that says whose study it is, and not just what the files are."""
    path = paths[0].absolute()
    names = [parent.name for parent in path.parents]
    if path.is_dir():
        names.insert(0, path.name)
    elif len(paths) == 1:
        names.insert(0, path.name.partition(".")[0])
    names = [name for name in names if name] or [path.name]
    return next((name for name in names if not _SAYS_NOTHING.fullmatch(name)), names[0])


def echoes(name: str, identities: Iterable[str]) -> bool:
    """Whether it holds any part of a patient's name or ID, as the folders of an export often do."""
    parts = (part for identity in identities for part in re.split(r"[\W_]+", identity.casefold()))
    return any(part in name.casefold() for part in parts if len(part) > 1)


def no_such_series(series: str) -> LVTrackError:
    return LVTrackError(f"No series matches `{series}`. `lvtrack inspect` lists what the input holds.")
