"""Alerts: in the app, by email and by webhook, and who has acknowledged them."""
