"""The method's constants. Each comment starts with where the value came from.

training: set on the Sunnybrook training subjects and the phantom.
chosen: a design choice, with no recorded fit.
"""

# The start.
LEAST_TRACED_FRACTION = 0.6  # chosen: of a given label's voxels, which one ring must hold

# The S-step's grey-level models.
STEP_MM = 0.75  # chosen: between a line's samples
REACH_MM = 20.0  # chosen: of the lines beyond the first epicardium
COMPONENTS = 3  # paper (section 3): of the background's mixture
EM_ROUNDS = 8  # chosen
BAND_MM = 8.0  # chosen: background further from the wall is never a candidate for it
PARTIAL_VOLUME_MM = 1.0  # chosen: pixels this near to a border hold both tissues
LEAST_SIGMA = 0.06  # chosen: as a fraction of the blood's contrast
MOST_LOG_RATIO = 4.0  # chosen: the tails are not Gaussian, so no grey level is trusted further

# The S-step's energy.
SAMPLE_MM2 = 4.0  # training: the area of one independent grey level, whatever the pixel size
ATRIAL_DATA_WEIGHT = 0.2  # training: on slices above the base
LEAST_VOLUME_SIGMA_FRACTION = 0.003  # training: small, as it weighs against thousands of pixels
STRETCH_PER_MM2 = 3.0  # training: the smoothness term, on the first difference round the wall
BEND_PER_MM2 = 30.0  # training: the same, on the second difference
ACROSS_SLICES_PER_MM2 = 0.05  # training: the same, on the difference between slices
WALL_SIZE_PER_MM2 = 0.4  # training: the sector term, on each sector's excess of wall
WALL_EVENNESS_PER_MM2 = 2.0  # training: the same, on its difference between sectors

# The S-step's descent.
LEAST_MM = 1.0  # chosen: of the cavity's radius and of the wall's thickness
FEW_FRAMES = 8  # chosen: with fewer, the steps between frames are large
ROUNDS = 2  # chosen: descents on each frame
ROUNDS_IF_FEW_FRAMES = 4  # chosen
RECENTRING_GAIN = 0.5  # chosen: of the cavity's move, which the lines' centre follows in a round

# The T-step's feature points.
BLUR_MM = 1.8  # chosen
MARGIN_MM = 8.0  # chosen: of image round the contours
FINEST_SAMPLING_MM = 1.0  # chosen
EDGE_PERCENTILE = 95  # chosen: of the gradient, which is the unit of an edge's strength
STRONG_EDGE = 0.12  # chosen: in that unit
RIDGE_FRACTION = 0.9  # chosen: of the strongest edge in a 3 x 3 block
FLATTEST_DROPPED_PERCENT = 25  # paper (section 5)

# The T-step's point matching.
REACH_OF_MATCH_MM = 6.0  # chosen: how far a point may move between frames
LAST_TEMPERATURE_MM2 = 8.0  # chosen: any colder, and points lock onto their nearest neighbour
COOLING_RATIO = 0.7  # chosen: the paper's delta
SETTLING_ROUNDS = 3  # chosen: at the last temperature
NORMALISING_ROUNDS = 4  # chosen: of the correspondence matrix's rows and columns
CANDIDATES = 16  # chosen: the nearest targets, which alone may match a point
CURVATURE_WEIGHT_MM2 = 16.0  # chosen: the paper's beta
CURVATURE_SCALE_PER_MM = 0.08  # chosen: s in the paper's g, which is x / (x + s^2) here
OUTLIER_AFFINITY = 0.2  # chosen

# The T-step's elastic wall.
POISSON_RATIO = 0.45  # physiology: nearly incompressible
STIFFNESS = 0.3  # chosen: the paper's gamma
MOST_RINGS = 10  # chosen: of nodes
MOST_OVERHANG_MM = 5.0  # chosen: of the wall beyond its end slices
ATTACHED_MM = 4.0  # chosen: a feature point further from the wall does not move it

# The T-step where it only adds sliding to another estimate of the motion.
SLIDING_REACH_MM = 4.0  # chosen
SLIDING_STIFFNESS = 50.0  # chosen
SLIDING_GAIN = 0.5  # chosen: the two estimates are about equally unsure of sliding
