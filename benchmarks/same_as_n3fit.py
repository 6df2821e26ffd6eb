"""Compare our loss, its gradient and a hundred steps with n3fit's, as a Markdown table.

    python benchmarks/same_as_n3fit.py CARD RECORD.npz [PEER]

PEER is where shared/peer/install put n3fit. With it, n3fit first fits replica 1 of the card in
double precision, and writes RECORD. Without it, an earlier RECORD of that card is read. Both
programs find their inputs through NNPDF_THEORY_PATH and LHAPDF_DATA_PATH.

We start from n3fit's weights, pseudodata and split, with `exact_hadronic`. All else is our own: the
cuts, the t0 covariance, the tables and the trainer. The loss and its gradient are compared at
n3fit's weights after 0, 1, 10 and 100 steps. The columns are

- from n3fit: in double precision, with the sum rules on n3fit's nodes. If this is more than
  rounding, the exit status is 1.
- from rounding: the same against ourselves, with each weight moved by 6e-8 of itself.
- in single precision: as the first, but with our side in the precision of an ordinary fit.
- on our nodes: as the first, but with the sum rules on the nodes of an ordinary fit.

Training is chaotic. A row "after n steps" may differ by ten times the growth of rounding, so where
that nears 1 it proves nothing. The row "each of 100 steps" is free of that growth.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from nnpdf_tools.cli.environment import set_environment

set_environment()
# ruff: noqa: E402 (numpy reads the environment when it is imported)

import numpy as np
import yaml
from keras import tree

from nnpdf_tools.card.loader import parse_card
from nnpdf_tools.data.fitted import weights_of
from nnpdf_tools.replicas.sampling import Sample
from nnpdf_tools.replicas.tables import make_training_tables
from nnpdf_tools.rundir.opening import locate_run
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.setup.setting_up import set_up
from nnpdf_tools.theory.locations import find_theory_folder
from nnpdf_tools.training import backend, optimizer
from nnpdf_tools.training.ensemble import Ensemble, ReplicaInput
from nnpdf_tools.training.loss import chi2, loss_terms, with_indices
from nnpdf_tools.training.model import Weights
from nnpdf_tools.training.problem import Task
from nnpdf_tools.training.trainer import Trainer

Record = Mapping[str, np.ndarray]  # what record_n3fit.py writes
Numbers = dict[str, np.ndarray]  # by row of the table; the last axis is compared as one vector

# Even in double precision, Keras's optimisers have constants in single precision, and our reduced
# chi2 drops what is below 1e-7.
ROUNDING = 1e-6
TERMS = {
    "training_chi2": "training χ²",
    "validation_chi2": "validation χ²",
    "positivity": "each positivity set",
    "integrability": "integrability",
}
GRADIENTS = {"gradient": "gradient", "constraint_gradient": "gradient of the constraints alone"}
EACH_STEP = "each of 100 steps, from n3fit's weights"
DOWNLOADS = ("fit", "hyperscan", "theory", "eko", "photon_qed", "lhapdf", "nnpdf_pdfs")


def record_n3fit(card: dict[str, Any], record: Path, peer: Path) -> None:
    """Run n3fit in a folder of its own, on the theory that we would use, with no downloads."""
    with TemporaryDirectory() as folder:
        work, theory = Path(folder), find_theory_folder(card["theory"]["theoryid"])
        profile = {"nnpdf_share": folder, "theories_path": str(theory.resolve().parent)}
        profile |= {f"{kind}_urls": [] for kind in DOWNLOADS}
        (work / "profile.yml").write_text(yaml.safe_dump(profile))
        (work / "card.yml").write_text(yaml.safe_dump(card | {"double_precision": True}))
        sets = os.environ.get("LHAPDF_DATA_PATH", "").split(os.pathsep)
        script = """
            source "$0/env.sh" && unset PYTHONPATH XLA_FLAGS
            export NNPDF_PROFILE_PATH=$PWD/profile.yml LHAPDF_DATA_PATH=$1:$LHAPDF_DATA_PATH
            vp-setupfit --no-eko-download card.yml && python "$2" card.yml "$3"
        """
        recorder = Path(__file__).with_name("record_n3fit.py")
        arguments = [peer, os.pathsep.join(map(os.path.abspath, sets)), recorder, record]
        if subprocess.call(["bash", "-c", script, *arguments], cwd=work, stdout=sys.stderr):
            sys.exit("n3fit failed. Its messages are above.")


def n3fit_numbers(record: Record) -> Numbers:
    """Return n3fit's side of each row of the table."""
    numbers = {row: record[name] for name, row in GRADIENTS.items()}
    numbers |= {row: record[name][..., None] for name, row in TERMS.items()}
    for n, step in enumerate(record["step"]):
        change = record["weights"][n] - record["weights"][0]
        numbers |= _after(step, change, record["training_chi2"][n], record["validation_chi2"][n])
    return numbers | ({EACH_STEP: np.diff(record["path"], axis=0)} if "path" in record else {})


