"""Time the evolution of a finished run, and evolve its mean with every theory of nnpdf-data.

    python benchmarks/evolution.py RUN [--every-theory]

The run is copied, and given each of a few theories. Nothing is cached at first.
"""

import os
import shutil
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import command

from nnpdf_tools.analysis.set_checks import unconserved
from nnpdf_tools.card.loader import load_card
from nnpdf_tools.data.theory_card import find_theory_card, theory_ids
from nnpdf_tools.data.theory_support import unsupported
from nnpdf_tools.evolution.replicas import Evolution
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.rundir.records import read_setup, read_sources, write_setup

THEORIES = {40008005: "NNLO, exact", 40000000: "NNLO, truncated", 40005000: "N3LO, truncated"}


def timings(original: Path, scratch: Path) -> None:
    run = shutil.copytree(original, scratch / original.name)
    setup = run / "setup.h5"
    print("| theory | `evolve` | again | `pdf evolve` | again |\n|---|--:|--:|--:|--:|")
    for number, kind in THEORIES.items():
        changed = replace(read_setup(setup), theory=find_theory_card(number))
        write_setup(setup, load_card(run / "card.yml"), changed, read_sources(setup))
        seconds = []
        for words in (
            ["evolve", run],
            ["pdf", "evolve", original, "--theory", number, "-o", scratch / "new"],
        ):
            os.environ["XDG_CACHE_HOME"] = str(scratch / f"cache_{number}_{words[0]}")
            for _ in range(2):
                for folder in (run / "evolved", scratch / "new"):
                    shutil.rmtree(folder, ignore_errors=True)
                seconds.append(f"{command(*words).seconds:.1f}")
        print(f"| {number}: {kind} | {' | '.join(seconds)} |", flush=True)


def every_theory(run: Path) -> None:
    os.environ["NNPDF_CACHE_MB"] = "0"
    pdf, outcomes = PdfSet.read(f"{run}/0"), Counter()
    for theory in map(find_theory_card, theory_ids()):
        reasons = unsupported(theory, "evolve") or ["eko's own N3LO"] * theory.has_kernels_of_eko
        if not reasons:
            evolution = Evolution(theory)
            initial = pdf.xf(X_GRID, 1.65)[0] * evolution.grid.present(theory)[0]
            fault = unconserved(evolution.grid, evolution.evolve(initial))
            reasons = [f"{theory.ID}: {fault}" if fault else "evolves, and keeps its sum rules"]
        kind = "polarised" if theory.is_for_polarised_fits else "unpolarised"
        outcomes.update(f"{kind}: {reason}" for reason in reasons)
    for outcome, count in outcomes.most_common():
        print(count, outcome)


if __name__ == "__main__":
    if sys.argv[2:]:
        every_theory(Path(sys.argv[1]).absolute())
    else:
        with TemporaryDirectory() as folder:
            timings(Path(sys.argv[1]).absolute(), Path(folder))
