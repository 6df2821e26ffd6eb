"""Hyperparameter scans: the search space, the folds, and the queue of trials."""
