"""The kinds of value that card keys take. The loader hands over every scalar as text."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from nnpdf_tools.card.expression import parse

THEORY_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.+-]{0,99}")  # never a number, as NNPDF's are


class Section(BaseModel):
    """A mapping in the card. It refuses unknown keys; a key left empty takes its default.

    The text below a key is its entry in the manual and in the JSON schema.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}


class _OneOrMany(BeforeValidator):
    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        many = handler(schema)
        return {"anyOf": [many, many["items"]]}


def one_of(*choices: str) -> BeforeValidator:
    """Accept one of these words in any letter case, and return it as it is spelt here."""
    spelling = {choice.lower(): choice for choice in choices}

    def choose(word: Any) -> str:
        if isinstance(word, str) and word.lower() in spelling:
            return spelling[word.lower()]
        given = f"is {word!r}, which is not supported; it " if isinstance(word, str) else ""
        raise ValueError(f"{given}must be {' or '.join(choices)}")

    return BeforeValidator(choose, json_schema_input_type=Literal[choices])


def refuse_repeats(names: Iterable[str]) -> None:
    """Raise ValueError if a name occurs more than once."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"lists {', '.join(repeated)} more than once; keep one entry of each")


def _without_exponent(text: Any) -> Any:
    """Rewrite 1.7e4 as 17000, exactly, for the keys that take whole numbers."""
    try:
        number = Decimal(text) if isinstance(text, str) else None
    except InvalidOperation:
        return text
    return format(number, "f") if number is not None and abs(number.adjusted()) < 30 else text


def _theory_id(given: Any) -> int | str:
    text = _without_exponent(str(given))
    if re.fullmatch(r"\d{1,18}", text):
        return int(text)
    if not THEORY_NAME.fullmatch(text):
        raise ValueError(
            f"must be the number of an NNPDF theory, or a name such as nnlo-dis, not {text!r:.80}"
        )
    return str(text)


def _ascending(limits: tuple[float, float]) -> tuple[float, float]:
    if limits[0] > limits[1]:
        raise ValueError(f"is the wrong way round; write [{limits[1]}, {limits[0]}]")
    return limits


def _checked_formula(text: str) -> str:
    parse(text)
    return text


Whole = Annotated[int, BeforeValidator(_without_exponent)]
Seed = Annotated[Whole, Field(ge=0, lt=2**64)]
TheoryId = Annotated[int | str, BeforeValidator(_theory_id)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(gt=0, le=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Range = Annotated[tuple[float, float], AfterValidator(_ascending)]
FormulaText = Annotated[str, AfterValidator(_checked_formula)]
listed = _OneOrMany(lambda given: [given] if isinstance(given, str) else given)
Names = Annotated[tuple[str, ...], listed]
