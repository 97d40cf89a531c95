"""A cut of the ledger as a file, and a look as a bundle that reproduces it."""
