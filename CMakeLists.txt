cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(LVParticleTrack)

# The catalogue entry holds the one address of the project.
file(READ Resources/LVParticleTrack.json catalogue_entry)
string(JSON repository GET "${catalogue_entry}" scm_url)
string(JSON revision GET "${catalogue_entry}" scm_revision)
string(REGEX REPLACE "\\.git$" "" EXTENSION_HOMEPAGE "${repository}")
string(REPLACE "//github.com/" "//raw.githubusercontent.com/" raw_files "${EXTENSION_HOMEPAGE}/${revision}")

string(JSON EXTENSION_CATEGORY GET "${catalogue_entry}" category)
set(EXTENSION_CONTRIBUTORS "The LVParticleTrack contributors")
set(EXTENSION_DESCRIPTION "Tracks the left ventricle's wall through short-axis cine MRI, and measures volumes, ejection fraction, mass and strain. For research use only.")
set(EXTENSION_ICONURL "${raw_files}/Resources/LVParticleTrack.png")
set(EXTENSION_SCREENSHOTURLS "${raw_files}/Resources/Screenshots/overview.png")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(LVParticleTrack)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
