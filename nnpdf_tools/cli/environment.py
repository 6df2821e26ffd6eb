"""The settings of a process that must come before its libraries are imported."""

import atexit
import gc
import os

from nnpdf_tools.launcher import outer_variables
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
# These halve the time to compile. An XLA that lacks one of the options or passes ignores it, but a
# flag that it does not know is fatal, so only flags that every release has are used.
_XLA_FLAGS = (
    "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters=true,"
    "xla_cpu_disable_loop_unrolling=true,xla_cpu_disable_slp_vectorizer=true",
    # Our sums are short. Splitting each in two gains no precision, and compiles two kernels.
    "--xla_disable_hlo_passes=tree_reduction_rewriter",
)
# Without this, a GPU's kernels are chosen by timing them, and the rounding changes from run to run.
_REPEATABLE_ON_A_GPU = "--xla_gpu_deterministic_ops=true"


def set_environment() -> None:
    """Prepare this process for the stages. Call this before numpy is imported."""
    backend, flags = backend_name(), os.environ.get("XLA_FLAGS", "")
    variables = _UNLESS_SET | os.environ | _ALWAYS | {"KERAS_BACKEND": backend}
    if variables["TF_CPP_MIN_LOG_LEVEL"] == "1":  # as TensorFlow leaves it in a calling notebook
        variables["TF_CPP_MIN_LOG_LEVEL"] = "3"
    ours = [_REPEATABLE_ON_A_GPU, *(_XLA_FLAGS if backend == "tensorflow" else [])]
    if ours[-1] not in flags:
        variables["XLA_FLAGS"] = " ".join([*ours, flags])
    os.environ.update(variables)
    for name in outer_variables():
        del os.environ[name]


def collect_garbage_less_often() -> None:
    """Save a tenth of a short command, which Python would spend on searching libraries' objects."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # and again as it exits
