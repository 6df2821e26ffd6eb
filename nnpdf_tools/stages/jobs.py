"""`nnpdf jobs`: the job scripts for clusters."""

from importlib.resources import files

from nnpdf_tools.storage.bundled import bundled_texts


def job_scripts() -> dict[str, str]:
    """Return the text of each job script, by its name."""
    return bundled_texts(files("nnpdf_tools.share") / "jobs", ".sh")
