"""The Slicer side of LVParticleTrack. Only the subpackage `ui` may import Qt."""
