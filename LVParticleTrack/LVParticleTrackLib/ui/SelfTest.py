"""The whole job on the phantom, through the widget: load, track, correct, save, reopen and review a cohort."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import qt
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

import lvtrack
from LVParticleTrackLib import LongAxis, Nodes, Views
from LVParticleTrackLib.ui.SimulatedUser import SimulatedUser
from lvtrack.export.labels import nifti_file
from lvtrack.measures.volumes import measure_volumes
from lvtrack.model import polar
from lvtrack.model.errors import Cancelled
from lvtrack.model.result import ImageState


class LVParticleTrackTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def runTest(self) -> None:
        self.setUp()
        self.test_the_whole_job()

    def test_the_whole_job(self) -> None:
        self.user = SimulatedUser()
        steps = self._load, self._track, self._review, self._draw, self._accept, self._paint, self._strain
        with TemporaryDirectory() as folder, self.user.answering(qt.QMessageBox.Yes):
            self.folder = Path(folder)
            for step in (*steps, self._segments, self._keep, self._longAxis, self._worklist):
                self.delayDisplay(step.__doc__)
                step()
        self.delayDisplay("Test passed")

    def _load(self) -> None:
        """Loading the example, and placing its fiducials"""
        from lvtrack.phantom import make_phantom

        user, self.phantom = self.user, make_phantom()
        user.press("example")
        user.ui.tabs.setCurrentWidget(user.ui.guidePage)
        user.press("place")
        known, grid = self.phantom.landmarks.points, self.phantom.cine.grid
        for label in ("base", "apex", "base-es"):
            planeMm, index = grid.locate(known[label])
            point = grid.to_lps(planeMm, index)
            self.assertEqual(user.ui.labelBox.currentText, label)
            user.context.goTo(None, index)
            user.drag([point])
            self.assertLess(np.linalg.norm(point - dict(user.study.marks.points)[label]), 1)
        self.assertFalse(user.ui.placeButton.checked)

    def _track(self) -> None:
        """Cancelling, then tracking"""
        user, nodes = self.user, slicer.mrmlScene.GetNumberOfNodes()
        user.ui.trackButton.click()
        user.press("cancel", mayFail=True)
        self.assertIsInstance(user.context.error, Cancelled)
        self.assertEqual(slicer.mrmlScene.GetNumberOfNodes(), nodes)
        user.press("track")
        found, exact = user.result.volumes, measure_volumes(self.phantom.contours)
        self.assertAlmostEqual(found.ef_percent, exact.ef_percent, delta=8)
        self.assertIn(f"{found.ef_percent:.1f}", user.ui.measuresLabel.text)

    def _review(self) -> None:
        """Reviewing"""
        user, volumes = self.user, self.user.result.volumes
        for button, frame in (("ed", volumes.ed_frame), ("es", volumes.es_frame)):
            user.press(button)
            self.assertEqual(user.study.frame, frame)
            self.assertAlmostEqual(self._shownCavityMl() / volumes.cavity_ml[frame], 1, delta=0.02)
        user.key("Right")
        self.assertEqual(user.study.frame, volumes.es_frame + 1)
        user.key("A")
        grid, tiles = user.context.grid, user.context.grid.tiles()
        self.assertTrue(grid.visible)
        self.assertEqual(len(tiles), user.result.cine.slices)
        middle = tiles[user.study.frame, 7].center()
        user.dragOn(grid, [(middle.x(), middle.y())])
        user.key("Up")
        self.assertEqual(user.context.currentSlice, 6)
        user.key("A")
        self.assertFalse(grid.visible)
        for shown in (False, True):
            user.key("H")
            self.assertEqual(user.study.reference("EndoContours").GetDisplayVisibility(), shown)
        plot = slicer.app.layoutManager().plotWidget(0).plotView()
        slicer.util.forceRenderAllViews()
        user.dragOn(plot, [(plot.width - 1, plot.height / 2)])
        self.assertEqual(user.study.frame, user.result.cine.frames - 1)

    def _draw(self) -> None:
        """Drawing, growing and moving the base"""
        user = self.user
        user.context.goTo(user.result.volumes.es_frame, user.context.focus.middle)
        user.key("C")
        before, stroke = user.result.volumes.ef_percent, [user.offBorder("epi", line, 3) for line in range(4, 15)]
        user.drag(stroke)
        np.testing.assert_allclose(user.offBorder("epi", 9, 0), stroke[5], atol=1)
        user.drag([user.offBorder("endo", 30, byMm) for byMm in (0, -1.5, -3)])
        self.assertEqual(user.study.marks.points[-1][0], f"endo@{user.study.frame}")
        corrected = user.result.volumes.ef_percent
        self.assertGreater(corrected, before)
        user.key("Ctrl+Z")
        self.assertAlmostEqual(user.result.volumes.ef_percent, before)
        user.key("Ctrl+Y")
        self.assertAlmostEqual(user.result.volumes.ef_percent, corrected)
        user.key("2")
        user.key("+")
        user.key("1")
        self.assertLess(user.result.volumes.ef_percent, corrected)
        level, grid = Views.baseLevel(user.result.delineation.lv, user.study.frame), user.result.cine.grid
        user.drag([grid.to_lps(user.context.focus.centreMm, level + by) for by in (0, 0.2, 0.4)], "Green")
        self.assertAlmostEqual(Views.baseLevel(user.result.delineation.lv, user.study.frame), level + 0.4, delta=0.15)

    def _accept(self) -> None:
        """Accepting ED, and drawing beside it on ES"""
        user, grid = self.user, self.user.context.grid
        user.key("E")
        user.key("D")
        user.key("F")
        accepted, before = (user.study.frame, user.context.currentSlice), user.result
        self.assertEqual(before.image_states[accepted], ImageState.ACCEPTED)
        image = before.volumes.es_frame, accepted[1]
        loopMm = polar.to_plane(before.contours.centre_mm[image], before.contours.endo_mm[image] + 2)
        user.dragOn(grid, grid.toWidget(loopMm, grid.tiles()[image]))
        np.testing.assert_allclose(
            user.result.contours.loops_mm(image)["endo"].mean(axis=0), loopMm.mean(axis=0), atol=1
        )
        self.assertGreater(user.result.volumes.esv_ml, before.volumes.esv_ml)
        np.testing.assert_array_equal(user.result.contours.endo_mm[accepted], before.contours.endo_mm[accepted])
        user.key("E")
        with user.answering(qt.QMessageBox.No):
            user.press("setEd")
            self.assertEqual((len(user.questions), user.result.volumes.ed_frame), (1, accepted[0]))

    def _paint(self) -> None:
        """Painting in Segment Editor"""
        user, image = self.user, (self.user.study.frame, self.user.context.currentSlice)
        user.press("editor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setCurrentSegmentID("cavity")
        editor.setActiveEffectByName("Paint")
        before = self._shownCavityMl()
        user.drag([user.offBorder("endo", line, 1) for line in range(10, 20)])
        editor.setActiveEffect(None)
        painted = self._shownCavityMl()
        self.assertGreater(painted, before)
        slicer.util.selectModule("LVParticleTrack")
        user.settle()
        self.assertEqual(list(user.study.marks.painted), [("lv", image)])
        self.assertAlmostEqual(self._shownCavityMl() / user.result.volumes.cavity_ml[image[0]], 1, delta=0.02)

    def _strain(self) -> None:
        """Tracking with strain"""
        user = self.user
        user.ui.strainBox.checked = True
        user.press("track")
        self.gcsPercent = user.logic.metrics(user.study)["gcs_percent"]
        self.assertAlmostEqual(self.gcsPercent, self.phantom.global_strain_percent()[:, 0].min(), delta=5)
        self.assertEqual(len(user.study.marks.painted), 1)
        self.assertIsNotNone(user.study.reference("Motion").GetTransformFromParent())

    def _segments(self) -> None:
        """The bullseye, and strain after an undo"""
        user, label = self.user, self.user.ui.bullseyeLabel
        user.ui.tabs.setCurrentWidget(user.ui.segmentsPage)
        user.settle()
        user.dragOn(label, [(label.width / 2, label.height / 2 - 0.3 * min(label.height, label.width * 1.09))])
        self.assertIn("basal anterior", user.study.reference("SegmentChart").GetTitle())
        self.assertEqual(user.context.sectors.on(user.study.frame, user.context.currentSlice)[0].number, 0)
        user.key("+")
        self.assertIsNone(user.result.strain)
        user.key("Ctrl+Z")
        self.assertEqual(user.result.strain.gcs_percent, self.gcsPercent)

    def _keep(self) -> None:
        """Exporting, saving and reopening"""
        folder = self.folder
        user, saved, marks = self.user, self.user.result, self.user.study.marks
        (folder / "ranges.csv").write_text("measure,sex,low,high\nEDV,F,10,20\n")
        user.widget.ranges.use(folder / "ranges.csv")
        user.ui.sexBox.currentIndex, user.ui.saveCineBox.checked = 1, True
        user.widget.exports.export(folder / "result")
        user.settle()
        self.assertIn(f"{saved.volumes.edv_ml:.1f} mL high", user.ui.measuresLabel.text)
        self.assertTrue((folder / "result/images.nii.gz").exists())
        user.ui.saveCineBox.checked = False
        user.press("noRanges")
        self.assertEqual(
            json.loads((folder / "result/metrics.json").read_text())["ef_percent"], saved.volumes.ef_percent
        )
        self.assertTrue(slicer.util.saveScene(str(folder / "scene.mrb")))
        slicer.mrmlScene.Clear()
        user.settle()
        self.assertFalse(user.ui.trackButton.enabled)
        slicer.util.loadScene(str(folder / "scene.mrb"))
        user.settle()
        self.assertEqual(user.result.volumes.ef_percent, saved.volumes.ef_percent)
        self.assertEqual(user.logic.metrics(user.study)["gcs_percent"], self.gcsPercent)
        self.assertEqual((user.study.marks.painted, len(user.study.marks.points)), (marks.painted, len(marks.points)))
        self.assertEqual(user.study.reference("VolumeChart").GetNumberOfPlotSeriesNodes(), 2)
        user.press("ed")
        user.press("draw")
        user.key("2")
        user.drag([user.offBorder("endo", 0, -3)])
        self.assertLess(user.result.volumes.edv_ml, saved.volumes.edv_ml)

    def _longAxis(self) -> None:
        """Adding a long-axis view, and dragging a hinge"""
        from lvtrack.phantom.long_axis import make_view

        user, cine = self.user, make_view(self.phantom.heart, self.phantom.scan, "4ch").cine
        (self.folder / "4ch.nii.gz").write_bytes(nifti_file(cine, cine.images, "int16", ""))
        user.widget.longAxis.useFiles([self.folder / "4ch.nii.gz"])
        user.settle()
        user.key("L")
        user.press("es")
        user.ui.drawButton.checked, view, before = True, user.result.delineation.views[0], user.result.measures
        frame = LongAxis.framesOf(user.result, view)[user.study.frame]
        user.drag(list(view.cine.grid.to_lps(view.hinges_mm[frame, 0] + np.array([(0, 0), (0, 6)]), 0)), "LV4ch")
        self.assertAlmostEqual(user.result.measures.mapse_mm, before.mapse_mm + 3, delta=0.8)
        user.ui.drawButton.checked = False
        user.key("L")

    def _worklist(self) -> None:
        """Reviewing a cohort"""
        user, cine, path = self.user, self.phantom.cine, self.folder / "cine.nii.gz"
        path.write_bytes(nifti_file(cine, (cine.images * 2000 / cine.images.max()).round(), "int16", ""))
        result = lvtrack.track(path)
        for name in "ab":
            lvtrack.save(result, self.folder / "cohort" / name, inputs=[path])
        with user.answering(qt.QMessageBox.Discard):
            user.press("close")
            self.assertEqual((len(user.questions), user.logic.studies()), (1, []))
        user.widget.cines.open([self.folder / "cohort"])
        user.settle()
        self.assertFalse(user.ui.drawButton.checked)
        user.key("2")
        user.key("-")
        self.assertEqual(user.ui.worklistTree.topLevelItem(0).text(3), "Unsaved")
        reader, user.ui.readerEdit.text = user.ui.readerEdit.text, "Self-test"
        user.press("next")
        self.assertEqual([study.name for study in user.logic.studies()], ["b"])
        user.press("next")
        user.ui.readerEdit.text = reader
        saved = json.loads((self.folder / "cohort/a/metrics.json").read_text())
        self.assertEqual((saved["review"]["reader"], user.logic.studies()), ("Self-test", []))
        self.assertLess(saved["edv_ml"], saved["automatic"]["edv_ml"])
        user.widget.worklist.forget()

    def _shownCavityMl(self) -> float:
        study = self.user.study
        mask = slicer.util.arrayFromSegmentBinaryLabelmap(study.reference("Segmentation"), "cavity", study.volume)
        return np.count_nonzero(mask) * Nodes.volumeGrid(study.volume).voxel_ml
