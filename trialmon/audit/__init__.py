"""Checking that nothing was changed behind the server's back."""
