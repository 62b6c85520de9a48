"""Training the whole-heart network of the short axis."""