def differences(ours: Numbers, theirs: Numbers) -> dict[str, float]:
    """Return the largest relative difference in each of our rows."""
    length = partial(np.linalg.norm, axis=-1)
    return {
        row: float(np.max(length(ours[row] - theirs[row]) / length(theirs[row]).clip(1e-300)))
        for row in ours
    }


@contextmanager
def n3fit_quadrature(record: Record) -> Iterator[None]:
    """Have our model impose the sum rules on n3fit's 2000 nodes."""
    with patch("nnpdf_tools.training.model.quadrature", return_value=(record["x"], record["dx"])):
        yield


class Ours:
    """Our side of the comparison: a card's set-up, which takes n3fit's random numbers."""

    def __init__(self, card: dict[str, Any], folder: Path) -> None:
        path = folder / "card.yml"
        path.write_text(yaml.safe_dump(card | {"double_precision": True, "exact_hadronic": True}))
        set_up(run := locate_run(path, folder / "run"))
        self.card, self._setup = run.card, (setup := read_setup(run.files.setup))
        self._tables = make_training_tables(setup.tables, setup.constraint_sizes, setup.correlated)
        self._reduced = self._tables.reduced(setup.data, setup.t0)

    def loss(self, record: Record) -> Numbers:
        """Return the terms of the loss and their gradients, at the weights of each snapshot."""
        evaluate = self._loss_at(record, record["weights"], record["step"])
        # Taken from the whole loss, the constraints would be lost in its rounding.
        gradient, terms, validation = evaluate()
        constraint_gradient = evaluate(data=False)[0]
        integrability = evaluate(data=False, positivity=False)[1].loss
        scalars = (terms.chi2_training, validation, terms.positivity, integrability)
        return {
            **{row: term[..., None] for row, term in zip(TERMS.values(), scalars, strict=True)},
            **dict(
                zip(GRADIENTS.values(), map(_flat, (gradient, constraint_gradient)), strict=True)
            ),
        }

    def each_step(self, record: Record) -> Numbers:
        """Return each step that we would take from where n3fit was, so that no error can grow.

        The gradients and the optimiser's state are ours throughout.
        """
        path, settings = record["path"][:-1], self.card.parameters.optimizer
        gradients = _flat(self._loss_at(record, path, np.arange(len(path)))()[0])
        model, changes = Ensemble(self._tables, self.card).model, []
        state = _stack([optimizer.initial_optimizer_state(settings, self._weights(path[0]))])
        for step, both in enumerate(zip(path, gradients, strict=True)):
            old, gradient = (_stack([self._weights(flat)]) for flat in both)
            new, state = optimizer.update(settings, old, gradient, state, np.array([step]))
            changes.append(_flat(model.constrained(new, old))[0] - _flat(old)[0])
        return {EACH_STEP: np.array(changes)}

    def trained(self, records: Sequence[Record], steps: int) -> list[Numbers]:
        """Train from each record's first weights, and return the figures after so many steps."""
        given = self.card.parameters
        # With so low a delta every step is a new best, so the result is the last step.
        lenient = {"stopping_delta": -1e30, "threshold_chi2": 1e30, "stopping_patience": 1.0}
        lenient["positivity"] = given.positivity.model_copy(update={"threshold": 1e30})
        parameters = given.model_copy(update=lenient | {"epochs": steps})
        ensemble = Ensemble(self._tables, self.card.model_copy(update={"parameters": parameters}))
        tasks = [replace(self._task(ensemble, r), label=n) for n, r in enumerate(records)]
        results = sorted(Trainer(ensemble.problem, len(tasks)).train(tasks), key=lambda r: r.label)
        return [
            _after(steps, _flat(end.weights) - _flat(task.weights), *end.chi2 * task.forms.points)
            for task, end in zip(tasks, results, strict=True)
        ]

    def _loss_at(self, record: Record, flat: np.ndarray, steps: np.ndarray) -> Callable[..., Any]:
        """Return a function that gives these weights' gradient, terms and validation chi2."""
        ensemble = Ensemble(self._tables, self.card)
        problem, forms = ensemble.problem, self._task(ensemble, record).forms
        weights, forms = _stack([(self._weights(row), forms) for row in flat])
        nodes = problem.model.nodes(problem.objective.tables.x)
        nodes, objective = backend.to_device((nodes, problem.objective))
        objective = with_indices(objective, problem.objective)

        def evaluate(*, data: bool = True, positivity: bool = True) -> Any:
            chosen = forms._replace(training=tuple(form * float(data) for form in forms.training))
            counted = 1 if positivity else problem.objective.integrability.sum(axis=1)
            multipliers = backend.to_device(problem.multipliers(steps) * counted)
            gradient, terms = backend.gradient(
                lambda w: loss_terms(problem.model.xf(w, nodes), objective, chosen, multipliers),
                weights,
            )
            validation = chi2(terms.shift[:, None], forms.validation)[:, 0]
            return backend.to_host((gradient, terms, validation))

        return evaluate

    def _task(self, ensemble: Ensemble, record: Record) -> Task:
        data, by_modes = self._setup.data, "eigenvalue" in record
        points = [f"{name}#{index}" for name, index in zip(data.dataset, data.index, strict=True)]
        if odd := sorted(set(points) ^ set(record["point"])):
            sys.exit(f"Only one program keeps these {len(odd)} points: {', '.join(odd[:5])} ...")
        place = {point: number for number, point in enumerate(record["point"])}
        order = [place[point] for point in points]
        sample = Sample(
            target=record["target"][order],
            training=self._training_modes(record, points)
            if by_modes
            else record["training"][order],
            by_modes=by_modes,
            weights=weights_of(self.card, data),
        )
        task = ensemble.task(ReplicaInput(1, data, self._reduced))
        start, forms = self._weights(record["weights"][0]), self._reduced.chi2_forms(sample)
        return replace(task, weights=start, forms=forms)

    def _training_modes(self, record: Record, points: list[str]) -> np.ndarray:
        """Match n3fit's eigenmodes to ours: uncorrelated points by name, the rest by eigenvalue."""
        eigenvalues, training = np.empty(len(points)), np.empty(len(points), bool)
        for block in self._setup.data.blocks:
            eigenvalues[block.points] = block.eigenvalues
        lone, alone = record["lone_point"] != "", np.isin(points, record["lone_point"])
        training[list(map(points.index, record["lone_point"][lone]))] = record["training"][lone]
        rest = np.flatnonzero(~alone)[np.argsort(eigenvalues[~alone])]
        if (np.diff(eigenvalues[rest]) < 1e-9).any():
            sys.exit("Modes with equal eigenvalues cannot be matched. Set diagonal_basis to false.")
        training[rest] = record["training"][~lone][np.argsort(record["eigenvalue"][~lone])]
        return training

    def _weights(self, flat: np.ndarray) -> Weights:
        """Unpack n3fit's order: each layer's kernel [input, output] and bias, and the exponents."""
        layers, inputs = [], 1 if self.card.parameters.feature_scaling_points else 2
        for _, n, m in self.card.parameters.kernel_shapes(inputs):
            kernel, bias, flat = np.split(flat, [n * m, n * m + n])
            layers += [kernel.reshape(m, n).T[None], bias[None]]
        return Weights(tuple(layers), flat.reshape(-1, 2))


