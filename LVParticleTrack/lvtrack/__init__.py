"""Tracks the left ventricle's wall through short-axis cine MRI."""

__version__ = "0.1.0"
