set(MODULE_NAME LVParticleTrack)

# Everything in these folders ships, so a new file needs no entry here.
file(GLOB_RECURSE shipped RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
  ${MODULE_NAME}Lib/*
  lvtrack/*
  Resources/*
  )
list(FILTER shipped EXCLUDE REGEX "/__pycache__/|/\\.")

set(MODULE_PYTHON_SCRIPTS ${MODULE_NAME}.py ${shipped})
list(FILTER MODULE_PYTHON_SCRIPTS INCLUDE REGEX "\\.py$")
set(MODULE_PYTHON_RESOURCES ${shipped})
list(FILTER MODULE_PYTHON_RESOURCES EXCLUDE REGEX "\\.py$")

slicerMacroBuildScriptedModule(
  NAME ${MODULE_NAME}
  SCRIPTS ${MODULE_PYTHON_SCRIPTS}
  RESOURCES ${MODULE_PYTHON_RESOURCES}
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT ${MODULE_NAME}.py)
endif()
