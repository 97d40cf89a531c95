"""The REST API: a thin caller of the same actions as the pages."""
