"""Put a set-up together from all that a card names."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.loader import dump_card
from nnpdf_tools.console import note_once, notice
from nnpdf_tools.data.commondata import Measurement, read_measurement, scaled_to
from nnpdf_tools.data.covariance import NegativeCovariance
from nnpdf_tools.data.dataset_info import DatasetInfo
from nnpdf_tools.data.fitted import prepare
from nnpdf_tools.data.theory_support import check_theory
from nnpdf_tools.errors import ErrorCollector, InputError
from nnpdf_tools.evolution.choice import check_evolvable
from nnpdf_tools.memory_limits import check_memory_to_train
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.reading import member_settings
from nnpdf_tools.replicas.sampling import closure_data, level_1_errors
from nnpdf_tools.replicas.tables import make_training_tables
from nnpdf_tools.rundir.consistency import check_replicas
from nnpdf_tools.rundir.facts import fact_digests
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.migrations import old_inputs_digest
from nnpdf_tools.rundir.records import Setup, SetupSources, search_paths
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup import needs
from nnpdf_tools.setup.cuts_file import record_cuts
from nnpdf_tools.setup.inputs import find_inputs
from nnpdf_tools.setup.loaded_weights import find_loaded_weights, read_loaded_weights
from nnpdf_tools.setup.methodologies import select_methodologies
from nnpdf_tools.setup.reader import CachedReader, cached_blocks, cached_groups
from nnpdf_tools.setup.theory_errors import theory_covariance
from nnpdf_tools.storage.digests import combined_digest
from nnpdf_tools.storage.n3fit_profile import find_user_covariance
from nnpdf_tools.theory.convolution import PackedTables
from nnpdf_tools.theory.locations import find_operator
from nnpdf_tools.theory.prescriptions import CENTRE
from nnpdf_tools.theory.scale_variations import check_variation


class SetupBuilder:
    """Builds a run's set-up, without writing the set-up file.

    Creating a builder finds every input, reports all that are missing, and writes nothing.
    With `variations` off it leaves out the varied theories, and serves only as that check.
    """

    def __init__(self, run: Run, *, variations: bool = True) -> None:
        self._run, card, errors = run, run.card, ErrorCollector()
        self._own, config = card.theory.theoryid, card.theorycovmatconfig
        self._t0_theory, self._t0_set = needs.t0_theory(card), needs.t0_set(card)
        self._varied = errors.attempt(needs.variations_of, card) or {}
        named = config.user_covmat_path if config else None
        self._user_matrix = errors.attempt(find_user_covariance, named) if named else None
        self._methodologies = errors.attempt(select_methodologies, run) or []
        self._starts = errors.attempt(find_loaded_weights, card) or {}
        theories = needs.theories_of(card, varied=variations and bool(self._varied))
        self.inputs = inputs = find_inputs(run, theories, needs.sets_of(card), errors)
        self._check_basis()
        cards = {v: inputs.installed[t].card for v, t in self._varied.items() if variations}
        for variation, theory in cards.items() if CENTRE in cards else ():
            check_variation(theory, variation, cards[CENTRE])
        try:
            check_evolvable(self.inputs.theory, find_operator(self.inputs.theory))
        except InputError as error:
            note_once(f"This fit cannot be made into a set here. {error}")
        self._reader = CachedReader()
        self.files = [
            *self.inputs.files,
            *filter(None, [self._user_matrix]),
            *self._starts.values(),
        ]
        if (fit := card.load_weights_from_fit) and (
            chosen := RunDirectory(Path(fit)).postfit
        ).is_file():
            self.files.append(chosen)
        self.facts = self._facts()

    def _facts(self) -> dict[str, str]:
        inputs = self.inputs
        datasets = [selection.dataset for selection in inputs.data + inputs.constraints]
        metadata = {
            f"the metadata of {d.name}": [d.process, d.recipe and asdict(d.recipe)]
            for d in datasets
        }
        headers = {
            f"the .info file of {name}": member_settings(path) for name, path in inputs.pdfs.items()
        }
        return fact_digests(
            [theory.card for theory in inputs.installed.values()],
            {s.dataset.name: s.kept for s in inputs.data + inputs.constraints},
            metadata | headers,
        )

    def _check_basis(self) -> None:
        theory, fitting = self.inputs.theory, self._run.card.fitting
        check_theory(theory, "fit")
        if ("t15" in Basis.of(fitting).components) != theory.IC:
            charm, cure = ("fitted", "EVOL") if theory.IC else ("perturbative", "NN31PC")
            raise InputError(
                f"{self._run.source}: theory {theory.ID} has {charm} charm, which fitting.fitbasis "
                f"{fitting.fitbasis} does not describe. Choose a basis such as {cure}."
            )

    def build(self) -> tuple[Setup, SetupSources]:
        """Read the inputs, and put the set-up together."""
        try:
            return self._build()
        except NegativeCovariance as error:
            raise InputError(
                f"With {self._user_matrix} added, {error} Correct that file."
            ) from None

    def _build(self) -> tuple[Setup, SetupSources]:
        run, card, inputs = self._run, self._run.card, self.inputs
        digests = [self._reader.digest(file) for file in self.files]
        methodologies = [dump_card(parameters) for parameters in self._methodologies]
        inputs_digest = old_inputs_digest(run.files, digests, methodologies) or combined_digest(
            digests, [*methodologies, *self.facts.values()]
        )
        check_replicas(run, inputs_digest)
        record_cuts(run, inputs)
        starts = read_loaded_weights(self._starts, card, self._methodologies)
        measurements = self._reader.measurements(inputs.data)
        tables, t0 = self._tables()
        if card.closure and t0 is not None:
            true = scaled_to(measurements, t0)
            measurements = list(scaled_to(self._as_the_fit_takes_them(measurements), t0))
        sizes = np.array([len(s.kept) for s in inputs.constraints], int)

        def fit_central_data(theory: Array | None, purpose: str) -> tuple[Array, Array]:
            check_memory_to_train()
            from nnpdf_tools.training.t0 import T0Finder  # needs TensorFlow

            notice(f"Fitting the central data, to find {purpose}.")
            training = make_training_tables(tables, sizes, cached_groups(measurements, theory))
            covariance = partial(prepare, card, measurements, theory=theory, only=card.fitted)
            return T0Finder(training, card).find(covariance)

        theory = None
        if config := card.theorycovmatconfig:
            theory = theory_covariance(
                config,
                inputs,
                self._reader,
                self._user_matrix,
                self._varied,
                lambda: fit_central_data(None, "the shifts")[1],
            )
        correlated = cached_groups(measurements, theory)
        with_t0 = partial(prepare, card, measurements, theory=theory, only=card.fitted)
        if t0 is None:
            t0, _ = fit_central_data(theory, "t0")
        data = with_t0(t0, factorise=cached_blocks)
        if self._user_matrix and card.held_out:
            # The sum must be positive for those data too.
            with_t0(t0, only=None, factorise=cached_blocks)
        is_inconsistent = card.closure and card.closure.inconsistency
        true_errors = level_1_errors(card, true, t0, theory) if is_inconsistent else None
        setup = Setup(
            theory=inputs.theory,
            data=closure_data(card, data, t0, theory, true_errors)(0) if card.closure else data,
            t0=t0,
            correlated=correlated,
            tables=tables,
            constraint_sizes=sizes,
            inputs_digest=inputs_digest,
            methodologies=methodologies,
            starts=starts,
            theory_covariance=theory,
            true_errors=true_errors,
        )
        return setup, SetupSources(
            datasets=[DatasetInfo.of(s.dataset, s.kept) for s in inputs.data + inputs.constraints],
            input_files=np.array([str(file.absolute()) for file in self.files]),
            input_digests=np.array(digests),
            input_facts=json.dumps(self.facts),
            search_paths=search_paths(),
        )

    def _as_the_fit_takes_them(self, true: list[Measurement]) -> list[Measurement]:
        """Return the measurements with the errors that an inconsistent closure test gets wrong."""
        closure = self._run.card.closure
        if not (wrong := closure and closure.inconsistency):
            return true
        taken = {m.name: m for m in true}
        for cut, right in zip(self.inputs.data, true, strict=True):
            if right.name in wrong.inconsistent_datasets:
                taken[right.name] = read_measurement(cut.dataset, cut.kept, wrong)
                if np.array_equal(taken[right.name].errors, right.errors):
                    note_once(f"inconsistent_data_settings changes no error of {right.name}.")
        return list(taken.values())

    def _tables(self) -> tuple[PackedTables, Float[Array, "point"] | None]:
        """Return the packed tables, and T0 if a PDF set gives it."""
        inputs, card = self.inputs, self._run.card
        member = inputs.pdfs[self._t0_set] if self._t0_set else None
        tables, t0 = self._reader.tables(
            inputs.installed[self._own],
            inputs.data + inputs.constraints,
            Basis.of(card.fitting).to_evolution,
            np.float64 if card.double_precision else np.float32,
            member if self._t0_theory == self._own else None,
        )
        if member and t0 is None:
            t0 = self._reader.prediction(inputs.installed[self._t0_theory], inputs.data, member)
        return tables, t0
