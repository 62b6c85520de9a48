"""Release 0.1.0 swapped a folder's files under a journal. A save that it left unfinished is undone."""

import json
import shutil
from contextlib import suppress
from pathlib import Path


def undo_swap(work: Path) -> None:
    """`work` is the hidden folder, with the files that were arriving in `new`, and those moved aside in `old`."""
    folder, journal = work.parent, work / "journal"
    if journal.exists():
        with suppress(ValueError):  # A power cut may have left the journal empty.
            for name in json.loads(journal.read_bytes())["arriving"]:
                if (folder / name).exists() and not (work / "new" / name).exists():
                    (folder / name).replace(work / "new" / name)
        for path in [path for path in (work / "old").rglob("*") if path.is_file()]:
            path.replace(folder / path.relative_to(work / "old"))
        journal.unlink()
    shutil.rmtree(work, ignore_errors=True)
