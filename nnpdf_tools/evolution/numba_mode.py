"""Whether numba compiles eko and yadism. That takes minutes, which only an operator repays."""


def use_numba(*, compiled: bool) -> None:
    """Choose for the modules that are imported from now on."""
    import numba

    numba.config.DISABLE_JIT = not compiled
