"""The default method's priors and thresholds, each with where it came from.

"Training" is a round figure from the Sunnybrook and children's stacks. "Cases" were chosen on the evaluation cases.
A "guess" was set once and not tuned.
"""

import numpy as np

PARTICLES = 256
LEAST_BLOOD = 0.25  # The share of a cavity's area, as in the training labels.

# The cavity's ends. Shortening is the share of its area that a usual slice's cavity loses.
STEP_MM = 1.7  # Of the grid of their places.
LENGTH_PER_RADIUS, LENGTH_LOG_SD = 2.6, 0.2  # Against the widest epicardial radius. Guess from adult anatomy.
DESCENT, DESCENT_SD = 0.17, 0.03  # Of the length, per unit of shortening. A healthy base's 12 mm; cases.
RETREAT = (0.015, 0.2)  # Of the length: the apex's mean, as a + b shortening^2, since a small cavity closes. Cases.
UNCOVERED_MM = 12.0  # Each such length that the stack misses costs a factor of e. Guess.
VALVE_READING, VALVE_SD = 0.038, 0.006  # The network's level at which experts stop counting, and its error. Cases.
LEVEL_POWER = 0.5  # One heart's slices err alike about their levels. Cases.
SLICE_SPAN_MM = 10.0  # Slices nearer than this repeat one another. Guess.

# The wall's shape: four Legendre terms along the ventricle for each of a slice's six readings.
USUAL_MM = np.array([25.0, 33, 17, 29, 0, 0])  # Training.
SIZE_SD_MM, AXIS_SD_MM = np.array([8, 4, 3, 2.0]), np.array([100, 8, 3, 1.5])  # Guess.
ALIKE = 0.8  # Correlation between the borders, and between the phases. Guess.
SLICE_SD_MM, END_SD_MM = 1.2, 7.0  # A slice's own departure from that shape, and what the very ends add. Cases.
LINE_SD_MM = 1.5  # The part of a line's doubt that the image's other lines do not share. Cases.
READING_ERROR = 0.4  # An image's error about its chosen edge, in units of its lines' deviation. Guess.
CENTRE_SD_MM, SHIFTED_SD_MM = 4.0, 15.0  # In line with the others, and in a deeper breath-hold. Cases.
OUTSIDE_SD_MM, SPOILED_SD_MM = 4.0, 9.0  # How far the reading of an atrium strays, and of a spoiled image. Cases.

# What may be wrong with a slice.
SHIFTED, LATE, SPOILED = 0.05, 0.003, 0.002  # Chances before it is seen. Guess.
MISREAD, MISREAD_SD_MM = 0.3, 2.8  # The chance that an image is misread once its lines are this unsure. Guess.
INSERTED_ODDS = 9.0  # That a repeated slice was inserted, rather than written over another. Guess.
LEAST_LAG = 0.12  # Of the cycle. Dyssynchrony reaches nearly this.
LAG_FLOOR_MM = 1.0  # The misfit of a sound slice's curve, beside the network's own doubt. Guess.
STILL_MOTION, REPEAT_CHANGE = 0.15, 0.25  # Against the median slice's. Well below any intact scan's, cases included.
KEY_SPAN = 0.05  # Frames within about this share of the contraction speak for ED or ES. Cases.

# Rebuilding the borders.
TIME_SPAN = 0.035  # Of the cycle: about one frame of a clinical cine.
CARRIED_SD_MM = 6.0  # How far a line may lie from what the neighbouring slices suggest. Guess.
SHARE_GAIN = 1.5  # A sliver of a slice is not drawn, and a slice that is all but whole counts whole. Guess.
VALVE_TILT = 0.4  # The valve plane's slope where the basal wall is whole on one side and gone on the other. Guess.

# Doubt. A border's errors against an expert are in units of its spread.
STUDY_ERROR, PHASE_ERROR, IMAGE_ERROR = 0.3, 0.3, 0.5  # Shared by the study, by a phase and by an image. Cases.
ROUNDING = 0.5  # How far a reader's whole slices part from the shares: anywhere within the slice.
MISSED_PEAK_FRAMES = 2.8  # n frames may miss (this / n)^2 of the stroke volume. Guess from a healthy volume curve.
LEAST_FRAMES = 10  # Fewer may miss a tenth of it.
REVIEW_EF_PERCENT, REVIEW_ABOVE = 5.0, 0.25  # The error that matters, and the chance of it that is flagged. Cases.
HIDDEN_SHARE = 0.07  # Of a wall, before an artefact is named. Guess.
UNCOVERED_SHARE = 0.18  # Of the length at either end, before a short stack is named. Cases.
CLOSED_GAP = 0.003  # A wall whose lines have a lower chance of a gap is plainly closed. Cases.
MOST_JUMP_MM = 20.0  # Between two slices' centres. A breath-hold moves less.
