"""Say which keys of a card have no effect, here or in n3fit, so none is ignored in silence."""

from nnpdf_tools.card.schema import Card


def keys_without_effect(card: Card) -> list[str]:
    """Return a sentence for each key that the card sets in vain, or that n3fit would ignore."""
    given, settings, folds = card.model_fields_set, card.parameters, card.kfold
    theory, space, cuts = card.theorycovmatconfig, card.hyperscan_config, card.datacuts
    constraints = [
        (card.positivity.posdatasets, settings.positivity, space and space.positivity),
        (card.integrability.integdatasets, settings.integrability, space and space.integrability),
    ]
    notes = {
        "maxcores has no effect: the ranks set the cores, one each (mpirun -n CORES).": (
            "maxcores" in given
        ),
        "parallel_models has no effect: replicas are always stacked.": "parallel_models" in given,
        "tensorboard has no effect: each replica's file has its history.": "tensorboard" in given,
        "save has no effect: each replica's file always has its weights.": "save" in given,
        "debug has no effect: every fit is reproducible.": card.debug,
        "frac has no effect unless diagonal_basis is false: diagonal_frac sets the split.": (
            card.diagonal_basis and any(entry.frac != 1 for entry in card.dataset_inputs)
        ),
        "diagonal_frac has no effect with diagonal_basis: false, where frac sets the split.": (
            not card.diagonal_basis and "diagonal_frac" in given
        ),
        "mcseed has no effect with genrep: false.": not card.genrep and "mcseed" in given,
        "the sampling options have no effect with genrep: false.": (
            not card.genrep
            and (card.separate_multiplicative or card.resample_negative_pseudodata)
        ),
        "use_t0_sampling has no effect with separate_multiplicative, which needs no t0.": (
            card.separate_multiplicative and "use_t0_sampling" in given
        ),
        "learning_rate and clipnorm have no effect on the genetic algorithm.": (
            settings.is_genetic and len(settings.optimizer.model_fields_set) > 1
        ),
        "exact_hadronic has no effect with dropout or the genetic algorithm, which are exact.": (
            "exact_hadronic" in given and bool(settings.dropout or settings.is_genetic)
        ),
        "closuretest has no effect with fakedata: false.": (
            card.closuretest is not None and card.closure is None
        ),
        "t0pdfset has no effect in a closure test, whose errors are scaled to fakepdf.": (
            card.closure is not None
            and card.datacuts.t0pdfset.lower() not in ("auto", card.closure.fakepdf.lower())
        ),
        "maxlambda has no effect on sets that have both an initial and a multiplier.": any(
            sets and None not in (schedule.initial, schedule.multiplier)
            for sets, schedule, _ in constraints
        ),
        "hyperscan_config scans the multipliers of a kind of set that the card lacks.": any(
            not sets and limits and limits.model_fields_set for sets, _, limits in constraints
        ),
        "theorycovmatconfig.pdf has no effect without point_prescriptions.": (
            theory is not None and theory.pdf is not None and not theory.point_prescriptions
        ),
        "theorycovmatconfig has no effect when it is used in neither fitting nor sampling.": (
            theory is not None
            and not (theory.use_thcovmat_in_fitting or theory.use_thcovmat_in_sampling)
        ),
        "closuretest has no fakedata, which is true here and false in n3fit. Write it out.": (
            card.closure is not None and "fakedata" not in card.closure.model_fields_set
        ),
        "inconsistent_data_settings has no effect without inconsistent_fakedata: true.": (
            card.closure is not None
            and card.closure.inconsistent_data_settings is not card.closure.inconsistency
        ),
        "t0theoryid has no effect on t0 in a closure test, or with t0pdfset: auto.": (
            card.theory.for_t0 != card.theory.theoryid
            and (card.closure is not None or cuts.t0_is_fitted)
        ),
        "the keys of power corrections have no effect without that prescription.": (
            theory is not None
            and not theory.has_power_corrections
            and any(key.startswith("pc_") for key in theory.model_fields_set)
        ),
        "threshold has no effect with diagonal_basis: false.": (
            bool(card.threshold) and not card.diagonal_basis
        ),
        "regularizer has no effect: regularizer_args has no l1 or l2.": (
            settings.regularizer_args is not None
            and not (settings.regularizer_args.l1 or settings.regularizer_args.l2)
        ),
        "the keys that compare predictions have no effect without fromsimilarpredictions.": (
            not cuts.compares_predictions
            and bool(
                cuts.do_not_require_similarity_for
                or any(t.pdf or t.dataset_inputs for t in cuts.cuts_intersection_spec)
            )
        ),
        "filterseed has no effect without fakenoise.": (
            card.closure is not None
            and not card.closure.fakenoise
            and "filterseed" in card.closure.model_fields_set
        ),
        "kfold.reduce_proportion has no effect with this loss_type and these statistics.": (
            folds is not None
            and "reduce_proportion" in folds.model_fields_set
            and not {"chi2p", "logp", "average_best"}
            & {folds.loss_type, folds.replica_statistic, folds.fold_statistic}
        ),
        "kfold.penalties are recorded, but not in the loss without penalties_in_loss: true.": (
            folds is not None and bool(folds.penalties) and not folds.penalties_in_loss
        ),
        "kfold.replica_statistic has an effect only with loss_type: chi2.": (
            folds is not None and folds.loss_type != "chi2" and folds.replica_statistic != "average"
        ),
    }  # fmt: skip
    return [*card.notes, *(text for text, applies in notes.items() if applies)]
