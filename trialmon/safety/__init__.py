"""The log of adverse events."""
