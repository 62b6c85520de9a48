"""The tables of measures, and the curves with their cursor on the current frame."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from LVParticleTrackLib import Nodes, Palette, Playback
from LVParticleTrackLib.Study import Study
from lvtrack.export.report.summary import Metrics, summarise
from lvtrack.measures.regional import thickness_curves_mm
from lvtrack.model.definitions import DIRECTIONS, HEADLINES, SEGMENT_NAMES
from lvtrack.model.result import Result
from lvtrack.model.structures import LEFT_VENTRICLE, STRUCTURES

VOLUME_CHART, STRAIN_CHART, SEGMENT_CHART = "VolumeChart", "StrainChart", "SegmentChart"
STALE_CHART = "StaleStrainChart"
"""Stands in for the strain's curves while a correction has removed them."""
_FRAME = "frame"
_CURSOR_REACH = 2000
_CURVES = {
    VOLUME_CHART: ("Cavity volume", "mL", {"cavity_ml": ("Cavity", Palette.BORDERS["endo"])}),
    STRAIN_CHART: (
        "Strain: radial is +",
        "Strain, %",
        {
            "circumferential_percent": ("Circumferential", Palette.colour("#2c6eae")),
            "radial_percent": ("Radial", Palette.colour("#d9822b")),
            "longitudinal_percent": ("Longitudinal", Palette.colour("#7a4fb0")),
        },
    ),
}


def show(study: Study, result: Result) -> None:
    metrics, spans, charts = summarise(result, study.body, study.norms), {}, dict(_CURVES)
    title, unit, lines = charts[VOLUME_CHART]
    further = (structure for structure in STRUCTURES.values() if structure is not LEFT_VENTRICLE)
    cavities = {f"{each.key}_cavity_ml": (each.key.upper(), Palette.colour(each.cavity.colour)) for each in further}
    charts[VOLUME_CHART] = title, unit, lines | cavities
    for role, (_, _, lines) in charts.items():
        if curves := list(filter(None, map(metrics["curves"].get, lines))):
            spans[role] = _span(np.array(curves))
        lacking = [name for column, (name, _) in lines.items() if not metrics["curves"].get(column)]
        for part in (*lacking, *(() if curves else ("", "Cursor"))):  # Before their columns go.
            Nodes.removeNode(study.reference(f"{role}{part}"))
    _showTables(study, metrics)
    with Playback.frameNodes(study, "Cursor", "vtkMRMLTableNode", "cursor") as nodes:
        for frame, node in enumerate(nodes):
            node.SetAndObserveTable(_table({_FRAME: [frame, frame], "reach": [-_CURSOR_REACH, _CURSOR_REACH]}))
    for role, span in spans.items():
        title, unit, lines = charts[role]
        for column, (name, colour) in lines.items():
            if metrics["curves"].get(column):
                _series(study, role, name, "Curves", column, colour)
        _chart(study, role, title, unit, span).SetTitle(title)
    if study.settings.strain and STRAIN_CHART not in spans:
        _chart(study, STALE_CHART, "No strain", "%", (-30, 60)).SetTitle("Press Track for strain")
    if study.reference(SEGMENT_CHART):
        showSegments(study, result)


def showSegments(study: Study, result: Result) -> None:
    """The 16 curves behind the study's chosen bullseye, coloured by wall. Its chosen segment stands out."""
    key, chosen = study.get("Bullseye", ""), study.get("Segment")
    direction = next((name for name in DIRECTIONS if key.startswith(name)), None)
    curves = result.measures.by_key.get(f"{direction}_segments_percent")
    values = (curves.value if curves else None) if direction else thickness_curves_mm(result)
    unit = f"{direction.capitalize()}, %" if direction else "Thickness, mm"
    if not isinstance(values, np.ndarray) or np.isnan(values).all():
        for role in (role for role in study.roles if role.startswith((SEGMENT_CHART, "SegmentCurves"))):
            Nodes.removeNode(study.reference(role))
        return
    columns = dict(zip(SEGMENT_NAMES, values.T.tolist(), strict=True))
    table = study.output("SegmentCurves", "vtkMRMLTableNode", "segmental curves")
    table.SetAndObserveTable(_table({_FRAME: list(range(len(values)))} | columns))
    table.SetUseColumnTitleAsColumnHeader(True)
    table.StorableModified()
    for number, name in enumerate(SEGMENT_NAMES):
        colour = Palette.colour(Palette.WALLS[name.split()[1]] if chosen in (None, number) else "#c8c8c8")
        _series(study, SEGMENT_CHART, name, "SegmentCurves", name, colour, 4 if number == chosen else 1)
    title = "16 segments" if chosen is None else f"{chosen + 1}, {SEGMENT_NAMES[chosen]}"
    _chart(study, SEGMENT_CHART, "Segmental curves", unit, _span(values)).SetTitle(title)


