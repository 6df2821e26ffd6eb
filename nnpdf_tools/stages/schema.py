"""`nnpdf schema`: the card as a JSON schema, for editors and for the manual."""

import ast
import inspect
import json
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from nnpdf_tools.card.n3fit_forms import IN_SAMPLING
from nnpdf_tools.card.parameters import REQUIRED, Parameters
from nnpdf_tools.card.schema import Card
from nnpdf_tools.card.values import Section


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> dict[str, Any]:
        section, meanings = super().model_schema(schema), _meanings(schema["cls"])
        section.pop("description", None)
        for key, entry in section["properties"].items():
            meaning = meanings.get(key) or entry.pop("description", None)
            about = {"description": meaning} if meaning else {}
            if (default := entry.pop("default", None)) not in (None, [], ""):
                about["default"] = default
            if schema["cls"] is Parameters and key in REQUIRED:
                text = f"{meanings.get(key, '')} Required without `trial_specs`."
                about = {"description": text.strip()}
            kinds = entry.get("anyOf", [entry])
            if key not in section.get("required", ()) and {"type": "null"} not in kinds:
                kinds = [*kinds, {"type": "null"}]  # a key left empty takes its default
            section["properties"][key] = about | {"anyOf": kinds}
        return section


def card_schema() -> dict[str, Any]:
    """Return the JSON schema of a card, with the meaning and the default of each key."""
    schema = Card.model_json_schema(schema_generator=_Generator)
    top = schema["properties"]
    in_datacuts = ("norm_threshold", "use_t0_sampling")  # as n3fit's examples have them
    schema["$defs"]["DataCuts"]["properties"] |= {key: top[key] for key in in_datacuts}
    sampling = {key: top[key] for key in IN_SAMPLING}
    top["sampling"] = {"properties": sampling, "additionalProperties": False}
    return {"$schema": GenerateJsonSchema.schema_dialect} | json.loads(
        json.dumps(schema), object_hook=_limits
    )


def _limits(entry: dict[str, Any]) -> dict[str, Any]:
    """Give JSON schema's names to the limits that pydantic leaves as ge, gt, le and lt."""
    names = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
    return {names.get(key, key): value for key, value in entry.items()}


def _meanings(section: type) -> dict[str, str]:
    """Return the text below each key. pydantic could read it, but would slow every command."""
    return {
        ast.unparse(key.target): " ".join(str(text.value.value).split())
        for owner in section.__mro__
        if issubclass(owner, Section)
        for definition in ast.parse(inspect.getsource(owner)).body
        if isinstance(definition, ast.ClassDef)
        for key, text in pairwise(definition.body)
        if isinstance(key, ast.AnnAssign)
        and isinstance(text, ast.Expr)
        and isinstance(text.value, ast.Constant)
    }
