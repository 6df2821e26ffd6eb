"""Flavour bases, grids, sum rules, and LHAPDF sets."""
