"""The Workbench: a page for each question, needing no trial."""
