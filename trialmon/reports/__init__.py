"""Closed and open reports, as pages and PDFs. Only `closed`, `open` and the views need Django."""