def _stack[T](replicas: Sequence[T]) -> T:
    return backend.to_device(tree.map_structure(lambda *arrays: np.stack(arrays), *replicas))


def _flat(weights: Weights) -> np.ndarray:
    """Pack one replica's weights, or each of a stack's, in n3fit's order."""
    stack = weights.exponents.shape[:-2]
    parts = [w if n % 2 else np.swapaxes(w, -1, -2) for n, w in enumerate(weights.layers)]
    return np.concatenate([np.reshape(w, (*stack, -1)) for w in (*parts, weights.exponents)], -1)


def _after(steps: int, change: np.ndarray, training: float, validation: float) -> Numbers:
    return {
        f"after {steps} steps: change of the weights": change,
        f"after {steps} steps: training and validation χ²": np.array([[training], [validation]]),
    }


def nudged(record: Record, seed: int, size: float = 2.0**-24) -> Record:
    """Move each weight up or down by a rounding error, by default that of single precision."""
    signs = np.random.default_rng(seed).choice([-1, 1], record["weights"].shape[1])
    return {
        **record,
        **{name: record[name] * (1 + signs * size) for name in ("weights", "path")},
    }


def all_rows(ours: Ours, records: Sequence[Record]) -> list[Numbers]:
    parts = [map(ours.loss, records), map(ours.each_step, records)]
    parts += [ours.trained(records, steps) for steps in (10, 100)]
    return [dict(chain.from_iterable(map(dict.items, part))) for part in zip(*parts, strict=True)]


