"""What both papers need and neither treats: where to start, which end slices count, and checks."""
