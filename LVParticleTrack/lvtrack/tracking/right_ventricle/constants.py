"""The right ventricle's priors and thresholds. Those marked ACDC were chosen on its cases; a "guess" was set once."""

PARTICLES = 400
READ_LEVELS = (-0.3, 1.15)  # Beyond these no right ventricle is sought. Guess.
FRAMES_TO_SHARE = 12  # With this many, neighbouring frames stand in for reading each image twice. Guess.
LEAST_MM2, LEAST_PIECE = 25.0, 0.2  # A cavity's area; a further piece's, against the largest. Guess.

# The tricuspid plane's depth below the mitral plane: at ED, and how much more at ES. ACDC.
DEPTH_MM, DEPTH_SD_MM = (2.0, 9.0), (5.0, 6.0)
INFLOW_POWER, INFLOW_OFFSET, MOST_ODDS = 3.0, 1.3, 2.0  # How far the network is believed on the base. ACDC.
MOST_HEARD = 4.0  # Images of one slice that count as independent. Guess.
RAMP = 0.5  # In slices: the plane takes a slice from wholly in to wholly out over this depth. ACDC.

# Errors of the border that all slices share: on every frame, and at ES alone. ACDC.
EDGE_SD_MM, SYSTOLIC_SD_MM = 0.8, 0.9

# The free wall's hinge in the four-chamber view. Guess.
FREE_HINGE_BELOW_MM = 4.0  # Below the septal mitral hinge, at ED.
MATCH_SHARPNESS, LEAST_LIKENESS, MOST_DRIFT_MM = 60.0, 0.5, 6.0  # Of correlations from frame to frame; there and back.
USUAL_EXTRA_MM, SEEN_SD_MM = 4.0, 4.0  # A healthy annulus's descent beyond the mitral; the error of seeing it.
LEAST_RETURNS = 2  # Of nine patches.
