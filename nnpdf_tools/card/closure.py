"""The card's keys for the tests of a fit's errors: closure tests and future tests."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from nnpdf_tools.card.values import Names, NotNegative, Section, Seed, TheoryId, listed, one_of

_Kind = Annotated[str, one_of("CORR", "UNCORR", "THEORYCORR", "THEORYUNCORR", "SPECIAL")]


class Inconsistency(Section):
    """The systematic errors that the fit of an inconsistent closure test takes wrongly."""

    inconsistent_datasets: Names = ()
    """The datasets whose errors are rescaled."""
    treatment_names: Annotated[tuple[Annotated[str, one_of("ADD", "MULT")], ...], listed] = ()
    """The treatments of the errors that are rescaled."""
    names_uncertainties: Annotated[tuple[_Kind, ...], listed] = ()
    """The types of the errors that are rescaled. `SPECIAL` stands for all that have a name of their
    own. The error `stat` is never rescaled."""
    sys_rescaling_factor: NotNegative = 1.0
    """The factor on those errors in the fit. The noise of `fakenoise` has their true size."""


class ClosureTest(Section):
    """The card's `closuretest`: replace the data by the predictions of a known PDF."""

    fakedata: bool = True
    """Replace the data by the predictions of `fakepdf`. With false, the real data are fitted."""
    fakepdf: str = ""
    """The PDF that is taken as the truth (the underlying law): an LHAPDF set or a finished run."""
    fakenoise: bool = False
    """Add noise to the predictions of `fakepdf`, as a measurement would."""
    filterseed: Seed = 0
    """The seed of the noise of `fakenoise`."""
    faketheoryid: TheoryId | None = None
    """The theory in which the fake data are predicted, if it is not the fit's."""
    out_of_sample: Names = ()
    """Datasets of the card that are predicted but not fitted."""
    inconsistent_fakedata: bool = False
    """Fit with other systematic errors than those that the fake data were drawn with."""
    inconsistent_data_settings: Inconsistency | None = None
    """Which errors `inconsistent_fakedata` rescales, and by how much."""

    @property
    def inconsistency(self) -> Inconsistency | None:
        """The settings of an inconsistent test, if this is one."""
        return self.inconsistent_data_settings if self.inconsistent_fakedata else None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.fakedata and not self.fakepdf:
            raise ValueError("needs a fakepdf, or fakedata: false")
        is_inconsistent = self.fakedata and self.inconsistent_fakedata
        if is_inconsistent and not (self.fakenoise and self.inconsistent_data_settings):
            raise ValueError(
                "needs fakenoise: true and inconsistent_data_settings for inconsistent_fakedata"
            )
        return self


class FutureTest(Section):
    """The card's `futuretest`: the newer data, which a fit to the older ones must predict."""

    future: Annotated[Names, Field(min_length=1)]
    """Datasets of the card that are predicted but not fitted."""
