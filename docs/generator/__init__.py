"""Writes the parts of the manual that the code already states. `make docs` runs it."""
