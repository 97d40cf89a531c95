"""The trialmon server and command. Importing this package loads no Django."""
