"""Whole jobs on paths and pandas frames, for Python callers and the command alike."""
