"""`nnpdf pdf check`: test whether a PDF set is sound."""

import os
from typing import Any

from nnpdf_tools.analysis.set_audit import audit
from nnpdf_tools.pdf.pdf_set import PdfSet


def check_set(pdf: str | os.PathLike[str] | PdfSet) -> dict[str, Any]:
    """Test a set's header, members, sum rules, thresholds and alpha_s, and say what is wrong.

    A check that does not apply to the set has None for `passed`.
    """
    findings = audit(read := PdfSet.read(pdf))
    return {
        "name": read.name,
        "members": len(read),
        "passed": all(finding.passed is not False for finding in findings.values()),
        "checks": {name: finding._asdict() for name, finding in findings.items()},
    }
