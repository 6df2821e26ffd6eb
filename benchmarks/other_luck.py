"""Run the tests with other random numbers or another instruction set. None may hang on luck.

    python benchmarks/other_luck.py SALT [avx2] [-- PYTEST_ARGUMENTS]

It works on a copy of the tree, in which SALT goes into the key of every random stream.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
AVX2 = {
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def main(salt: int, avx2: bool, arguments: list[str]) -> int:
    with TemporaryDirectory() as scratch:
        copy = Path(scratch, "tree")
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "runs", "__pycache__"))
        Path(scratch, "shared").symlink_to(ROOT.parent / "shared")
        for name in ("cards", "share"):
            (copy / "nnpdf_tools" / name).symlink_to(copy / name)
        seeds = copy / "nnpdf_tools/replicas/seeds.py"
        text = seeds.read_text()
        assert "{seed}/" in text
        seeds.write_text(text.replace("{seed}/", f"{{seed}}{'+' * salt}/"))
        variables = os.environ | {"PYTHONPATH": str(copy), "OMP_NUM_THREADS": "1"}
        command = [sys.executable, "-m", "pytest", "-n", "2", "--dist", "loadfile", *arguments]
        return subprocess.call(command, cwd=copy, env=variables | (AVX2 if avx2 else {}))


if __name__ == "__main__":
    words = [*sys.argv[1:], "--"]
    ours, theirs = words[: words.index("--")], words[words.index("--") + 1 : -1]
    if not ours or not ours[0].isdecimal() or ours[1:] not in ([], ["avx2"]):
        sys.exit(__doc__)
    sys.exit(main(int(ours[0]), bool(ours[1:]), theirs))
