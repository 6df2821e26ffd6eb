"""Make FK tables: coefficient functions or PineAPPL grids, times evolution."""
