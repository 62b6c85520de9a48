"""Contours to the motion of the wall."""
