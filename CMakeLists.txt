cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(LVParticleTrack)

# The ExtensionsIndex reads these lines without running CMake, so each address is written out.
set(EXTENSION_HOMEPAGE "https://example.org/SlicerLVParticleTrack")
set(EXTENSION_CATEGORY "Cardiac")
set(EXTENSION_CONTRIBUTORS "The LVParticleTrack contributors")
set(EXTENSION_DESCRIPTION "Tracks the left ventricle's wall through short-axis cine MRI, and measures volumes, ejection fraction, mass and strain. For research use only.")
set(EXTENSION_ICONURL "https://example.org/SlicerLVParticleTrack/main/Resources/LVParticleTrack.png")
set(EXTENSION_SCREENSHOTURLS "https://example.org/SlicerLVParticleTrack/main/Resources/Screenshots/overview.png")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(LVParticleTrack)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
