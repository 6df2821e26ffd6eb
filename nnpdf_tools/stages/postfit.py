"""`nnpdf postfit`: choose the replicas that make up the set."""
