"""The trials of a scan that a card takes, through `trial_specs`."""

import json
from math import isfinite, nan
from pathlib import Path
from typing import Any

from nnpdf_tools.card.loader import validation_errors
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.card.scan import TrialSpecs
from nnpdf_tools.console import note_once
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.trials import read_trials, select_trials


def select_methodologies(run: Run) -> list[Parameters]:
    """Return the card's parameters with each trial's settings, and then the overrides."""
    card, specs = run.card, run.card.trial_specs
    if specs is None:
        return []
    trials = _from_n3fit(specs) if Path(specs.hyperscan).is_file() else _from_our_scan(specs)
    if not trials:
        raise InputError(f"{specs.hyperscan} has no good trial. Lower trial_specs.thermalization.")
    if len(trials) < specs.number_of_trials:
        note_once(f"only {len(trials)} trials of {specs.hyperscan} are selected.")
    if replaced := [key for key in card.parameters.model_fields_set if key in trials[0]]:
        note_once(f"the trials replace what they set of parameters: {', '.join(sorted(replaced))}.")
    with validation_errors(Parameters, f"{run.source}, trial_specs"):
        chosen = [card.parameters.changed(trial, specs.override) for trial in trials]
    try:
        for parameters in chosen:
            card.fitting.check(parameters)
    except ValueError as error:
        raise InputError(f"a trial of {specs.hyperscan} {error}.") from None
    return chosen


def _from_our_scan(specs: TrialSpecs) -> list[dict[str, Any]]:
    trials = read_trials(RunDirectory(Path(specs.hyperscan)))
    if not trials:
        raise InputError(
            f"{specs.hyperscan} is neither a run with a scan nor a tries.json. "
            "Correct trial_specs.hyperscan."
        )
    chosen = select_trials(trials[specs.thermalization :], specs.number_of_trials)
    return [trial["parameters"] for trial in chosen]


def _from_n3fit(specs: TrialSpecs) -> list[dict[str, Any]]:
    try:
        trials = json.loads(Path(specs.hyperscan).read_bytes())[specs.thermalization :]
        good = [trial for trial in trials if trial["result"].get("status") == "ok"]
        good = [trial for trial in good if isfinite(_loss(trial))]
        good.sort(key=_loss)
        return [_n3fit_settings(t["misc"]["space_vals"]) for t in good[: specs.number_of_trials]]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{specs.hyperscan} is not a tries.json of n3fit ({error!r}). "
            "Correct trial_specs.hyperscan."
        ) from None


def _loss(trial: dict[str, Any]) -> float:
    return nan if (loss := trial["result"]["loss"]) is None else float(loss)


def _n3fit_settings(values: dict[str, Any]) -> dict[str, Any]:
    """Convert an n3fit trial to `parameters`, dropping the keys that only n3fit has.

    n3fit may store one activation for all the hidden layers.
    """
    values = values.get("parameters", values)
    settings = {key: value for key, value in values.items() if key in Parameters.model_fields}
    if isinstance(activation := settings["activation_per_layer"], str):
        hidden = len(settings["nodes_per_layer"]) - 1
        settings["activation_per_layer"] = [activation] * hidden + ["linear"]
    return settings
