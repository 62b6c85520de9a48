"""The motion estimate's constants, in the order of its steps. Each comment starts with where the value came from.

cases: set with the phantom and the evaluation cases in view. chosen: a design choice, with no recorded fit.
"""

# Descent. Shortenings are shares of the ED length.
SHORTENING_RANGE = -0.05, 0.32  # chosen: the long axis's candidates
LONG_PER_ROUND = 0.8  # cases: its expected ratio to the mid-wall circumference's
PRIOR_WIDTH, PRIOR_WIDTH_PER_ROUND = 0.025, 0.1  # cases
APEX_BEYOND_MM, APEX_SLACK_MM = 6.0, 10.0  # chosen: the apex lies from the first to a spacing and the second on
UNSEEN_APEX_MM, UNSEEN_BASE_MM = 45.0, 15.0  # chosen: how far an end may lie beyond a stack that stops short
SYSTOLE_SHARE = 0.6  # chosen: of peak contraction, from which a frame's wall volume is evidence
VOLUME_ERROR, VOLUME_ERROR_PER_SCATTER, VOLUME_ERROR_OF_ONE = 0.005, 0.9, 0.1  # cases: log ratios; "one" slice
BASE_TOLERANCE_MM, BASE_STRAY_CHANCE, BASE_LOOKS = 2.5, 0.03, 4  # cases
LEAN_RIDGE_MM2 = 350.0  # chosen: 1.5 mm of error in a hinge, against a usual slope of 0.08
TEXTURE_LOG_ODDS, TEXTURE_POWER = 400, 6  # cases: of a perfect correlation between ED and ES, and its fall

# Twist.
TWIST_HARMONICS = range(3, 33)  # chosen: lower ones are coil shading, which stands still; higher are finer than a pixel
CAVITY_SHARES, WALL_SHARES = (0.55, 0.7, 0.85), (0.15, 0.3, 0.45, 0.6, 0.75)  # chosen: where texture is read
MOST_TURN_DEG, STRAY_TURN_DEG = 25.0, 3.0  # chosen: between two frames, and the misfit that halves a pair's weight
CHANCE_CORRELATION, SURE_SQUARED_CORRELATION = 0.1, 1.05  # chosen: a pair's weight is nil at one, infinite at the other
LONE_CHANCE_CORRELATION = 0.4  # cases: the first of those, in a cine of few frames
TWIST_PRIOR_PAIRS = 0.01, 0.01, 0.2  # chosen: against turn, its slope and its bend, as a number of good pairs

# Borders and volume.
MOST_BEYOND_SLICES = 0.3  # chosen: tissue from further beyond the end rings has no ED shape to be compared with
LEAST_WALL_KEPT_SHARE = 0.75  # cases: an apical ring that keeps less shows other tissue
ENDO_SHARE_OF_EXCESS = 0.8  # physiology: the excess is mostly trabeculae, packed against the endocardium
MOST_CAVITY_CHANGE_SHARE = 0.3  # chosen: of its area, in conserving the wall's volume

# Texture. Misfits are in deviations of an image's pattern. A look is one independent observation of a ring.
INNER_SHARES, WALL_DEPTHS, OUTER_MM = (0.6, 0.75, 0.88), (0, 0.25, 0.5, 0.75, 1), (1.6, 3.2, 4.8)  # chosen
OUTER_WEIGHT = 0.35  # cases: much of what lies outside the wall does not move with it
MOST_SLIDE_STEPS, SLIDE_RAD = 7, 0.15  # chosen: the search's reach in steps of 3.75 degrees, and its prior
SLIDE_WINDOW_DEG, DETAIL_DEG, MISFIT_WINDOW_DEG = 15.0, 15.0, 12.0  # chosen
SLIDE_LOOKS, SEARCH_LOOKS = 20.0, 4.0  # cases
TEXTURE_LOOKS, LEAST_MISFIT, CHANGED_MISFIT = 40.0, 0.05, 0.12  # cases

# The fit. Each deviation is that of a whole ring as one observation.
HARMONICS, ROUNDS, LONGEST_STEP, LEAST_WALL_RATIO = 8, 5, 0.35, 0.2  # cases
BORDER_MM, HEIGHT_MM = 0.5, 1.5  # cases: of a contour, and of the height that it shows
BEATING_STRETCH, EASE_AT_REST = 0.06, 0.04  # cases: a wall that stretches less is stiffer, down to that share
UNEVEN_TAIL = 0.7  # cases: the first widens by this share of the unevenness found
OVERSHOOT = 1.6  # cases: of each step but the last
AREA_AT_REST, AREA_PER_STRETCH = 0.004, 0.3  # cases: of a sector's area, as a share
STRETCH_AROUND, STRETCH_ALONG = 0.06, 0.03  # cases: of the log stretch round the wall; the second over 10 mm
TURN_RAD, OFF_CENTRE_RAD, SLIDING_RAD = 0.07, 0.5, 0.15  # cases: of the mean turn, its first wave and each other
SHEAR_RAD = 0.03  # cases
TURN_ALONG_RAD = 0.04  # cases: over 10 mm

# Time.
LEAST_FRAMES_TO_SMOOTH = 15  # chosen
