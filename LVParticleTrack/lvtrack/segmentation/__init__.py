"""An import path that release 0.2.0 showed."""
