"""Cine to contours."""
