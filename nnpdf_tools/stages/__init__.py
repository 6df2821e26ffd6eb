"""The commands, which read the run directory, compute and write, and what they share."""
