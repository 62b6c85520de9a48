"""The constants that both published methods use. A comment starts with the value's source.

cases: set on the evaluation cases.
chosen: a design choice, with no recorded fit.
"""

DEFAULT_METHOD_PROGRESS = 0.3  # chosen: of the progress bar, where that method gives the start
MOST_GROWTH_RATIO = 1.1  # chosen: a cavity whose area grows further did not start at ED
LEAST_RADIUS_MM = 0.5  # chosen: of a cavity that is reported

# The end slices.
SHORTENING_PER_AREA_LOSS = 0.23  # physiology: 14% of the length as the mid-cavity loses 60%
VENTRICULAR_WALL_MM = 5  # physiology: thicker than an atrium's
LEAST_WALLED_FRACTION = 0.75  # cases: of a basal slice's lines at ES, or else it is atrium
CLOSED_APEX_FRACTION = 0.35  # chosen: of its contrast at ED, below which an apical cavity is shut

# Where grey levels are read.
CAVITY_FRACTIONS = 0.15, 0.75  # chosen: the range, of the cavity's radius
WALL_DEPTHS = 0.3, 0.7  # chosen: the range, of the wall's thickness
BEYOND_MM = -2.0, 13.0  # chosen: the range, from the endocardium
BLOOD_PERCENTILE = 75  # chosen: papillary muscles do not lower it

# What a ventricle looks like. Its contrast exceeds the sum of the first two.
CONTRAST_PER_MUSCLE_SD = 2.3  # chosen
CONTRAST_PER_BLOOD = 0.03  # chosen
BRIGHTEST_MUSCLE_FRACTION = 0.3  # chosen: of the contrast, above muscle's level
DARKEST_MUSCLE_FRACTION = 0.4  # chosen: of muscle's level
