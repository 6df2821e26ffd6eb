"""Rewrite the other ways in which n3fit 4.1.5 lets a card say a thing, to the schema's one way."""

from typing import Any

from nnpdf_tools.card.draft import Draft, Mapping, is_off
from nnpdf_tools.card.parameters import INITIALIZERS

# n3fit takes a key from the first of these sections that has it. The last is the top of the card.
_SEARCHED = ("fitting", "closuretest", "theory", "datacuts", "")
_HOMES = {
    key: section
    for section, keys in {
        "": """
            dataset_inputs experiments filter_rules added_filter_rules drop_internal_rules
            filter_defaults norm_threshold use_weights_in_covmat genrep use_t0_sampling
            separate_multiplicative resample_negative_pseudodata mcseed trvlseed nnseed
            diagonal_basis diagonal_frac threshold same_trvl_per_replica parameters positivity
            integrability double_precision load load_weights_from_fit save trial_specs
            hyperscan_config kfold debug maxcores parallel_models tensorboard use_t0 max_tries
            metadata_group data_grouping
        """,
        "datacuts": """
            t0pdfset q2min w2min maxTau use_cuts cuts_intersection_spec cut_similarity_threshold
            do_not_require_similarity_for fit
        """,
        "theory": "theoryid t0theoryid",
        "fitting": "fitbasis basis sum_rules",
        "closuretest": """
            fakedata fakepdf fakenoise filterseed inconsistent_fakedata inconsistent_data_settings
        """,
        "positivity": "posdatasets",
        "integrability": "integdatasets",
    }.items()
    for key in keys.split()
}
_OF_THEORY_ERRORS = (
    "pdf", "mult_factor", "pc_parameters", "pc_included_procs", "pc_excluded_datasets"
)  # fmt: skip
_LABELLED = ("theoryid", "t0theoryid", "t0pdfset", "fakepdf", "pdf")
_OFF_IF_FALSE = (
    "load", "load_weights_from_fit", "trial_specs", "tensorboard", "theorycovmatconfig", "fiatlux",
    "positivity_bound",
)  # fmt: skip
# n3fit ignores the section `sampling`, in which earlier releases of it had these.
IN_SAMPLING = ("separate_multiplicative", "use_t0_sampling", "resample_negative_pseudodata")


def gather_keys(card: Draft) -> None:
    """Put each key in the section where the schema has it, and drop what is switched off."""
    _follow_references(card, card.top)
    if card.top.get("use_cuts") and str(card.top.pop("use_cuts")).lower() != "internal":
        raise ValueError("has use_cuts at the top, where n3fit overrides it; move it to datacuts")
    has_closure_test = card.top.get("closuretest") is not None
    for key, home in _HOMES.items():
        _gather(card, key, home, _SEARCHED)
    for closure in () if has_closure_test else card.at("closuretest"):
        closure.setdefault("fakedata", False)
    for cuts in card.at("datacuts"):
        if str(cuts.get("use_cuts")).lower() != "fromfit" and cuts.pop("fit", None):
            card.notes.append("fit has no effect without use_cuts: fromfit.")
    for key in _OFF_IF_FALSE:
        if is_off(card.top.get(key, True)):
            del card.top[key]
    for key in _OF_THEORY_ERRORS if "theorycovmatconfig" in card.top else ():
        _gather(card, key, "theorycovmatconfig", ("theorycovmatconfig", *_SEARCHED[2:]))
    for limits in card.at("filter_defaults"):
        for key in {"q2min", "w2min", "maxTau"} & limits.keys():
            card.move(limits, key, f"datacuts.{key}")
    if not card.top.get("filter_defaults", True):
        del card.top["filter_defaults"]


def _gather(card: Draft, key: str, home: str, sections: tuple[str, ...]) -> None:
    found = [(name, s) for name in sections for s in card.at(name) if s.get(key) is not None]
    values = [(f"{name}.{key}".lstrip("."), section.pop(key)) for name, section in found]
    for path, value in values[1:]:
        if value != values[0][1]:
            card.notes.append(f"{path} has no effect: {values[0][0]} overrides it.")
    for section in (section for name in sections for section in card.at(name)):
        section.pop(key, None)
    if values:
        card.move({key: values[0][1]}, key, f"{home}.{key}".lstrip("."))


def _follow_references(card: Draft, mapping: Mapping) -> None:
    """Replace `{from_: SECTION}` by that section's value, and `{id: X, label: Y}` by X."""
    for key, value in mapping.items():
        if key == "theoryids":  # an older key, which is dropped
            continue
        if isinstance(value, dict) and value.keys() == {"from_"}:
            section = card.top.get(str(value["from_"])) if value["from_"] else card.top
            if not isinstance(section, dict) or section.get(key, value) == value:
                raise ValueError(f"takes {key} from {value['from_']}, which lacks it; write it out")
            mapping[key] = value = section[key]
        elif key in _LABELLED and isinstance(value, dict) and value.keys() - {"label"} == {"id"}:
            mapping[key] = value["id"]
        else:
            for inner in value if isinstance(value, list) else [value]:
                if isinstance(inner, dict):
                    _follow_references(card, inner)


def lift_sampling(card: Draft) -> None:
    """Move the keys of `sampling` to the top, and say where n3fit would give another fit."""
    for section in card.at("sampling"):
        for key in (key for key in IN_SAMPLING if key in section):
            if section[key] is not None and is_off(section[key]) == (key == "use_t0_sampling"):
                card.notes.append(
                    f"sampling.{key} is obeyed here, but n3fit 4.1.5 ignores that section and "
                    "gives another fit. Move the key to the top of the card, where both obey it."
                )
            card.move(section, key, key)
        if section:
            raise ValueError(
                f"has sampling.{next(iter(section))}, which is not a known key; that section may "
                f"have {', '.join(IN_SAMPLING)}"
            )
    if not card.top.get("sampling", True):
        del card.top["sampling"]


def plain_values(card: Draft) -> None:
    """Write out the values for which n3fit has a shorthand."""
    if is_off(card.top.pop("use_weights_in_covmat", True)):
        card.notes.append("weight has no effect with use_weights_in_covmat: false.")
        for entry in card.at("dataset_inputs"):
            entry.pop("weight", None)
    for fitting in card.at("fitting"):
        if str(fitting.get("fitbasis")).lower() == "evolution":
            fitting["fitbasis"] = "EVOL"
    for settings in card.at("parameters"):
        if settings.get("regularizer") and not settings.get("regularizer_args"):
            settings["regularizer_args"] = {}
    for fold in card.at("kfold.partitions"):
        if "datasets" in fold and not fold["datasets"]:  # it fits all, and is scored on all
            names = [entry.get("dataset") for entry in card.at("dataset_inputs")]
            fold |= {"datasets": names, "overfit": True}
    _plain_search_space(card)


def _plain_search_space(card: Draft) -> None:
    def complete(limits: Mapping, defaults: dict[str, Any]) -> None:
        if any(limits.get(key) is not None for key in defaults):
            limits |= {key: value for key, value in defaults.items() if limits.get(key) is None}

    for limits in card.at("hyperscan_config.stopping"):
        complete(limits, {"min_patience": 0, "max_patience": 1})
    for limits in card.at("hyperscan_config.positivity"):
        complete(limits, {"min_multiplier": 1, "max_multiplier": None})
    for networks in card.at("hyperscan_config.architecture"):
        if networks.get("initializers") == "ALL":
            networks["initializers"] = list(INITIALIZERS)
