"""Looks: when they start, the workers that compute them, and who may read them."""
