"""Digests of the inputs that are not whole files, such as the cuts and the theory's card."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from nnpdf_tools.arrays import Array
from nnpdf_tools.data.theory_card import TheoryCard


def fact_digests(
    theories: list[TheoryCard], kept: Mapping[str, Array], others: Mapping[str, Any]
) -> dict[str, str]:
    """Return the SHA-256 of each such input, keyed by the name that messages give it."""
    facts = {f"the card of theory {theory.ID}": theory.parameters for theory in theories}
    facts |= {f"the cuts of {name}": points.tolist() for name, points in kept.items()}
    return {
        name: sha256(json.dumps(fact, sort_keys=True).encode()).hexdigest()
        for name, fact in sorted((facts | dict(others)).items())
    }
