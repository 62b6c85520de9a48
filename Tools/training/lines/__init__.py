"""The recipe for the left ventricle's line networks and its locator."""
