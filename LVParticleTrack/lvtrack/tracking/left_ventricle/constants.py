"""Every prior and threshold of the left ventricle's filter, each with its source.

"Training" is a round figure from the Sunnybrook and children's stacks. "Cases" were chosen on the evaluation cases.
A "guess" was set once and not tuned. A level is 0 in the valve plane and 1 at the apex. Shortening is the fraction of
its area that a usual slice's cavity loses. `observation/constants.py` has the numbers for reading the images.
"""

PARTICLES = 256

# Finding the ventricle.
CLEAR_RING_CHANCE = 0.8  # An image with at least this chance of a cavity may show a clear ring. Cases.
CLEAR_RING_SD_MM = 2.0  # And its lines must be this certain. Cases.
LEAST_EPI_RADIUS_MM = 14.0  # A smaller ring is a vessel. Cases.
LEAST_WIDEST_CAVITY_MM = 8.5  # The radius that some cavity must reach. Cases.
CONVINCING_RINGS = 0.5  # Of the images. With fewer clear rings the runner-up is tried too. Cases.
CONVINCING_BEAT = 0.15  # Of the cavity's area. With less change the runner-up is tried too. Cases.
CLICK_TOLERANCE_MM = 6.0  # Outside the epicardium. Guess.
CLICK_TOLERANCE_SLOPE = 0.4  # More per mm from the nearest clear ring, since the axis may lean. Guess.
CLEAR_LEVEL_STEP = 0.15  # Two slices this far apart in level have a clear order. Cases.
MOST_DISORDER = 0.08  # Of such pairs may run against the others. Cases.
LEAST_PAIRS = 10  # Fewer pairs count as this many. Guess.
MOST_SPOILED = 0.4  # Of the ventricle's images may come from their neighbours. Guess.

# The beat.
MID_SLICE_RINGED = 0.9  # Of a usual slice's chance of a cavity. The beat is taken from slices above it. Guess.
PHASE_SPAN = 0.05  # Frames within about this much of the contraction stand for ED or ES. Cases.

# The prior of the cavity's ends.
GRID_STEP_MM = 1.7  # Between the places that they may take.
LENGTH_PER_RADIUS = 2.6  # The cavity's length against the widest epicardial radius. Guess from adult anatomy.
LENGTH_LOG_SD = 0.2  # Guess.
LENGTH_RANGE = (0.5, 1.7)  # Of that expected length.
HIGHEST_VALVE = 0.6  # Of that length, above the stack.
UNCOVERED_MM = 12.0  # Each such length that the stack misses costs a factor of e. Guess.
DESCENT = 0.17  # The valve's, as a fraction of the length per unit of shortening. A healthy base's 12 mm; cases.
DESCENT_SD = 0.03  # Of the length. Cases.
MOST_DESCENT = 0.3  # Of the length.
RETREAT = 0.015  # The apex's mean, as a fraction of the length, in a heart that does not contract. Cases.
RETREAT_PER_SHORTENING2 = 0.2  # More by the square of the shortening, since a small cavity closes. Cases.
MOST_RETREAT = 0.36  # Of the length.
RETREAT_STEPS = 9
LEAST_ES_LENGTH = 0.2  # Of the length at ED.
INSERTED_ODDS = 9.0  # That a repeated slice was inserted, rather than written over another. Guess.

# The prior of the wall's shape: four Legendre terms along the ventricle for each of a slice's six measurements.
USUAL_SIZES_MM = (25.0, 33.0, 17.0, 29.0)  # Radii of endo and epi at ED, then at ES. Training.
SIZE_TERMS_SD_MM = (8.0, 4.0, 3.0, 2.0)  # Guess.
AXIS_TERMS_SD_MM = (100.0, 8.0, 3.0, 1.5)  # Guess.
SIZE_CORRELATION = 0.8  # Between the borders, and between the phases. Guess.
EPI_TAPER = 0.75  # The cavity closes at the apex, where the wall has lost this much of its area. Guess.
SLICE_SD_MM = 1.2  # A slice's own departure from that shape. Cases.
SLICE_CORRELATED_PART = 0.75  # The part of that departure that is correlated as the sizes are. Guess.
APEX_SD_MM = 7.0  # What the apex adds to the departure. Cases.
APEX_EXPONENT = 8  # It grows as this power of the level. Guess.
BASE_SD_MM = 3.5  # What the valve plane adds. Cases.
BASAL_SPAN = 0.05  # In level: the base's influence falls by a factor of e over this. Guess.

# The prior of a slice's condition, as odds against a sound one.
SHIFTED_ODDS = 0.05  # Guess.
LATE_ODDS = 0.003  # Guess.
SPOILED_ODDS = 0.002  # Guess.
MISREAD_ODDS = 0.3  # Added for an image whose lines are very uncertain. Guess.
MISREAD_SD_MM = 2.8  # Half of that is added at this deviation. Guess.
MISREAD_EXPONENT = 6  # How sharply it sets in. Guess.
LEAST_EDGE_CHANCE = 0.01  # Of either peak of a border's likelihood. Guess.

