"""Checks of the source's structure. Each module's `problems` gives a line for each violation."""
