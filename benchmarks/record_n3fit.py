"""Fit replica 1 of a card with n3fit 4.1.5 for a hundred steps, and record what it computes.

    python record_n3fit.py CARD RECORD.npz

`same_as_n3fit.py` runs this with n3fit's own Python, where `vp-setupfit CARD` has run. It watches
an ordinary fit through a Keras callback, and changes nothing in it.
"""

import sys
from collections import defaultdict
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from n3fit.model_trainer import ModelTrainer
from n3fit.msr import gen_integration_input
from n3fit.scripts.n3fit_exec import main as n3fit

STEPS = (0, 1, 10, 100)  # how many updates come before each snapshot


def data_of(trainer: ModelTrainer) -> dict[str, np.ndarray]:
    """Return the pseudodata and the split.

    In a split by modes, each has its eigenvalue, and the name of its point if it has only one.
    """
    columns = defaultdict(list)
    kept = {d.name: d.cuts.load() for spec in trainer.experiments_data for d in spec.datasets}
    for group in trainer.exp_info[0]:
        columns["point"].append([f"{d.name}#{i}" for d in group["datasets"] for i in kept[d.name]])
        training, target = group["trmask"].copy(), np.empty(len(group["trmask"]))
        target[training], target[group["vlmask"]] = group["expdata"][0], group["expdata_vl"][0]
        # A dataset of one point is in both masks, with no weight in one of them.
        training[group["trmask"]] = np.diag(group["invcovmat"]) != 0
        if (rotation := group["data_transformation"]) is not None:
            target = np.linalg.solve(rotation, target)
            columns["eigenvalue"].append(np.diag(group["covmat"]))
            shares = np.abs(rotation / np.linalg.norm(rotation, axis=0))
            leading = np.array(columns["point"][-1])[shares.argmax(axis=1)]
            columns["lone_point"].append(np.where(shares.max(axis=1) > 1 - 1e-12, leading, ""))
        columns["target"].append(target)
        columns["training"].append(training)
    return {name: np.concatenate(parts) for name, parts in columns.items()}


def variables_of(model: Any) -> list[tf.Variable]:
    """Return each layer's kernel and bias, and then each flavour's two exponents."""
    layers = map(model.get_layer("PDFs").get_layer, ("all_NNs", "preprocessing_factor"))
    return [weight.value for layer in layers for weight in layer.weights]


def flat(tensors: list[Any]) -> np.ndarray:
    return np.concatenate([np.ravel(tensor) for tensor in tensors])


def snapshot(trainer: ModelTrainer, models: dict[str, Any]) -> dict[str, Any]:
    """Return the weights, the terms of the loss and their gradients, as they are now."""

    def terms(model: Any) -> dict[str, Any]:
        outputs = keras.tree.flatten(model({name: x[:1] for name, x in model.x_in.items()}))
        return dict(zip(model.output_names, map(tf.reduce_sum, outputs), strict=True))

    variables, groups = variables_of(models["training"]), [g["name"] for g in trainer.exp_info[0]]
    positive, integrable = (trainer.training[f"{kind}datasets"] for kind in ("pos", "integ"))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(variables)  # the fixed exponents too
        training = terms(models["training"])
        loss = sum(training.values())
        constraints = sum((training[name] for name in positive + integrable), 0 * loss)
    validation = terms(models["validation"])
    return {
        "weights": flat(variables),
        "gradient": flat(tape.gradient(loss, variables)),
        "constraint_gradient": flat(tape.gradient(constraints, variables)),
        "training_chi2": sum(training[name] for name in groups),
        "validation_chi2": sum(validation[f"{name}_val"] for name in groups),
        "positivity": [training[name] for name in sorted(positive)],
        "integrability": sum(training[name] for name in integrable),
    }


class Recorder(keras.callbacks.Callback):
    """Keeps the weights of every step and the snapshots. After the last, it writes and exits."""

    def __init__(self, trainer: ModelTrainer, models: dict[str, Any], file: str) -> None:
        super().__init__()
        self._trainer, self._models, self._file = trainer, models, file
        self._path, self._snapshots = [], []

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        """Keras calls this before each step, when n3fit has updated the multipliers."""
        step = len(self._path)
        self._path.append(flat(variables_of(self._models["training"])))
        if step in STEPS:
            self._snapshots.append(snapshot(self._trainer, self._models))
        if step == STEPS[-1]:
            by_step = {k: np.array([s[k] for s in self._snapshots]) for k in self._snapshots[0]}
            x, dx = map(np.ravel, gen_integration_input(2000))
            by_step |= {"step": STEPS, "path": self._path}
            np.savez_compressed(self._file, x=x, dx=dx, **by_step, **data_of(self._trainer))
            sys.exit(0)


def main(card: str, file: str) -> None:
    make_models = ModelTrainer._model_generation

    def make_watched_models(trainer: ModelTrainer, *arguments: Any) -> dict[str, Any]:
        models = make_models(trainer, *arguments)
        trainer.callbacks.append(Recorder(trainer, models, file))
        return models

    ModelTrainer._model_generation = make_watched_models
    sys.argv = ["n3fit", card, "1"]
    n3fit()
    sys.exit(f"n3fit stopped before step {STEPS[-1]}.")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
