"""The home page and each trial's dashboard."""
