"""What a user's segments are, judged against the tracked heart. docs/labels.md gives the rules."""
