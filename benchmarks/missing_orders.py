"""Compare the runs of cards/dis.yml and cards/mhou.yml: their chi2, and their PDFs' errors.

python benchmarks/missing_orders.py DIS_RUN MHOU_RUN
"""

import sys

import numpy as np

import nnpdf_tools as nnpdf

PARTONS = {"g": 21, "u": 2, "d": 1, "ū": -2, "d̄": -1, "s": 3, "c": 4}
X, Q = np.geomspace(1e-3, 0.5, 40), 10.0


def main(paths: list[str]) -> None:
    central, errors = [], []
    for run in map(nnpdf.open_run, paths):
        total = run.chi2(by="total").loc["total"]
        data_errors = np.median(run.predictions.std(axis=0) / np.abs(run.predictions.mean(axis=0)))
        print(run.name, total.to_dict(), f"median PDF error of a prediction {data_errors:.2%}")
        xf = run.pdf.xf(X, Q)[..., [run.pdf.partons.index(p) for p in PARTONS.values()]]
        central.append((found := run.pdf.uncertainty(xf)).central)
        errors.append(found.symmetric)
    ratios = np.median(errors[1] / errors[0], axis=0)
    shifts = np.sqrt(np.mean(((central[1] - central[0]) / errors[0]) ** 2, axis=0))
    for name, ratio, shift in zip(PARTONS, ratios, shifts, strict=True):
        print(f"{name}: errors times {ratio:.2f}, shifted by {shift:.1f} sigma")


if __name__ == "__main__":
    main(sys.argv[1:])
