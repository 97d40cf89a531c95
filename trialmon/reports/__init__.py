"""Closed and open reports, as a page and as PDF."""
