"""Fitting the replicas of a run: each rank's worker, its claims and its checkpoints."""
