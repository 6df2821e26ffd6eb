"""When a replica may step on the surrogate. Only its own numbers decide that."""

from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float

_SETTLED = 0.02  # the most that the training chi2 may change in a hundred steps, relative to it
# In hundreds of settled steps. With hadronic data, an earlier start shifts the mean of the PDFs.
_FIRST_WAIT = {False: 1, True: 10}
_SHORT_WAIT, _LONG_WAIT = 2, 5
# Limits on the median error of a round's surrogates, in units of chi2.
_ACCURATE, _BROKEN = 8.0, 50.0
_MOST_CREDIT = 3


class Trust(NamedTuple):
    """A replica's standing with the surrogate, on which it steps when `wait` is 0."""

    wait: int  # how many more hundreds of direct steps must be settled
    credit: int = 0  # how many rough rounds it may still keep, for the accurate ones before them

    @classmethod
    def at_first(cls, has_hadronic_data: bool) -> "Trust":
        """Return the standing of a new replica."""
        return cls(_FIRST_WAIT[has_hadronic_data])

    def after_direct_steps(self, history: list[Float[Array, "2"]], reached_chi2: bool) -> "Trust":
        """Count the last hundred steps, if the training chi2 has hardly moved in them.

        A replica above threshold_chi2 is in a poor minimum, whose curvature is not the shared one.
        """
        if reached_chi2 and len(history) > 1:
            before, now = history[-2][0], history[-1][0]
            return self._replace(wait=self.wait - bool(abs(now - before) < _SETTLED * before))
        return self

    def after_a_round(self, errors: Float[Array, "chunk"]) -> "Trust":
        """Judge a round by how far each surrogate was from the next training chi2.

        If the replica must wait again, the round does not count. Some may be rough, since the
        optimiser jumps now and then, and a surrogate that is made in a jump is poor.
        """
        error = np.median(np.abs(errors))  # NaN if any is
        if error < _ACCURATE:
            return Trust(0, min(self.credit + 1, _MOST_CREDIT))
        if not self.credit:
            return Trust(_LONG_WAIT)
        return Trust(0 if error < _BROKEN else _SHORT_WAIT, self.credit - 1)
