"""`nnpdf setupfit`: put the data, their t0 covariance and the FK tables into one file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.console import notice
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import fit_to_evolution
from nnpdf_tools.stages.run_state import Run
from nnpdf_tools.stages.stored import Setup, read_setup, write_setup
from nnpdf_tools.storage.digests import digest


def set_up(run: Run) -> dict[str, Any]:
    """Make the set-up file, unless the run has one for this card."""
    run.check_replicas()
    path = run.files.setup
    if path.exists() and not run.differences_from(path, "set-up") and _inputs_hold(run):
        run.keep_card()
    else:
        write_setup(path, run.card, _build(run))
    setup = read_setup(path)
    return {
        "file": str(path),
        "ndata": len(setup.t0),
        "covariance_blocks": len(setup.data.blocks),
        "t0_chi2_per_point": setup.data.chi2(setup.t0) / len(setup.t0),
    }


def _inputs_hold(run: Run) -> bool:
    """Tell whether to go on with the data, tables and t0 set that the set-up was made from."""
    setup = read_setup(run.files.setup)
    files = [Path(name) for name in setup.input_files]
    if not all(file.is_file() for file in files) or digest(files) == setup.inputs_digest:
        return True
    if fitted := bool(run.files.replica_ids()):
        notice(
            "Note: the data, FK tables or t0 set have changed on disk. This run goes on with those "
            "that its replicas were fitted to; to use the new ones, start a new run with -o."
        )
    return fitted


def _build(run: Run) -> Setup:
    # Imported here, so that a fit on a finished set-up file needs no data or theory library.
    from nnpdf_tools.data.commondata import read_measurement
    from nnpdf_tools.data.covariance import combine
    from nnpdf_tools.pdf.reading import Member, find_member
    from nnpdf_tools.stages.filter import record_cuts
    from nnpdf_tools.stages.inputs import find_inputs
    from nnpdf_tools.stages.predictions import predict, read_observables
    from nnpdf_tools.theory.observables import Observable
    from nnpdf_tools.theory.packing import pack

    card = run.card
    inputs = find_inputs(run, tables=True, pdfs=[lambda: find_member(card.datacuts.t0pdfset)])
    theory = inputs.theory
    if not theory.IC or theory.QED:
        feature = "QED" if theory.QED else "perturbative charm"
        raise InputError(
            f"{run.source}: theory {theory.ID} has {feature}, which fitting.fitbasis EVOL does "
            "not describe. Choose a theory with IC: 1 and QED: 0."
        )
    inputs_digest = digest(inputs.files)
    run.check_replicas(inputs_digest)
    record_cuts(run, inputs)
    t0_pdf, t0 = Member(inputs.pdfs[0]), []

    def observables() -> Iterator[Observable]:
        for number, observable in enumerate(
            read_observables(inputs, inputs.data + inputs.constraints)
        ):
            if number < len(inputs.data):
                t0.append(predict(inputs.data[number], observable, t0_pdf, theory.Q0))
            yield observable

    basis = fit_to_evolution([flavour.fl for flavour in card.fitting.basis])
    tables = pack(observables(), basis, hadronic_dtype=np.float32)
    return Setup(
        theory=theory,
        data=combine([read_measurement(s.entry, s.kept) for s in inputs.data], t0),
        t0=np.concatenate(t0),
        tables=tables,
        constraint_sizes=np.array([len(s.kept) for s in inputs.constraints], int),
        input_files=np.array([str(file.absolute()) for file in inputs.files]),
        inputs_digest=inputs_digest,
    )
