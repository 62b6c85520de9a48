"""Everything that needs the desktop application."""
