"""DGLAP evolution, from Q0 to any scale."""
