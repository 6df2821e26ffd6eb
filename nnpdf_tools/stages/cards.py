"""`nnpdf cards`: the example cards."""

from importlib.resources import files

from nnpdf_tools.storage.bundled import bundled_texts


def example_cards() -> dict[str, str]:
    """Return the text of each example card, by its name."""
    return bundled_texts(files("nnpdf_tools.cards"), ".yml")
