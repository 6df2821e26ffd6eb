"""Time a stack of replicas on this machine's device, with DIS and with global-sized tables.

    [KERAS_BACKEND=jax] python benchmarks/gpu.py RUN [REPLICAS [EPOCHS]]

RUN needs only the card.yml and setup.h5 of a DIS fit. By default, 100 replicas take 6000 steps.
The hadronic tables are generated, with the size of those of a global fit. Each case is fitted
twice, and the second time is measured. It ends with a check of the device's validation chi2 against
double precision in numpy, and a digest of the results, which must be the same in every run.
"""

import sys
import time
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from nnpdf_tools.cli.environment import set_environment

set_environment()
# ruff: noqa: E402 (numpy and Keras read the environment when they are imported)

import numpy as np

from nnpdf_tools.card.data import DatasetInput
from nnpdf_tools.card.loader import load_card
from nnpdf_tools.card.schema import Card
from nnpdf_tools.data.commondata import Measurement
from nnpdf_tools.data.covariance import correlated_points
from nnpdf_tools.data.fitted import combine
from nnpdf_tools.pdf.sum_rules import TRAINING_NODES
from nnpdf_tools.replicas.tables import make_training_tables
from nnpdf_tools.rundir.records import Setup, read_setup
from nnpdf_tools.theory.convolution import (
    FIRST_TABLE_ROW,
    UNIT_ROW,
    ZERO_ROW,
    HadronicTables,
    convolve,
)
from nnpdf_tools.training import backend
from nnpdf_tools.training.ensemble import Ensemble, ReplicaInput

HADRONIC_SHAPES = [(82, columns) for columns in range(160, 384, 28)]  # 656 rows, 47M weights
TOLERANCE = 1e-4


def measure(name: str, card: Card, setup: Setup, replicas: int) -> np.ndarray:
    """Return x f of a fitted replica at the nodes of the tables."""
    tables = make_training_tables(setup.tables, setup.constraint_sizes, setup.correlated)
    ensemble, reduced = Ensemble(tables, card, replicas), tables.reduced(setup.data, setup.t0)
    orders, times, digests = (
        [ReplicaInput(n + 1, setup.data, reduced) for n in range(replicas)],
        [],
        set(),
    )
    for _ in range(2):
        times.clear()
        fits = list(ensemble.fit(orders, lambda _: times.append(time.monotonic())))
        digests.add(
            sha256(b"".join(f.outcome.weights.layers[0].tobytes() for f in fits)).hexdigest()[:8]
        )
    step = (times[-2] - times[0]) / (
        card.parameters.epochs - 100
    )  # the last interval has the results
    good, errors = [fit for fit in fits if fit.prediction is not None], []
    for fit in good:
        xf = ensemble.model.evaluate(fit.outcome.weights, setup.tables.x, TRAINING_NODES)
        prediction = convolve(setup.tables, xf[..., None])[: len(setup.t0), 0]
        modes = setup.data.whiten(prediction - fit.sample.target)
        validating = ~fit.sample.training[np.concatenate([b.points for b in setup.data.blocks])]
        errors.append(abs(fit.outcome.chi2[1] / np.mean(modes[validating] ** 2) - 1))
    print(
        f"{name} on a {backend.use_device(0)}: {1e3 * step:.3f} ms a step of {replicas} replicas. "
        f"{len(good)} have a result, whose chi2 is off by {max(errors):.1e} at most. "
        f"Digest: {' and '.join(digests)}."
    )
    if len(digests) > 1:
        sys.exit("The two fits differ.")
    if max(errors) > TOLERANCE:
        sys.exit(f"That is more than {TOLERANCE}.")
    return xf


def with_hadronic_data(setup: Setup, xf: np.ndarray) -> Setup:
    """Add points that this PDF describes, with errors of 3%."""
    random, tables, forms = np.random.default_rng(0), setup.tables, []
    for rows, n in HADRONIC_SHAPES:
        matrices = random.random((rows, n, n), np.float32) / n**2
        columns = np.arange(xf.size - n, xf.size, dtype=np.int32)
        forms.append(HadronicTables(columns, matrices + matrices.swapaxes(1, 2)))
    size, added = len(setup.t0), sum(rows for rows, _ in HADRONIC_SHAPES)
    new_rows = FIRST_TABLE_ROW + len(tables.linear) + np.arange(added)
    tables = tables._replace(
        quadratic=tuple(forms),
        numerator=np.insert(tables.numerator, size, new_rows),
        subtracted=np.insert(tables.subtracted, size, [ZERO_ROW] * added),
        denominator=np.insert(tables.denominator, size, [UNIT_ROW] * added),
    )
    values = convolve(tables, xf[..., None])[size : size + added, 0]
    errors, is_relative = 0.03 * np.abs(values[:, None]), np.array([False])
    generated = Measurement("generated", np.arange(added), values, errors, is_relative, (None,))
    measurements, t0 = [*setup.data.measurements, generated], np.append(setup.t0, values)
    data, correlated = combine(measurements, t0), correlated_points(measurements, None)
    return replace(setup, tables=tables, data=data, t0=t0, correlated=correlated)


def main(run: Path, replicas: int = 100, epochs: int = 6000) -> None:
    card, setup = load_card(run / "card.yml"), read_setup(run / "setup.h5")
    unstopped = {"epochs": epochs, "stopping_patience": 1, "threshold_chi2": 1e30}
    parameters = card.parameters.changed(unstopped, {"positivity": {"threshold": 1e30}})
    card = card.model_copy(update={"parameters": parameters, "diagonal_basis": True})
    xf = measure("DIS", card, setup, replicas)
    datasets = (*card.dataset_inputs, DatasetInput(dataset="generated"))
    card = card.model_copy(update={"dataset_inputs": datasets})
    measure("Global size", card, with_hadronic_data(setup, xf), replicas)


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
