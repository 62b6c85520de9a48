"""Every prior and threshold of the right ventricle. "Cases" were chosen on the ACDC cases; a "guess" was set once."""

PARTICLES = 400

# The outlines.
LEAST_AREA_MM2 = 25.0  # Of a cavity. Guess.
LEAST_PIECE = 0.2  # A further piece's area, against the largest's. Guess.
CLEARANCE_MM = 0.5  # From the left ventricle's epicardium. Guess.
CLEARANCE_LOG_ODDS_PER_MM = 2.0  # How steeply the cavity's log odds fall towards it. Guess.
LEAST_SPREAD_MM = 1.0  # Guess.
CARRIED_LOG_ODDS_PER_SAMPLE = 3.0  # How steeply they rise inside a border that is carried to another slice. Guess.
CARRIED_DEPTH_SAMPLES = 8.0  # And how far from it. Guess.
MAIN_LEVEL = 0.3  # The cavity is the run of slices that lies about this level of the left ventricle. Guess.
MAIN_LEVEL_SPAN = 0.3  # Guess.

# The prior of the tricuspid plane: its depth below the mitral plane at ED, and how much more at ES.
DEPTH_MM = (2.0, 9.0)  # Cases.
DEPTH_SD_MM = (5.0, 6.0)  # Cases.
JITTER_MM = 0.4  # Added after resampling, which keeps the particles apart. Guess.

# Its likelihood, from the network's log odds that an image lies below it.
NEUTRAL_LOG_ODDS = 1.3  # Those at which experts count half of the images. Cases.
MOST_LOG_ODDS = 2.0  # About that. Cases.
LIKELIHOOD_POWER = 3.0  # Cases.
INDEPENDENT_FRAMES = 4.0  # At most this many of a slice's images count. Guess.

# The slices' shares.
SHARE_RAMP = 0.5  # In slices: the plane takes a slice from wholly in to wholly out over this depth. Cases.
SLIVER = 0.1  # A share this near 0 or 1 is rounded. Guess.
VALVE_TILT = 0.1  # The plane's slope towards the free wall. Guess.

# Errors of the border that are common to all slices, in units of its spread.
BORDER_ERROR = 0.8  # On every frame. Cases.
SYSTOLIC_BORDER_ERROR = 0.9  # At ES alone. Cases.

# The annulus in the four-chamber view. Both are guesses.
USUAL_EXTRA_DESCENT_MM = 4.0  # A healthy annulus's, beyond the mitral.
EXTRA_DESCENT_SD_MM = 4.0  # The error of measuring it.
