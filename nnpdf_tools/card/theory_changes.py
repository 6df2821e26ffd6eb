"""A file that describes a new theory, as changes to one of NNPDF's."""

from typing import Annotated

from pydantic import Field

from nnpdf_tools.card.values import Positive, Section, Whole, one_of

Scale = Annotated[float, Field(ge=1, le=1000)]  # GeV
Ratio = Annotated[float, Field(ge=0.25, le=4)]


class TheoryChanges(Section):
    """A base theory, and the keys of its card to change, under NNPDF's names."""

    base: Whole  # the id in nnpdf-data
    PTO: Annotated[Whole, Field(ge=0, le=3)] | None = None
    alphas: Annotated[float, Field(gt=0, le=0.5)] | None = None
    Qref: Scale | None = None
    Q0: Scale | None = None
    mc: Scale | None = None
    mb: Scale | None = None
    mt: Scale | None = None
    kcThr: Ratio | None = None
    kbThr: Ratio | None = None
    ktThr: Ratio | None = None
    XIF: Ratio | None = None
    XIR: Ratio | None = None
    MaxNfPdf: Annotated[Whole, Field(ge=3, le=6)] | None = None
    IC: bool | None = None
    FNS: Annotated[str, one_of("FONLL-A", "FONLL-B", "FONLL-C", "ZM-VFNS")] | None = None
    ModEv: Annotated[str, one_of("EXA", "TRN")] | None = None
    DAMP: Annotated[Whole, Field(ge=0, le=0)] | None = None
    TMC: Annotated[Whole, Field(ge=0, le=3)] | None = None
    MZ: Positive | None = None
    MW: Positive | None = None
    SIN2TW: Annotated[float, Field(gt=0, lt=1)] | None = None
