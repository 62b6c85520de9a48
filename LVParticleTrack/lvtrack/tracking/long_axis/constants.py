"""The long-axis tracker's priors and thresholds. A "guess" was set once and not tuned."""

PARTICLES = 32

# A point's path through the beat: a place, a move in step with the contraction, and harmonics of the cycle.
PLACE_SD_MM, MOVE_SD_MM = 50.0, 12.0  # Guess from a healthy base's 12 mm.
HARMONICS, HARMONIC_SD_MM = 7, 2.0  # The first has this deviation, and the kth a kth of it. Guess.
OPEN_PERIOD = 1.2  # Of the frames, where they may stop short of the whole beat. Guess.
PEAKS, MISREAD, STRAY_SD_MM = 3, 0.02, 15.0  # Of a heat map; the chance that none is right, and how far it is. Guess.
EDGE_POWER = 0.4  # Per pixel along a line: neighbouring pixels repeat one another. Guess.

# Which views show the ventricle, by how their plane cuts it. Distances are in lengths of the cavity.
MOST_TILT_DEG, MOST_ASIDE = 30.0, 0.25  # Beyond these it is some other view. Guess.
FORESHORTENED_ASIDE = 0.16  # At the valve or the apex. Guess: the short axis places them to about a third of that.
LEAST_LENGTH = 0.82  # Against the short axis's, which is known to about a slice. Guess.
MOST_SHIFT, MOST_WIDTH_RATIO = (
    0.2,
    1.35,
)  # Of the middle of the cavity, and of its width, against the short axis. Guess.
MOST_SPREAD_MM, LEAST_SHOWN = 6.5, 0.75  # A hinge's usual deviation; the share of frames that show a ventricle. Guess.
LEAST_BEAT = 0.38  # The share of its area that the cavity loses, over that of its volume. About 0.7 is usual. Guess.
