"""The hyperparameters that a card scans, and hyperopt's TPE over them."""

from collections.abc import Sequence
from math import log
from typing import Any

import numpy as np
from hyperopt import JOB_STATE_DONE, STATUS_FAIL, STATUS_OK, Domain, Trials, hp, space_eval, tpe
from pydantic import ValidationError

from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.card.scan import Architectures, MultiplierLimits, OptimizerChoice, SearchSpace
from nnpdf_tools.replicas.seeds import stream
from nnpdf_tools.rundir.trials import PROPOSED, Trial, finished, ranked

_DROPOUT_STEPS = 3


def propose(
    config: SearchSpace, base: Parameters, seed: int, number: int, history: Sequence[Trial]
) -> Trial:
    """Draw the settings of trial `number`, from only the card and the finished trials."""
    space = _space(config)
    domain, trials = Domain(None, space), Trials()
    ranks = {trial["id"]: rank for rank, trial in enumerate(ranked(history))}
    for trial in finished(history):
        rank = ranks.get(trial["id"])  # TPE uses only the order of the losses
        result = {"status": STATUS_FAIL} if rank is None else {"status": STATUS_OK, "loss": rank}
        drawn = {
            key: [trial["draws"][key]] if key in trial["draws"] else [] for key in domain.params
        }
        misc = {"tid": trial["id"], "cmd": None, "vals": drawn}
        misc["idxs"] = {key: [trial["id"]] * len(values) for key, values in drawn.items()}
        (document,) = trials.new_trial_docs([trial["id"]], [None], [result], [misc])
        trials.insert_trial_doc(document | {"state": JOB_STATE_DONE})
    trials.refresh()
    own_seed = int(stream(seed, "trial", number).integers(2**31))
    (document,) = tpe.suggest([number], domain, trials, own_seed, verbose=False)
    draws = {key: np.asarray(v[0]).item() for key, v in document["misc"]["vals"].items() if v}
    try:
        parameters, status = base.changed(_changes(space_eval(space, draws), base)), PROPOSED
    except ValidationError as error:  # the options of a space need not all go together
        parameters, status = base, f"not fitted: it {error.errors()[0]['ctx']['error']}"
    return {
        "id": number,
        "status": status,
        "parameters": parameters.model_dump(mode="json"),
        "draws": draws,
        **dict.fromkeys(("loss", "chi2", "phi2", "chi2_folds")),
    }


def scans_something(config: SearchSpace) -> bool:
    """Tell whether at least one hyperparameter has more than one possible value."""
    return bool(Domain(None, _space(config)).params)


def _space(config: SearchSpace) -> dict[str, Any]:
    stopping, layers = config.stopping, config.architecture
    rates = np.linspace(0, layers.max_drop, _DROPOUT_STEPS + 1).tolist() if layers.max_drop else []
    space = {
        "epochs": _whole("epochs", stopping.min_epochs, stopping.max_epochs),
        "stopping_patience": _number("patience", stopping.min_patience, stopping.max_patience),
        "positivity": _multiplier("positivity", config.positivity),
        "integrability": _multiplier("integrability", config.integrability),
        "optimizer": _choice("optimizer", [_optimizer(*p) for p in enumerate(config.optimizer)]),
        "hidden": _hidden(layers),
        "activation": _choice("activation", layers.activations),
        "initializer": _choice("initializer", layers.initializers),
        "layer_type": _choice("layer_type", layers.layer_types),
        "dropout": 0.0 if layers.max_drop == 0 else _choice("dropout", rates),
    }
    return _given(space)


def _given(entries: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value is not None}


def _choice(label: str, options: Sequence[Any]) -> Any:
    return hp.choice(label, options) if len(options) > 1 else next(iter(options), None)


def _number(label: str, low: float | None, high: float | None, sampling: str = "uniform") -> Any:
    if low is None or high is None or low == high:
        return low
    if sampling == "log":
        return hp.loguniform(label, log(low), log(high))
    return hp.uniform(label, low, high)


def _whole(label: str, low: int | None, high: int | None) -> Any:
    if low is None or high is None or low == high:
        return low
    return hp.quniform(label, low - 0.49, high + 0.49, 1)  # so that both ends are as likely


def _multiplier(name: str, limits: MultiplierLimits) -> dict[str, Any] | None:
    entries = {
        "multiplier": _number(f"{name} multiplier", limits.min_multiplier, limits.max_multiplier),
        "initial": _number(f"{name} initial", limits.min_initial, limits.max_initial, "log"),
    }
    return _given(entries) or None


def _optimizer(number: int, choice: OptimizerChoice) -> dict[str, Any]:
    intervals = _given({"learning_rate": choice.learning_rate, "clipnorm": choice.clipnorm})
    return {"optimizer_name": choice.optimizer_name} | {
        key: _number(f"{key} {number}", interval.min, interval.max, interval.sampling)
        for key, interval in intervals.items()
    }


def _hidden(layers: Architectures) -> Any:
    def widths(depth: int) -> list[Any]:
        return [
            _whole(f"units {depth}.{n}", layers.min_units, layers.max_units) for n in range(depth)
        ]

    return _choice("depth", [widths(depth) for depth in dict.fromkeys(layers.n_layers)])


def _changes(values: dict[str, Any], base: Parameters) -> dict[str, Any]:
    hidden = values.pop("hidden", base.nodes_per_layer[:-1])
    activations = base.activation_per_layer
    if "activation" in values or len(hidden) + 1 != len(activations):
        activations = (values.pop("activation", activations[0]),) * len(hidden) + activations[-1:]
    nodes = [*map(int, hidden), base.nodes_per_layer[-1]]
    return values | {"nodes_per_layer": nodes, "activation_per_layer": activations}