def refuse_unsupported(card: dict[str, Any]) -> None:
    given = parse_card(yaml.safe_dump(card), "the card").parameters
    if given.dropout or given.is_genetic or given.regularizer or given.layer_type != "dense":
        sys.exit("The comparison needs one dense network, and no dropout, regularizer or GA.")
    if any(m.multiplier and not m.initial for m in (given.positivity, given.integrability)):
        sys.exit("The comparison needs `initial` beside each `multiplier`.")


def main(path: Path, recorded: Path, peer: Path | None = None) -> None:
    refuse_unsupported(card := yaml.safe_load(path.read_bytes()))
    if recorded.suffix != ".npz" or not (peer or recorded.is_file()):
        sys.exit(f"{recorded} is not a record. Give a name that ends in .npz, and PEER to make it.")
    if peer:
        record_n3fit(card, recorded, peer)
    record = dict(np.load(recorded))
    with TemporaryDirectory() as folder:
        ours = Ours(card, Path(folder))
        (own_nodes,) = all_rows(ours, [record])
        with n3fit_quadrature(record):
            double, *moved = all_rows(ours, [record, *(nudged(record, seed) for seed in range(3))])
            same, last_bit = ours.trained([record, nudged(record, 0, 2.0**-52)], 100)
            ours.card = ours.card.model_copy(update={"double_precision": False})
            (single,) = all_rows(ours, [record])
    theirs, spreads = n3fit_numbers(record), [differences(other, double) for other in moved]
    apart, in_single, on_own = (differences(side, theirs) for side in (double, single, own_nodes))
    print(
        "| largest relative difference | from n3fit | from rounding | in single precision", end=""
    )
    print(" | on our nodes |\n|---|--:|--:|--:|--:|")
    failed = []
    for row, difference in apart.items():
        rounding = np.max([spread[row] for spread in spreads])
        cells = (f"{n:.0e}" for n in (difference, rounding, in_single[row], on_own[row]))
        print(f"| {row} | {' | '.join(cells)} |")
        # Only a free run can let a rounding error grow.
        if not difference <= ROUNDING + (10 * rounding if row.startswith("after") else 0):
            failed.append(row)
    growth = next(iter(differences(last_bit, same).values()))
    print(f"\nThe last bit of double precision moves the weights after 100 steps by {growth:.0e}.")
    if failed:
        sys.exit(f"More than rounding: {'; '.join(failed)}.")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
