"""Training of the two long-axis networks: the finder and the reader."""
