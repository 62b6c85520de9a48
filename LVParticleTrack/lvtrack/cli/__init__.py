"""The `lvtrack` command."""
