import json
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from shutil import which

ROOT = Path(__file__).parents[2]
MODULE = ROOT / "LVParticleTrack"

# Slicer's own CMake package needs a build of Slicer. This one only records what it is asked to ship.
RECORDER = """
set(nothing ${CMAKE_CURRENT_LIST_DIR}/nothing.cmake)
set(Slicer_USE_FILE ${nothing})
set(Slicer_EXTENSION_GENERATE_CONFIG ${nothing})
set(Slicer_EXTENSION_CPACK ${nothing})
macro(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(GIVEN "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  file(WRITE ${CMAKE_BINARY_DIR}/shipped "${GIVEN_SCRIPTS};${GIVEN_RESOURCES}")
  file(WRITE ${CMAKE_BINARY_DIR}/pictures "${EXTENSION_ICONURL};${EXTENSION_SCREENSHOTURLS}")
endmacro()
"""


def test_cmake_ships_every_file_of_the_module_and_names_pictures_that_exist(tmp_path):
    (tmp_path / "SlicerConfig.cmake").write_text(RECORDER)
    (tmp_path / "nothing.cmake").touch()
    cmake = which("cmake", path=sysconfig.get_path("scripts")) or "cmake"
    # Nothing is compiled, so the machine needs no compiler.
    unused = [f"-DCMAKE_{tool}={sys.executable}" for tool in ("C_COMPILER", "CXX_COMPILER", "MAKE_PROGRAM")]
    unused += [f"-DCMAKE_{name}_COMPILER_{check}=1" for name in ("C", "CXX") for check in ("FORCED", "ID_RUN")]
    subprocess.run([cmake, "-S", ROOT, "-B", tmp_path / "build", f"-DSlicer_DIR={tmp_path}", *unused], check=True)

    files = (path.relative_to(MODULE).as_posix() for path in MODULE.rglob("*") if path.is_file())
    expected = {name for name in files if not any(part in name for part in ("__pycache__", ".egg-info", "/."))}
    assert sorted((tmp_path / "build" / "shipped").read_text().split(";")) == sorted(expected - {"CMakeLists.txt"})
    assert any(name.endswith(".npz") for name in expected)
    revision = json.loads((ROOT / "Resources" / "LVParticleTrack.json").read_text())["scm_revision"]
    for address in (tmp_path / "build" / "pictures").read_text().split(";"):
        assert (ROOT / address.partition(f"/{revision}/")[2]).is_file()


def test_the_extensions_index_can_read_the_addresses_without_cmake():
    entry = json.loads((ROOT / "Resources" / "LVParticleTrack.json").read_text())
    values = dict(re.findall(r'set\(EXTENSION_(\w+) "(.*)"\)', (ROOT / "CMakeLists.txt").read_text()))
    assert (values["HOMEPAGE"] + ".git", values["CATEGORY"]) == (entry["scm_url"], entry["category"])
    assert all(re.fullmatch(r"https://[^$]+", values[name]) for name in ("ICONURL", "SCREENSHOTURLS"))


def test_what_is_shipped_credits_all_the_data_that_the_model_card_names():
    credits = (MODULE / "lvtrack/observation/weights/CREDITS.txt").read_text("utf-8")
    card = (ROOT / "docs/model-card.md").read_text("utf-8")
    for name in ("Radau", "Karimi-Bidhendi", "biv-me", "MVnet"):
        assert (name in credits) == (name in (MODULE / "LVParticleTrack.py").read_text("utf-8")) == (name in card)


def test_slicer_finds_just_one_module_in_the_folder():
    assert [path.name for path in MODULE.glob("*.py")] == ["LVParticleTrack.py"]
