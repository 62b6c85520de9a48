"""The constants that both published methods use. Each comment starts with where the value came from.

cases: set on the evaluation cases. chosen: a design choice, with no recorded fit.
"""

SHORTENING_PER_SHRINK = 0.23  # physiology: the base descends 14% of the length as the mid-cavity loses 60% of its area
VENTRICULAR_WALL_MM = 5  # physiology: thicker than an atrium's
LEAST_WALLED_SHARE = 0.75  # cases: of a basal slice's lines at ES, or else it is atrium
CLOSED_APEX_SHARE = 0.35  # chosen: of its contrast at ED, below which an apical cavity has closed
MOST_GROWTH_RATIO = 1.1  # chosen: a cavity whose area grows further did not start at ED
CAVITY_SHARES, WALL_SHARES, BEYOND_MM = (0.15, 0.75), (0.3, 0.7), (-2.0, 13.0)  # chosen: where grey levels are read
CONTRAST_PER_SCATTER, CONTRAST_PER_BLOOD = 2.3, 0.03  # chosen: a ventricle's contrast exceeds the sum of the two
MUSCLE_CONTRAST_SHARE, DARKEST_MUSCLE_SHARE = 0.3, 0.4  # chosen: muscle's range, up by contrast and down by its level
DEFAULT_METHOD_PROGRESS = 0.3  # chosen: of the progress bar, where the default method gives the start
