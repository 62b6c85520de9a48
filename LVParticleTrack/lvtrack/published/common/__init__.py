"""What the two published methods share: telling a ventricle from anything else, and following its base."""
