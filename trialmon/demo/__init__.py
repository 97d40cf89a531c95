"""Demo accounts and trials."""
