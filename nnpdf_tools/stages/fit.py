"""`nnpdf fit`: train the replicas that the run lacks."""
