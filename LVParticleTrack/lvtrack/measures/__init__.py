"""Contours and motion to numbers."""