# The likelihood of the levels.
VALVE_LEVEL = 0.038  # The network's level at which experts stop counting. Cases.
VALVE_LEVEL_SD = 0.006  # Its error. Cases.
MOST_VALVE_LOG_ODDS = 8.0  # Guess.
LEVEL_POWER = 0.5  # Tempers it, since one heart's slices err alike. Cases.
NOTHING_SHOWN = {-0.4: 0.5, -0.21: 0.0, 0.98: 0.0, 1.03: 0.3, 1.15: 0.7, 1.4: 0.9}  # Its chance, by level. Guess.
INDEPENDENT_SPACING_MM = 10.0  # Nearer slices repeat one another, and their likelihoods are tempered. Guess.
CLICK_PENALTY_PER_MM = 50.0  # In log-likelihood, for ends that leave out a clicked slice.

# The likelihood of a slice's measurements.
LINE_SD_MM = 1.5  # The part of a line's deviation that is independent of the image's other lines. Cases.
LEAST_SIZE_SD_MM = 0.1  # Added to the lines' deviation. Guess.
CHOSEN_EDGE_ERROR = 0.4  # An image's error about its chosen edge, in units of that deviation. Guess.
CENTRE_SD_MM = 4.0  # Of a slice that is in line with the others. Cases.
SHIFTED_SD_MM = 15.0  # Of one from a deeper breath-hold. Cases.
OUTSIDE_SD_MM = 4.0  # The scatter of measurements of an atrium. Cases.
SPOILED_SD_MM = 9.0  # And of a spoiled image. Cases.

# Faults of the scan.
SURROUNDINGS_MM = 48.0  # They are sought this far from the ventricle's centre. Guess.
SURROUNDINGS_STEP_MM = 6.0  # Guess.
SURROUNDINGS_BLUR_MM = 2.5  # Guess.
BLANK_CONTRAST = 0.01  # Against the median slice's. Guess.
STILL_MOTION = 0.15  # Against the median slice's. Well below any intact scan's, cases included.
REPEAT_CHANGE = 0.25  # From the slice before, against the median change. Likewise.
STILL_LOG_ODDS = 10.0  # That a still slice is spoiled. Guess.
EMPTY_LOG_ODDS = 30.0  # That a blank or repeated slice is spoiled throughout. Guess.
LEAST_LAG = 0.12  # Of the cycle. Dyssynchrony reaches nearly this.
LAG_FLOOR_MM = 1.0  # The misfit of a sound slice's curve, beside the network's own deviation. Guess.
INDEPENDENT_FRAMES = 12  # At most this many count towards a lag. Guess.

# Rebuilding the borders.
TIME_SPAN = 0.035  # Of the cycle: about one frame of a clinical cine.
LEAST_LINE_SD_MM = 0.5  # Added in quadrature to a line's deviation. Guess.
CARRIED_SD_MM = 6.0  # How far a line may lie from what the neighbouring slices suggest. Guess.
NEIGHBOUR_EXPONENT = 3  # Their weights fall as this power of their distance. Guess.
LEAST_SCALED_SIZE_MM = 5.0  # The shape of a smaller border is not scaled up in full. Guess.
CARRIED_CENTRE_WEIGHT = 0.002  # Of the neighbouring slices' centre, against a trusted image's own. Guess.
CLOSED_WALL_WEIGHT = 0.1  # Of a closed wall, against a trusted image's gap. Guess.
LOWEST_GAP_LEVEL = 0.25  # The outflow tract opens the wall above this. Guess.
LEAST_RADIUS_MM = 0.5
LEAST_CAVITY_MM = 2.0  # A smaller mean radius is a closed cavity. Guess.
LEAST_WALL_MM = 1.5  # About a pixel.
MOST_SPREAD_MM = 5.0  # Guess.
SHARE_GAIN = 1.5  # A sliver of a slice is not drawn, and a slice that is all but whole counts whole. Guess.
VALVE_TILT = 0.4  # The valve plane's slope where the basal wall is whole on one side and gone on the other. Guess.

# The intervals. A border's errors against an expert are in units of its spread.
DRAWS_PER_PARTICLE = 8
STUDY_ERROR = 0.3  # Common to the study. Cases.
PHASE_ERROR = 0.3  # Common to a phase. Cases.
IMAGE_ERROR = 0.5  # Of one image. Cases.
ROUNDING = 0.5  # How far a reader's whole slices part from the shares: anywhere within the slice.
MISSED_PEAK_FRAMES = 2.8  # n frames may miss (this / n)^2 of the stroke volume. Guess from a healthy volume curve.
REVIEW_EF_PERCENT = 5.0  # The error whose chance is the review score.

# The flags.
REVIEW_ABOVE = 0.25  # The review score from which images are named. Cases.
MOST_NAMED = 3
NAMED_INFLUENCE = 0.7  # Of the greatest influence on EF: an image with less is not named. Guess.
LEAST_SHORTENING = 0.05  # Less is no contraction. Guess.
OPEN_CYCLE_JUMP = 0.1  # In contraction: how far the last frame's step to the first must pass all others. Guess.
SURE_OPEN_JUMP = 0.9  # A step this large is always too large. Guess.
LEAST_FRAMES = 10  # Fewer may miss a tenth of the stroke volume.
LEAST_FLAGGED_SHARE = 0.3  # An image that counts less is not flagged. Guess.
LOST_IMAGE_CHANCE = 0.9  # That an image shows no heart, and that its slice usually does. Guess.
HIDDEN_WALL = 0.07  # Of a wall, before an artefact is named. Guess.
MOST_JUMP_MM = 20.0  # Between two slices' centres. A breath-hold moves less.
UNCOVERED_LENGTH = 0.18  # Of the length at either end, before a short stack is named. Cases.
CLOSED_WALL_GAP = 0.003  # A wall whose lines have a lower chance of a gap is plainly closed. Cases.
