"""Many studies into one cohort folder."""
