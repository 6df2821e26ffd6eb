"""A run: its files, their records and provenance, what is stale, and migrations."""
