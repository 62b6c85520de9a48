"""All that reads what earlier releases stored. Nothing here writes, and frozen fixtures hold it to their numbers."""
