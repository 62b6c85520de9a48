"""The right ventricle's cavity, found beside the tracked left ventricle."""
