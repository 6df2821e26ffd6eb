"""Rewrite the keys and the dataset names of older cards, as they lie in published fits.

What n3fit 4.1.5 refuses as outdated is translated. What it passes over has no effect here either.
"""

from nnpdf_tools.card.draft import Draft, Mapping, is_off
from nnpdf_tools.card.older_names import current_name

_NAMES_SHOWN = 3
_DATA = ("dataset_inputs", "datacuts.cuts_intersection_spec.dataset_inputs")
_CONSTRAINTS = ("positivity.posdatasets", "integrability.integdatasets")
_RENAMED = {
    "parameters.pos_initial": "parameters.positivity.initial",
    "parameters.pos_multiplier": "parameters.positivity.multiplier",
    "parameters.interpolation_points": "parameters.feature_scaling_points",
    "theorycovmatconfig.point_prescription": "theorycovmatconfig.point_prescriptions",
}
# The keys without effect, by section. After a > is the key that does that job today.
_DEAD = {
    "": """
        stopping lhagrid hyperscan>hyperscan_config sampling_t0>use_t0_sampling fitting_t0 use_t0
        allow_legacy_names max_tries metadata_group data_grouping actions_
    """,
    "sampling": "use_t0>use_t0_sampling",
    **dict.fromkeys(_DATA, "sys>variant ewk>cfac"),
    "datacuts": """
        combocuts jetptcut_tev jetptcut_lhc wptcut_lhc jetycut_tev jetycut_lhc dymasscut_min
        dymasscut_max jetcfactcut
    """,
    "fitting": """
        seed rngalgo rnalgo fitmethod ngen nmutants paramtype nnodes epochs>parameters.epochs
        savefile>save loadfile>load
    """,
    "fitting.basis": "pos mutsize mutprob",
    "closuretest": "errorsize rancutprob rancutmethod rancuttrnval printpdf4gen",
    "theorycovmatconfig": """
        theoryids use_scalevar_uncertainties>point_prescriptions
        use_user_uncertainties>user_covmat_path
    """,
    "parameters": "learning_rate>optimizer.learning_rate",
    "parameters.optimizer": "momentum nesterov amsgrad",
    "parameters.integrability": "threshold",
    "hyperscan_config.architecture": "output_size",
    "kfold": "target>fold_statistic verbosity",
    **dict.fromkeys(_CONSTRAINTS, "poslambda>maxlambda"),
}


def current_keys(card: Draft) -> None:
    """Give renamed keys today's names."""
    if "parameters" not in card.top and any("nnodes" in fitting for fitting in card.at("fitting")):
        raise ValueError(
            "is one of nnfit, the program before n3fit. Add parameters, trvlseed, nnseed and "
            "mcseed to it, or start from nnpdf31.yml of `nnpdf cards`"
        )
    if "dataset_inputs" not in card.top and "experiments" in card.top:
        card.top["dataset_inputs"] = list(card.at("experiments.datasets"))
        del card.top["experiments"]
    for config in card.at("theorycovmatconfig"):
        if is_off(config.get("use_scalevar_uncertainties", True)):
            config.pop("point_prescription", None)
    for old, new in _RENAMED.items():
        section, _, key = old.rpartition(".")
        for mapping in (mapping for mapping in card.at(section) if key in mapping):
            card.move(mapping, key, new)
            card.notes.append(f"{old} is read as {new}.")
    for settings in card.at("parameters"):
        if isinstance(name := settings.get("optimizer"), str):
            rate = settings.pop("learning_rate", None)
            settings["optimizer"] = {"optimizer_name": name, "learning_rate": rate}
    for entry in (entry for path in _CONSTRAINTS for entry in card.at(path)):
        if "poslambda" in entry and "maxlambda" not in entry:
            entry["maxlambda"] = entry.pop("poslambda")


def drop_dead_keys(card: Draft) -> None:
    """Take out the keys that have no effect, and name them in one note."""
    dead = {}
    for section, keys in _DEAD.items():
        for key, _, successor in (entry.partition(">") for entry in keys.split()):
            for mapping in (mapping for mapping in card.at(section) if key in mapping):
                del mapping[key]
                dead[f"{section}.{key}".lstrip(".")] = successor and f" (see {successor})"
    if dead:
        listed = ", ".join(key + successor for key, successor in dead.items())
        card.notes.append(f"these keys of NNPDF's programs have no effect: {listed}.")


def current_names(card: Draft) -> None:
    """Give datasets today's names, with the variants that validphys takes for the old ones."""
    read_as: dict[str, str] = {}

    def renamed(old: object) -> object:
        if not isinstance(old, str) or not (new := current_name(old)):
            return old
        return read_as.setdefault(old, new[0])

    for entry in (entry for path in _DATA for entry in card.at(path)):
        _choose_variant(entry)
    for path, key in (
        *((path, "dataset") for path in (*_DATA, *_CONSTRAINTS)),
        ("filter_rules", "dataset"),
        ("added_filter_rules", "dataset"),
        ("", "drop_internal_rules"),
        ("kfold.partitions", "datasets"),
        ("datacuts", "do_not_require_similarity_for"),
        ("theorycovmatconfig", "pc_excluded_datasets"),
        ("closuretest.inconsistent_data_settings", "inconsistent_datasets"),
    ):
        for mapping in (mapping for mapping in card.at(path) if key in mapping):
            given = mapping[key]
            mapping[key] = list(map(renamed, given)) if isinstance(given, list) else renamed(given)
    if read_as:
        shown = ", ".join(f"{old} as {new}" for old, new in [*read_as.items()][:_NAMES_SHOWN])
        more = f", and {len(read_as) - _NAMES_SHOWN} more" * (len(read_as) > _NAMES_SHOWN)
        card.notes.append(
            f"older names of datasets are read as today's: {shown}{more}. The run's card.yml has "
            "them, with their variants."
        )


def _choose_variant(entry: Mapping) -> None:
    old = entry.get("dataset")
    if not isinstance(old, str) or not (new := current_name(old)):
        return
    variant, systematics = new[1], entry.pop("sys", None)
    if systematics is not None and (variant is None or entry.get("variant")):
        raise ValueError(f"has sys for {old}; write {new[0]} with the variant that you mean")
    if systematics is not None:
        entry["variant"] = f"{variant}_{systematics}"
    elif variant == "legacy_dw" or (variant and not entry.get("variant")):
        entry["variant"] = variant
