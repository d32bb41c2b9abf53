"""Feed given counts to the engine behind ``simulate_sprt``, so that others can run on the same."""

import numpy as np

from biolit import checks
from biolit.sequential.likelihood import kinds_of
from biolit.sequential.ratio import LogRatio
from biolit.sequential.runs import Runs, advance
from biolit.sequential.wald import DECISIONS, side, wald_boundaries


def sprt_many(sequences, *, delta0, delta1, rho="profile", max_rho=1):
    """Run the test on each ``(errors, attempts)`` of ``sequences``, leaping over repeats."""
    stretches = []
    for sequence in sequences:
        x, m = checks.pair_counts(*sequence)
        starts = np.flatnonzero(np.append(True, (x[1:] != x[:-1]) | (m[1:] != m[:-1])))
        stretches.append((x[starts], m[starts], np.diff(starts, append=x.size)))
    x, m, length = np.hstack(stretches)
    x, m, kind = kinds_of(x, m)
    first = np.cumsum([0] + [len(each[0]) for each in stretches[:-1]])

    def source(runs, numbers):
        at = np.minimum(first[runs] + numbers[:, None], kind.size - 1)
        return kind[at], length[at]

    test, limits = LogRatio(delta0, delta1, m.max(), rho, max_rho), wald_boundaries()
    stop, ratio = advance(test, limits, test.terms(x, m), source, np.add.reduceat(length, first))
    return Runs(DECISIONS[side(ratio, limits)], stop, ratio, side(ratio, limits) == 0, test.method)
