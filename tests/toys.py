"""Small inputs that the tests of several layers share."""

import json

import numpy as np
import pandas as pd
from support import card_text

from nnpdf_tools.card.loader import parse_card
from nnpdf_tools.data.commondata import Measurement
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.fit_basis import Basis


def measurement(name, central, errors, nuisances, multiplicative=False):
    errors = np.array(errors, float)
    flags = np.broadcast_to(multiplicative, errors.shape[1])
    return Measurement(name, np.arange(len(central)), np.array(central), errors, flags, nuisances)


def les_houches_pdf(x):
    """The input of hep-ph/0204316."""
    dbar = 0.1939875 * x**-0.1 * (1 - x) ** 6
    ubar = (1 - x) * dbar
    u, d = 5.1072 * x**0.8 * (1 - x) ** 3 + ubar, 3.06432 * x**0.8 * (1 - x) ** 4 + dbar
    s, g = 0.2 * (ubar + dbar), 1.7 * x**-0.1 * (1 - x) ** 5
    values = {-3: s, -2: ubar, -1: dbar, 21: g, 1: d, 2: u, 3: s}
    return np.column_stack([values.get(parton, 0 * x) for parton in PARTONS])


def with_charm(x):
    """That input with intrinsic charm, which differs from its antiquark."""
    xf = les_houches_pdf(x)
    xf[:, PARTONS.index(4)] = 0.3 * x**2 * (1 - x) ** 4
    xf[:, PARTONS.index(-4)] = 0.42 * x**2 * (1 - x) ** 5
    return xf


def toy_card(*names, **changes):
    datasets = [{"dataset": name, "frac": 0.75} for name in names]
    return parse_card(card_text({"dataset_inputs": datasets} | changes), "card")


def tries_json(path):
    """The layout in which n3fit stores a scan."""
    trials = [
        {
            "result": {"status": "ok", "loss": 9 - width / 100},
            "misc": {"space_vals": {
                "nodes_per_layer": [width, 9], "activation_per_layer": "tanh", "epochs": 900,
                "initializer": "glorot_normal", "stopping_patience": 0.3, "layer_type": "dense",
                "dropout": 0.0, "positivity": {"initial": 10.0, "multiplier": None},
                "optimizer": {"optimizer_name": "Adam", "learning_rate": 0.01, "clipnorm": 1e-5},
            }},
        }
        for width in (99, 10, 12)
    ]  # fmt: skip
    path.write_text(json.dumps(trials))
    return {"hyperscan": str(path), "thermalization": 1, "number_of_trials": 1}


def user_matrix(path, labels, values, **options):
    index = pd.MultiIndex.from_tuples(
        [("G", *label) for label in labels], names=["group", "dataset", "id"]
    )
    pd.DataFrame(values, index, index).to_csv(path, **options)
    return path


HELD_OUT = "HERA_CC_318GEV_EM-SIGMARED"  # it shares nuisance parameters with the HERA NC data
SCAN = {
    "replicas": 2,
    "parameters.epochs": 300,
    "parameters.threshold_chi2": 1e30,  # so that no short fit can fail
    "parameters.positivity": {"threshold": 1e30},
    "kfold": {
        "threshold": 1e30,
        "partitions": [{"datasets": [HELD_OUT]}, {"datasets": ["SLAC_NC_NOTFIXED_D_EM-F2"]}],
    },
    "hyperscan_config": {
        "optimizer": [{"optimizer_name": "Adam", "learning_rate": {"min": 1e-3, "max": 1e-2}}],
        "architecture": {"n_layers": [1], "min_units": 3, "max_units": 9},
    },
}


# The datasets of n3fit's example cards that have scale-varied tables of ours.
KEPT = (
    "NMC_NC_NOTFIXED_EM-F2",
    "SLAC_NC_NOTFIXED_D_EM-F2",
    "HERA_CC_318GEV_EM-SIGMARED",
    "HERA_CC_318GEV_EP-SIGMARED",
)


def toy(x):
    """A different shape for each parton, and none for the heaviest."""
    shapes = [
        x ** (0.02 * n) * (1 - x) ** (3 + n / 4) * (abs(p) < 5 or p == 21)
        for n, p in enumerate(PARTONS)
    ]
    return np.array(shapes)


# A common weight for the datasets of the quick card.
WEIGHTS = {f"dataset_inputs.{number}.weight": 64 for number in range(6)}


BASIS = Basis.of(parse_card(card_text(), "card").fitting)  # that of NNPDF4.0
