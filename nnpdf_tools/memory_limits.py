"""Check the shell's limits on memory (ulimit).

When compiled libraries hit such a limit, they abort or hang without saying why.
"""

import errno
import os
import resource

from nnpdf_tools.console import note_once
from nnpdf_tools.errors import StageError

_RESOURCES = {"ulimit -v": resource.RLIMIT_AS, "ulimit -d": resource.RLIMIT_DATA}
# The least memory that the libraries reserve, in GiB. They use far less.
_NEEDS = {
    "ulimit -v": {"nnpdf": 0.3, "jax": 2.5, "tensorflow": 3.8},
    "ulimit -d": {"nnpdf": 0.2, "jax": 0.8, "tensorflow": 0.8},
}
_COMFORTABLE = 2.5  # warn if a limit is below this multiple of the need


def _limits_in_gib() -> dict[str, float]:
    soft = {name: resource.getrlimit(kind)[0] for name, kind in _RESOURCES.items()}
    return {name: size / 2**30 for name, size in soft.items() if size != resource.RLIM_INFINITY}


def check_memory_limit(program: str) -> None:
    """Refuse to load `nnpdf`, `tensorflow` or `jax` under a memory limit too low for it."""
    for name, size in _limits_in_gib().items():
        if size < (needed := _NEEDS[name][program]):
            raise StageError(
                f"`{name}` allows {size:.2f} GiB of memory, but {program} reserves at least "
                f"{needed:g} GiB. Raise it, with `{name} unlimited` or in the job's request."
            )
        if size < _COMFORTABLE * needed:
            note_once(f"`{name}` allows only {size:.2f} GiB. If {program} aborts, raise it.")


def backend_name() -> str:
    """Return the framework that trains: TensorFlow, unless KERAS_BACKEND is jax."""
    return "jax" if os.environ.get("KERAS_BACKEND", "").lower() == "jax" else "tensorflow"


def check_memory_to_train() -> None:
    """Check the memory limits for the training backend. Call this before it is imported."""
    check_memory_limit(backend_name())


def is_lack_of_memory(error: Exception) -> bool:
    """Tell whether an error means that memory ran out, even in loading a library."""
    is_unloadable = isinstance(error, ImportError | OSError) and "failed to map" in str(error)
    is_refused = isinstance(error, OSError) and error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or is_unloadable or is_refused


def out_of_memory() -> str:
    """Return the out-of-memory message, which names the shell's limit if there is one."""
    for name, size in _limits_in_gib().items():
        return f"out of memory, under a `{name}` of {size:.2f} GiB. Raise that limit."
    return "out of memory. Lower --stack-width, or run fewer ranks on a node."
