"""The wall's motion: one elastic wall fitted to the contours and the images. `tracking.py` is the way in."""
