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
from nnpdf_tools.setup.scans import find_scan, reading_tries, with_activations

_FINISHED = 2  # the state of a trial in hyperopt
# With the optimiser and positivity.initial, these are all that n3fit takes from a trial.
_FROM_A_TRIAL = (
    "nodes_per_layer", "activation_per_layer", "initializer", "layer_type", "dropout", "epochs",
    "stopping_patience",
)  # fmt: skip
_IN_SECTION = {"learning_rate": "optimizer", "clipnorm": "optimizer", "initial": "positivity"}
_NEVER_READ = (
    "multiplier",
    "stopping_epochs",
    "number_of_layers",
)  # though n3fit's trials have them

Settings = dict[str, Any]


def select_methodologies(run: Run) -> list[Parameters]:
    """Return the card's parameters with each trial's settings, and then the overrides."""
    card, specs = run.card, run.card.trial_specs
    if specs is None:
        return []
    scan = find_scan(specs.hyperscan, "trial_specs.hyperscan")
    trials = _from_n3fit(scan, specs) if scan.is_file() else _from_our_scan(scan, specs)
    if not trials:
        raise InputError(f"{specs.hyperscan} has no good trial. Lower trial_specs.thermalization.")
    if len(trials) < specs.number_of_trials:
        note_once(f"only {len(trials)} trials of {specs.hyperscan} are selected.")
    given = card.parameters.model_dump(exclude_unset=True)
    if replaced := sorted(_dotted_keys(given) & _dotted_keys(trials[0])):
        note_once(f"the trials replace what they set of parameters: {', '.join(replaced)}.")
    for key in specs.override.keys() & _NEVER_READ:
        note_once(f"trial_specs.override.{key} has no effect, as in n3fit.")
    with validation_errors(Parameters, f"{run.source}, trial_specs"):
        chosen = [card.parameters.changed(*_changes(trial, specs.override)) for trial in trials]
    try:
        for parameters in chosen:
            card.fitting.check(parameters)
    except ValueError as error:
        raise InputError(f"a trial of {specs.hyperscan} {error}.") from None
    return chosen


def _dotted_keys(settings: Settings) -> set[str]:
    sections = {key: value for key, value in settings.items() if isinstance(value, dict)}
    inner = {f"{name}.{key}" for name, section in sections.items() for key in section}
    return settings.keys() - sections.keys() | inner


def _changes(trial: Settings, override: Settings) -> list[Settings]:
    """Return the changes that a trial and the overrides make to `parameters`, in turn.

    n3fit's overrides are flat, so a new name as `optimizer` keeps the trial's rate.
    """
    own = {key: value for key, value in override.items() if key not in (*_IN_SECTION, *_NEVER_READ)}
    if isinstance(name := own.get("optimizer"), str):
        own["optimizer"] = trial.get("optimizer", {}) | {"optimizer_name": name}
    flat = [{_IN_SECTION[key]: {key: override[key]}} for key in _IN_SECTION if key in override]
    return [trial, own | with_activations(trial | own), *flat]


def _from_our_scan(folder: Path, specs: TrialSpecs) -> list[Settings]:
    trials = read_trials(RunDirectory(folder))[specs.thermalization :]
    return [trial["parameters"] for trial in select_trials(trials, specs.number_of_trials)]


def _from_n3fit(path: Path, specs: TrialSpecs) -> list[Settings]:
    """Choose as n3fit does: of the finished trials after the first, those of lowest loss."""
    with reading_tries(path):
        trials = [
            t for t in json.loads(path.read_bytes()) if t.get("state", _FINISHED) == _FINISHED
        ]
        scored = (trial for trial in trials[specs.thermalization :] if isfinite(_loss(trial)))
        best = sorted(scored, key=_loss)[: specs.number_of_trials]
        if failed := sum(trial["result"].get("status") != "ok" for trial in best):
            note_once(
                f"of the trials with the lowest losses in {specs.hyperscan}, {failed} had failed. "
                "They are taken, as in n3fit."
            )
        return [_n3fit_settings(trial["misc"]["space_vals"]) for trial in best]


def _loss(trial: dict[str, Any]) -> float:
    return nan if (loss := trial["result"].get("loss")) is None else float(loss)


def _n3fit_settings(values: dict[str, Any]) -> Settings:
    """Return what n3fit takes from a trial. The rest of the scan's `parameters` does not count."""
    values = values.get("parameters", values)
    optimizer = values["optimizer"]
    return {key: values[key] for key in _FROM_A_TRIAL if key in values} | {
        "nodes_per_layer": values["nodes_per_layer"],
        "optimizer": optimizer if isinstance(optimizer, dict) else {"optimizer_name": optimizer},
        "positivity": {"initial": (values.get("positivity") or {}).get("initial")},
    }
