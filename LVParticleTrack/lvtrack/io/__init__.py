"""Files to cine, and result to files."""
