import importlib
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import slicer

from dicom_browser import Database, OldestBase
from LVParticleTrackLib.Logic import LVParticleTrackLogic
from lvtrack import pipeline
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.settings import Settings
from lvtrack.phantom import make_phantom
from scenes import Application, add_sequence

PLUGIN = "LVParticleTrackLib.ui.DicomPlugin"


@pytest.fixture(scope="package")
def phantom():
    return make_phantom(frames=6, matrix=80, pixel_mm=2.0)


@pytest.fixture(scope="package")
def engine_result(phantom):
    return pipeline.analyse(phantom.cine, Landmarks(), Settings())


@pytest.fixture
def application(tmp_path_factory):
    return Application(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def scene(application):
    return application.scene


@pytest.fixture
def logic(scene):
    return LVParticleTrackLogic(scene)


@pytest.fixture
def sequence(scene, phantom):
    return add_sequence(scene, phantom.cine)


@pytest.fixture
def study(logic, sequence):
    """The phantom, tracked."""
    logic.track(sequence)
    return logic.study(sequence)


@pytest.fixture
def plugin_module(monkeypatch, scene):
    monkeypatch.setitem(sys.modules, "DICOMLib", SimpleNamespace(DICOMPlugin=OldestBase, DICOMLoadable=SimpleNamespace))
    monkeypatch.setitem(sys.modules, "slicer.i18n", SimpleNamespace(tr=str))
    for name, value in {"dicomDatabase": Database(), "mrmlScene": scene, "modules": Mock()}.items():
        monkeypatch.setattr(slicer, name, value, raising=False)
    monkeypatch.setattr(slicer.util, "setSliceViewerLayers", Mock())
    yield importlib.import_module(PLUGIN)
    del sys.modules[PLUGIN]