def withItsSeries(study: Study, role: str) -> slicer.vtkMRMLPlotChartNode | None:
    """A chart with its own series and no others. A plot view's controls change that as a scene loads or nodes go."""
    if chart := study.reference(role):
        own = [study.reference(each).GetID() for each in study.roles if each.startswith(role) and each != role]
        held = [chart.GetNthPlotSeriesNodeID(n) for n in range(chart.GetNumberOfPlotSeriesNodes())]
        if set(own) != set(held):
            with Nodes.modifying(chart):
                chart.RemoveAllPlotSeriesNodeIDs()
                for seriesId in own:
                    chart.AddAndObservePlotSeriesNodeID(seriesId)
    return chart


def _span(values: np.ndarray) -> tuple[float, float]:
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.08 * (high - low) + 1
    return low - margin, high + margin


def _showTables(study: Study, metrics: Metrics) -> None:
    """The columns bear the names that metrics.json gives them. What cannot be had is an empty cell or no column."""
    measures = [measure for measure in HEADLINES if measure.key in metrics]
    intervals = [metrics.get(measure.interval_key) or (None, None) for measure in measures]
    numbers = {
        "value": [metrics[measure.key] for measure in measures],
        "low_90": [low for low, _ in intervals],
        "high_90": [high for _, high in intervals],
        "per_m2": [metrics.get(measure.indexed_key) for measure in measures],
    }
    columns = {
        "measure": [measure.label for measure in measures],
        "unit": [measure.unit for measure in measures],
        **{name: ["" if value is None else f"{value:.2f}" for value in values] for name, values in numbers.items()},
        "note": [metrics["unavailable"].get(measure.key, "") for measure in measures],
    }
    frames = {_FRAME: list(range(metrics["input"]["frames"]))}
    for role, title, content in (
        ("Measures", "measures", columns),
        ("Curves", "curves", frames | metrics["curves"]),
        ("AhaSegments", "AHA segments", metrics["segments"]),
    ):
        table = study.output(role, "vtkMRMLTableNode", title)
        table.SetAndObserveTable(_table(content))
        table.SetUseColumnTitleAsColumnHeader(True)
        table.SetLocked(True)
        table.StorableModified()


def _chart(study: Study, role: str, name: str, unit: str, span: tuple[float, float]) -> slicer.vtkMRMLPlotChartNode:
    _series(study, role, "Cursor", "Cursor", "reach", (0.45, 0.45, 0.45), 1.5)
    chart = study.output(role, "vtkMRMLPlotChartNode", name.lower())
    with Nodes.modifying(chart):
        withItsSeries(study, role)
        chart.SetXAxisTitle("Frame")
        chart.SetYAxisTitle(unit)
        chart.SetLegendVisibility(False)
        chart.SetTitleFontSize(14)
        chart.SetAxisTitleFontSize(12)
        chart.SetXAxisRangeAuto(False)
        chart.SetXAxisRange(-0.5, study.sequence.GetNumberOfDataNodes() - 0.5)
        chart.SetYAxisRangeAuto(False)
        chart.SetYAxisRange(*span)
    return chart


def _series(
    study: Study, chart: str, name: str, table: str, column: str, colour: Palette.Colour, width: float = 2.5
) -> None:
    series = study.output(f"{chart}{name.replace(' ', '-')}", "vtkMRMLPlotSeriesNode", f"{name.lower()} line")
    with Nodes.modifying(series):
        series.SetPlotType(series.PlotTypeScatter)
        series.SetAndObserveTableNodeID(study.reference(table).GetID())
        series.SetXColumnName(_FRAME)
        series.SetYColumnName(column)
        series.SetColor(colour)
        series.SetMarkerStyle(series.MarkerStyleCircle if table == "Curves" else series.MarkerStyleNone)
        series.SetMarkerSize(5)
        series.SetLineWidth(width)
        isDot = table != "Cursor" and study.sequence.GetNumberOfDataNodes() == 1
        series.SetLineStyle(series.LineStyleNone if isDot else series.LineStyleSolid)


def _table(columns: Mapping[str, Sequence[Any] | None]) -> vtk.vtkTable:
    table = vtk.vtkTable()
    for name, values in columns.items():
        if values is None:
            continue
        if isinstance(values[0], str):
            array = vtk.vtkStringArray()
            for text in values:
                array.InsertNextValue(text)
        else:
            array = numpy_to_vtk(np.array(values, float), deep=True)
        array.SetName(name)
        table.AddColumn(array)
    return table
