"""One file per command: read the run directory, compute, write."""
