"""A file of uncertainties reads the same in any layout."""

import pytest

from nnpdf_tools.data.uncertainty_file import read_uncertainties

DEFINITIONS = "definitions:\n  a: {type: UNCORR}\n  b: {type: CORR}\n"
BINS = "bins:\n- a: 1\n  b: 2.0\n"


@pytest.mark.parametrize(
    "text",
    [
        DEFINITIONS + BINS + "- a: 3e0\n  b: -4\n",
        DEFINITIONS + BINS + "- b: -4\n  a: 3\n",
        DEFINITIONS + BINS + "- a: 3 # b: 5\n\n  b: '-4'\n",
        DEFINITIONS + BINS + "- {a: 3, b: -4}\n",
        DEFINITIONS + BINS + "- a: 3\n  b: -4\nother:\n- a: 5\n  b: 6\n",
        "#\n" + BINS + "- a: 3\n  b: -4\n" + DEFINITIONS,
    ],
)
def test_any_layout_gives_the_same_values(tmp_path, text):
    (path := tmp_path / "errors.yaml").write_text(text)
    sources, values = read_uncertainties(path)
    assert list(sources) == ["a", "b"] and values.tolist() == [[1, 2], [3, -4]]


def test_a_bin_that_lacks_a_value_is_refused(tmp_path):
    (path := tmp_path / "errors.yaml").write_text(DEFINITIONS + BINS + "- a: 3\n")
    with pytest.raises(ValueError, match="one value for each"):
        read_uncertainties(path)
