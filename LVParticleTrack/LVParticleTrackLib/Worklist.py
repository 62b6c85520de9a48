"""A cohort's studies in the order of review, with the next one read ahead."""

from dataclasses import dataclass, replace
from pathlib import Path

from LVParticleTrackLib import Folders
from LVParticleTrackLib.Study import Study
from LVParticleTrackLib.Tasks import Task
from lvtrack.cohort.cohort import MEMBERS, listed_in, results_in
from lvtrack.export.report.index import Listed, need_of_review
from lvtrack.store.run import read_run


@dataclass(frozen=True)
class Entry:
    """`failure` says why a study has no result to open."""

    name: str
    folder: Path
    score: float | None = None
    efPercent: float | None = None
    reviewed: bool = False
    failure: str = ""
    needOfReview: tuple[float, ...] = ()

    @property
    def isWaiting(self) -> bool:
        return not (self.reviewed or self.failure)


def isCohort(path: Path) -> bool:
    """A study's own folder may hold one result, and is no cohort for that."""
    if not path.is_dir() or read_run(path):
        return False
    return (path / MEMBERS).exists() or len(results_in(path)) > 1


def readEntries(cohort: Path) -> list[Entry]:
    """Those in most need of review first, and those that failed last."""
    entries = [_entry(folder, listed) for folder, listed in listed_in(cohort.resolve()).items()]
    return sorted(entries, key=lambda entry: entry.needOfReview, reverse=True)


def _entry(folder: Path, listed: Listed) -> Entry:
    metrics = listed.metrics
    if not metrics:
        return Entry(listed.name, folder, failure=listed.message)
    return Entry(
        listed.name,
        folder,
        score=metrics.get("review_score"),
        efPercent=metrics["ef_percent"],
        reviewed=listed.reviewed,
        needOfReview=need_of_review(metrics),
    )


class Worklist:
    """Its order stays as it was when it was opened, so that no row moves under the reader."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self._ahead: Folders.OpenedFolder | None = None

    def rowOf(self, study: Study | None) -> int | None:
        if not (study and study.resultFolder):
            return None
        folder = study.resultFolder.resolve()
        return next((row for row, entry in enumerate(self.entries) if entry.folder == folder), None)

    def after(self, row: int | None) -> int | None:
        """The next row that waits for review, going round to those that were passed over."""
        rows = list(range(len(self.entries)))
        others = rows if row is None else rows[row + 1 :] + rows[:row]
        return next((other for other in others if self.entries[other].isWaiting), None)

    def markSaved(self, study: Study) -> None:
        row = self.rowOf(study)
        if row is not None and study.memory.result:
            efPercent = study.memory.result.volumes.ef_percent
            entry = self.entries[row]
            self.entries[row] = replace(entry, reviewed=True, efPercent=efPercent, failure="")

    def markFailed(self, row: int | None, why: str) -> None:
        if row is not None:
            self.entries[row] = replace(self.entries[row], failure=why)

    def readAhead(self, row: int) -> Task[None]:
        """It touches no scene, and keeps one study at most."""
        folder = self.entries[row].folder
        if not (self._ahead and self._ahead.folder == folder):
            self._ahead = None
            self._ahead = yield lambda progress: Folders.read(folder, None, progress)

    def take(self, row: int) -> Task[Folders.OpenedFolder]:
        """What was read ahead, unless someone has saved in that folder since."""
        folder = self.entries[row].folder
        ahead = self._ahead
        if ahead and ahead.folder == folder:
            self._ahead = None
            run = read_run(folder)
            if run and run.revision in ahead.seenRevisions.values():
                return ahead
        return (yield lambda progress: Folders.read(folder, None, progress))
