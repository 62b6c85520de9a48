"""The changes that `LVParticleTrackLogic.correct` takes, under Slicer's style of name."""

from lvtrack.editing import changes

pin = changes.pin
stroke = changes.stroke
grow = changes.grow
moveBase = changes.move_base
accept = changes.accept
countSlice = changes.count_slice
choosePhase = changes.choose_phase
clear = changes.clear
