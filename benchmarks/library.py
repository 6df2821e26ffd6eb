"""Time the library on a finished run, in a fresh process, as a row of a Markdown table.

python benchmarks/library.py RUN
"""

import sys
from itertools import pairwise
from time import perf_counter


def main(folder: str) -> None:
    times = [perf_counter()]
    import nnpdf_tools as nnpdf

    run = nnpdf.open_run(folder)
    times.append(perf_counter())
    for step in (
        lambda: run.predictions,
        lambda: run.data,
        lambda: run.chi2(by="process"),
        lambda: run.covariance("t0"),
        lambda: run.pdf,
        lambda: nnpdf.PdfSet.read(run),
    ):
        step()
        times.append(perf_counter())
    print("|", " | ".join(f"{end - start:.1f}" for start, end in pairwise(times)), "|")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
