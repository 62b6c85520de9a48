"""The hinges, the apex and both borders in the long-axis views."""
