"""Alerts, in the app and by email."""
