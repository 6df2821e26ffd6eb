"""The card's `fitting`: the basis, its preprocessing exponents, and the sum rules."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, field_validator, model_validator

from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.card.values import Range, Section, one_of, refuse_repeats

_LIGHT_COMPONENTS = ("sng", "g", "v", "v3", "v8", "t3", "t8")
_LIGHT_PARTONS = ("u", "ubar", "d", "dbar", "s", "sbar", "g")
BASES = {
    "EVOL": (*_LIGHT_COMPONENTS, "t15"),
    "NN31IC": (*_LIGHT_COMPONENTS, "cp"),
    "NN31PC": _LIGHT_COMPONENTS,
    "PDF4LHC20": ("sng", "g", "v", "v3", "t3", "t8"),
    "CCBAR_ASYMM": (*_LIGHT_COMPONENTS, "t15", "v15"),
    "FLAVOUR": (*_LIGHT_PARTONS, "c"),
    "FLAVOURPC": _LIGHT_PARTONS,
    "CCBAR_ASYMM_FLAVOUR": (*_LIGHT_PARTONS, "c", "cbar"),
}
# Every other basis is a rotation of one of the rest, which are parts of the evolution basis.
_EVOLUTION_BASIS_OF = {"NN31IC": "EVOL", "FLAVOUR": "EVOL", "FLAVOURPC": "NN31PC"}
_EVOLUTION_BASIS_OF["CCBAR_ASYMM_FLAVOUR"] = "CCBAR_ASYMM"
_SUM_RULES = ("ALL", "MSR", "VSR", "ALLBUTCSR", "NONE")
_SWITCHES = dict.fromkeys(("true", "yes", "on"), "ALL") | dict.fromkeys(
    ("false", "no", "off"), "NONE"
)


def _unpolarised(word: Any) -> Any:
    if str(word).upper().startswith(("POLARIZED", "TSR")):
        raise ValueError(f"is {word}, but polarised fits are not supported; use n3fit for them")
    return word


class BasisFlavour(Section):
    """One output of the network, with its preprocessing factor x^(1 - alpha) (1 - x)^beta."""

    fl: Annotated[str, BeforeValidator(lambda name: str(name).lower())]
    """The name of a flavour of `fitbasis`, such as `sng` or `g`."""
    smallx: Range
    """The range from which each replica draws alpha, of the factor x^(1 - alpha)."""
    largex: Range | None = None
    """The range from which each replica draws beta, of the factor (1 - x)^beta. Required, except
    with `feature_scaling_points`, where it is left out or `[0, 0]`."""
    trainable: bool = True
    """Train alpha and beta too, within their ranges."""

    @field_validator("largex")
    @classmethod
    def _vanishes_at_one(cls, limits: tuple[float, float] | None) -> tuple[float, float] | None:
        if limits and limits[0] < 0:
            raise ValueError("must be positive, so that the PDF vanishes at x = 1")
        return None if limits == (0, 0) else limits


class Fitting(Section):
    """The card's `fitting`: which flavours are parametrised, and which sum rules hold."""

    fitbasis: Annotated[str, one_of(*BASES), BeforeValidator(_unpolarised)]
    """The flavour basis in which the PDFs are parametrised."""
    basis: tuple[BasisFlavour, ...]
    """The flavours of `fitbasis`, in the order of the network's outputs."""
    sum_rules: Annotated[
        str,
        one_of(*_SUM_RULES),
        BeforeValidator(
            lambda word: _SWITCHES.get(str(word).lower(), _unpolarised(word)),
            Literal[_SUM_RULES] | bool,
        ),
    ] = "ALL"
    """The sum rules to impose. `MSR` is only momentum, `VSR` only valence, and `ALLBUTCSR` leaves c
    - cbar free. False is `NONE`."""
    savepseudodata: bool = True
    """Keep each replica's pseudodata, and their split into training and validation, in its file."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        refuse_repeats(self.flavours)
        needed = BASES[self.fitbasis]
        if missing := [name for name in needed if name not in self.flavours]:
            raise ValueError(f"needs an entry of basis for {', '.join(missing)}")
        if foreign := [name for name in self.flavours if name not in needed]:
            raise ValueError(f"has {', '.join(foreign)} in basis, but {self.fitbasis} has not")
        if self.sum_rules == "ALLBUTCSR" and "v15" not in BASES[self.evolution_basis]:
            raise ValueError("needs fitbasis CCBAR_ASYMM for sum_rules ALLBUTCSR")
        return self

    @property
    def flavours(self) -> tuple[str, ...]:
        """The names of the flavours, in the order of the network's outputs."""
        return tuple(entry.fl for entry in self.basis)

    @property
    def evolution_basis(self) -> str:
        """The name of the part of the evolution basis that the flavours determine."""
        return _EVOLUTION_BASIS_OF.get(self.fitbasis, self.fitbasis)

    def check(self, parameters: Parameters) -> None:
        """Raise ValueError if this basis cannot be fitted with those parameters."""
        if parameters.nodes_per_layer[-1] != len(self.basis):
            raise ValueError(
                f"needs parameters.nodes_per_layer to end in {len(self.basis)}, one for each "
                "flavour of fitting.basis"
            )
        is_scaled = parameters.feature_scaling_points is not None
        for entry in self.basis:
            if is_scaled != (entry.largex is None):
                cure = "no largex, with feature_scaling_points" if is_scaled else "a largex above 0"
                raise ValueError(f"needs {entry.fl} of fitting.basis to have {cure}")
            if entry.trainable and parameters.is_genetic:
                raise ValueError(f"needs {entry.fl} of fitting.basis to be trainable: false for GA")
