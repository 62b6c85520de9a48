"""The user's fiducials and chosen phases."""

from dataclasses import dataclass

Point = tuple[float, float, float]
"""LPS millimetres."""
Labelled = tuple[str, Point]
FIDUCIALS = ("centre", "outer", "endo", "epi", "base", "apex", "base-es", "rv-insertion")
"""Their labels in a point list."""


@dataclass(frozen=True)
class Landmarks:
    """Every field is optional, and overrides the matching guess."""

    centre: Point | None = None
    outer: Point | None = None
    endo: Point | None = None
    epi: Point | None = None
    base: Point | None = None
    apex: Point | None = None
    base_es: Point | None = None
    rv_insertion: Point | None = None
    ed_frame: int | None = None
    es_frame: int | None = None

    @property
    def points(self) -> dict[str, Point]:
        """The fiducials that are placed, by label."""
        points = {label: getattr(self, label.replace("-", "_")) for label in FIDUCIALS}
        return {label: tuple(map(float, point)) for label, point in points.items() if point is not None}  # type: ignore[misc]

    @property
    def phases(self) -> dict[str, int]:
        """The frames that are chosen, under "ed" and "es"."""
        frames = {"ed": self.ed_frame, "es": self.es_frame}
        return {phase: int(frame) for phase, frame in frames.items() if frame is not None}
