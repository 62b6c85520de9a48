"""The method's constants. Each comment starts with where the value came from.

training: set on the Sunnybrook training subjects and the phantom. chosen: a design choice, with no recorded fit.
"""

STEP_MM, REACH_MM = 0.75, 20.0  # chosen: between a line's samples, and of the lines beyond the first epicardium
COMPONENTS = 3  # paper (section 3): of the background's mixture
EM_ROUNDS = 8  # chosen
BAND_MM = 8.0  # chosen: background further from the wall is never a candidate for it
MIXED_MM = 1.0  # chosen: pixels this near to a border hold both tissues
LEAST_SIGMA_SHARE = 0.06  # chosen: of the blood's contrast
MOST_LOG_RATIO = 4.0  # chosen: the tails are not Gaussian, so no one grey level is trusted further
SAMPLE_MM2 = 4.0  # training: the area that counts as one independent grey level, whatever the pixel size
ATRIAL_DATA_SHARE = 0.2  # training: of the data's weight, on slices above the base
LEAST_VOLUME_SIGMA_SHARE = 0.003  # training: small, because thousands of grey levels weigh against this one term
STRETCH_PER_MM2, BEND_PER_MM2, ACROSS_SLICES_PER_MM2 = 3.0, 30.0, 0.05  # training: the smoothness term
WALL_SIZE_PER_MM2, WALL_EVENNESS_PER_MM2 = 0.4, 2.0  # training: the sector term
LEAST_MM = 1.0  # chosen: of the cavity's radius and of the wall's thickness
FEW_FRAMES, ROUNDS_IF_FEW, ROUNDS = 8, 4, 2  # chosen: descents on each frame
RECENTRING_SHARE = 0.5  # chosen: of the cavity's move that the lines' centre follows in each round
LEAST_TRACED_SHARE = 0.6  # chosen: of a given label's voxels that one ring must hold
