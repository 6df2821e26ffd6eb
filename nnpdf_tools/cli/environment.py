"""The settings of a process that must come before its libraries are imported."""

import atexit
import gc
import os
from importlib.util import find_spec
from pathlib import Path

from nnpdf_tools.memory_limits import backend_name

_ALWAYS = {
    # One thread per rank. Threads would also change BLAS's rounding, and so the replicas.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "GFORTRAN_UNBUFFERED_PRECONNECTED": "y",  # or hoppet's buffered banner is printed later
    "YADISM_SILENT_MODE": "1",
}
_UNLESS_SET = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # ranks may share a GPU
    "PJRT_NPROC": "1",  # JAX's threads on the CPU
}
_XLA_FLAGS = (
    # On these shapes YNNPACK is the fastest at matrix products, and slow at all else.
    "--xla_cpu_experimental_ynn_fusion_type=individual_dot",
    # The newer emitters take half as long again to compile, and 400 MB more.
    "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters=true,xla_cpu_disable_loop_unrolling=true,xla_cpu_disable_slp_vectorizer=true",
    # Our sums are short. Splitting each in two gains no precision, and compiles two kernels.
    "--xla_disable_hlo_passes=tree_reduction_rewriter",
)
_RELEASE_WITH_THOSE_FLAGS = "2.22"  # of TensorFlow. A flag that XLA does not know is fatal.


def set_environment() -> None:
    """Prepare this process for the stages. Call this before numpy is imported."""
    backend, flags = backend_name(), os.environ.get("XLA_FLAGS", "")
    variables = _UNLESS_SET | os.environ | _ALWAYS | {"KERAS_BACKEND": backend}
    if variables["TF_CPP_MIN_LOG_LEVEL"] == "1":  # as TensorFlow leaves it in a calling notebook
        variables["TF_CPP_MIN_LOG_LEVEL"] = "3"
    if backend == "tensorflow" and _takes_our_flags() and _XLA_FLAGS[0] not in flags:
        variables["XLA_FLAGS"] = " ".join([*_XLA_FLAGS, flags])
    os.environ.update(variables)


def collect_garbage_less_often() -> None:
    """Save a tenth of a short command, which Python would spend on searching libraries' objects."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # and again as it exits


def _takes_our_flags() -> bool:
    """Tell whether TensorFlow is the release that knows our XLA flags.

    The release is read from the name of its metadata folder, since importing it takes seconds.
    """
    spec = find_spec("tensorflow")
    folder = Path(spec.origin).parent.parent if spec and spec.origin else None
    return bool(folder and any(folder.glob(f"tensorflow*-{_RELEASE_WITH_THOSE_FLAGS}.*-info")))
