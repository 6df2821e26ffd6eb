"""Keep numba from compiling eko and yadism, which would take minutes."""


def without_numba() -> None:
    """Turn numba's compiler off, for the modules that are imported from now on."""
    import numba

    numba.config.DISABLE_JIT = True
