"""Refuse a card that is fine for a fit, but cannot be scanned."""

from nnpdf_tools.card.schema import Card
from nnpdf_tools.console import note_once
from nnpdf_tools.errors import InputError
from nnpdf_tools.scan.earlier_scans import ranges_of, repeated_trial


def check_scan(card: Card, source: str) -> None:
    """Raise InputError unless the card has a usable `hyperscan_config` and `kfold`."""
    from nnpdf_tools.scan.search_space import scans_something  # only rank 0 needs hyperopt

    if card.hyperscan_config is None or card.kfold is None:
        raise InputError(f"{source} needs hyperscan_config and kfold for a scan. Add them.")
    if card.trial_specs or card.load or card.load_weights_from_fit or card.parameters.is_genetic:
        raise InputError(f"{source}: a scan takes no trial_specs, load or GA. Remove that.")
    if unread := card.hyperscan_config.unread_keys:
        note_once(f"with an earlier scan, hyperscan_config's {', '.join(unread)} has no effect.")
    if (ranges := ranges_of(card)).use_tries_from:
        repeated_trial(card, 1)  # so that a missing scan is reported before the set-up
    elif not scans_something(ranges):
        raise InputError(f"{source}: hyperscan_config leaves nothing to choose. Widen a range.")
    if card.kfold.loss_type == "phi2" and card.replicas == 1:
        raise InputError(f"{source}: one replica has no phi2. Raise replicas.")
    folds = card.kfold
    if (folds.replica_statistic == "std" and card.replicas == 1) or (
        folds.fold_statistic == "std" and (len(folds.partitions) == 1 or folds.loss_type == "phi2")
    ):
        raise InputError(f"{source}: the statistic std of kfold ranks nothing here. Change it.")
    for number, partition in enumerate(card.kfold.partitions):
        key = f"{source}: kfold.partitions[{number}]"
        if unknown := [name for name in partition.datasets if name not in card.fitted]:
            raise InputError(f"{key} has {', '.join(unknown)}, which is not fitted. Remove it.")
        if set(partition.datasets) == card.fitted and not partition.overfit:
            raise InputError(f"{key} has every dataset, and leaves none to fit. Remove some.")
