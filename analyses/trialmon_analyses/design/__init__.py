"""Evaluating and calibrating a design before the trial starts."""
