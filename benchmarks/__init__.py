"""Benchmarks: `python -m benchmarks [AREA ...]`.

Each module here is an area, and has a function `rows()` that yields `timing.Row`s. The exceptions
are `soak`, which runs by itself, `timing`, and helpers whose names start with an underscore.
"""
