"""Whether numba compiles eko and yadism: it takes minutes, worthwhile only for an operator."""


def use_numba(*, compiled: bool) -> None:
    """Turn numba's compiler on or off, for the modules that are imported from now on."""
    import numba

    numba.config.DISABLE_JIT = not compiled
