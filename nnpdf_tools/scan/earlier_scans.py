"""A scan that builds on an earlier one: on its ranges, or on its trials."""

import json
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.card.loader import load_card, validation_errors
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.card.scan import SearchSpace
from nnpdf_tools.card.schema import Card
from nnpdf_tools.errors import InputError
from nnpdf_tools.replicas.seeds import stream
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.trials import PROPOSED, Trial, read_trials
from nnpdf_tools.setup.scans import find_scan, folder_of, reading_tries, with_activations

_SHARPNESS = 4.0  # validphys's sigma


def ranges_of(card: Card) -> SearchSpace:
    """Return the card's `hyperscan_config`, or that of the scan that it names in its place."""
    assert card.hyperscan_config is not None, "the card was checked"
    if (name := card.hyperscan_config.from_hyperscan) is None:
        return card.hyperscan_config
    scan = find_scan(name, "hyperscan_config.from_hyperscan")
    path = folder_of(scan) / "filter.yml" if scan.is_file() else RunDirectory(scan).card
    if (space := load_card(path).hyperscan_config) is None or space.earlier_scan:
        raise InputError(f"{path} has no ranges. Correct hyperscan_config.from_hyperscan.")
    return space


def repeated_trial(card: Card, number: int) -> Trial:
    """Return the trial `number` of a scan with `use_tries_from`: a good one of the earlier scan.

    They are drawn without replacement, with validphys's weights exp(4 r^2), where r is 1/loss
    over its mean. Sorting by log-weight plus Gumbel noise is such a draw.
    """
    name = card.hyperscan_config and card.hyperscan_config.use_tries_from
    scan = find_scan(str(name), "hyperscan_config.use_tries_from")
    settings, rewards = [], []
    for group in filter(None, _n3fit_trials(scan) if scan.is_file() else [_our_trials(scan)]):
        inverse = np.array([1 / loss for loss, _ in group])
        rewards += list(inverse / inverse.mean())
        settings += [parameters for _, parameters in group]
    if number > len(settings):
        raise InputError(f"{name} has only {len(settings)} good trials to repeat. Lower --trials.")
    noise = stream(card.nnseed, "earlier trials", 0).gumbel(size=len(rewards))
    chosen = settings[np.argsort(-_SHARPNESS * np.square(rewards) - noise)[number - 1]]
    with validation_errors(Parameters, f"a trial of {name}"):
        parameters = Parameters().changed(chosen)
    try:
        card.fitting.check(parameters)
    except ValueError as error:
        raise InputError(f"a trial of {name} {error}.") from None
    return {
        "id": number,
        "status": PROPOSED,
        "parameters": parameters.model_dump(mode="json"),
        "draws": {},
        **dict.fromkeys(("loss", "chi2", "phi2", "chi2_folds")),
    }


def _our_trials(folder: Path) -> list[tuple[float, dict[str, Any]]]:
    trials = read_trials(RunDirectory(folder))
    return [(t["loss"], t["parameters"]) for t in trials if t["status"] == "ok" and t["loss"]]


def _n3fit_trials(first: Path) -> list[list[tuple[float, dict[str, Any]]]]:
    """Return the loss and the parameters of the good trials in each tries.json of a scan."""
    groups = []
    for path in sorted({first, *first.parent.parent.glob("replica_*/tries.json")}):
        with reading_tries(path):
            trials = [t for t in json.loads(path.read_bytes()) if t["result"].get("status") == "ok"]
            scored = [(float(t["result"]["loss"] or 0), t["misc"]["space_vals"]) for t in trials]
            groups.append(
                [(loss, _parameters(given)) for loss, given in scored if loss and isfinite(loss)]
            )
    return groups


def _parameters(values: dict[str, Any]) -> dict[str, Any]:
    known = {key: value for key, value in values.items() if key in Parameters.model_fields}
    return known | with_activations(known)
