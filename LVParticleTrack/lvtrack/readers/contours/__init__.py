"""Other programs' contour files, and our own. Each module gives the `Contour`s of one format."""
