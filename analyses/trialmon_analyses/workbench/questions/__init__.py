"""The questions of the Workbench, a module for each group."""
