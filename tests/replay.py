"""Feed given counts to the engine behind ``simulate_sprt``, so that others can run on the same."""

from itertools import chain, repeat

import numpy as np

from biolit import checks
from biolit.sequential.likelihood import kinds_of
from biolit.sequential.ratio import LogRatio
from biolit.sequential.runs import BATCH, advance
from biolit.sequential.simulation import Runs
from biolit.sequential.wald import decision_at, wald_boundaries


def sprt_many(sequences, *, delta0, delta1, rho="profile", max_rho=1):
    """Run the test on each ``(errors, attempts)`` of ``sequences``, leaping over repeats."""
    counts = [checks.pair_counts(*sequence) for sequence in sequences]
    most = np.array([x.size for x, _ in counts])
    x, m, kinds = kinds_of(*np.hstack(counts))
    common, each = np.bincount(kinds).argmax(), np.split(kinds, most.cumsum()[:-1])
    test, limits = LogRatio(delta0, delta1, m.max(), rho, max_rho), wald_boundaries()
    found = []
    for first in range(0, most.size, BATCH):
        batch = slice(first, first + BATCH)
        drawn = stretches(each[batch], common)
        found.append(advance(test, limits, test.terms(x, m), common, drawn, most[batch]))
    n_pairs, sums = map(np.concatenate, zip(*found, strict=True))
    decision = decision_at(test(sums), limits)
    return Runs(decision, n_pairs, test(sums), decision == "continue", test.method)


def stretches(runs, common):
    """Yield each run's next wait and the kind that ends it. Past its end, a run repeats kind 0."""
    ends = [np.append(np.flatnonzero(kinds[:-1] != common), kinds.size - 1) for kinds in runs]
    table = np.zeros((max(map(len, ends)), 2, len(runs)), dtype=int)
    for i, (kinds, at) in enumerate(zip(runs, ends, strict=True)):
        table[: at.size, :, i] = np.column_stack([np.diff(at, prepend=-1) - 1, kinds[at]])
    return chain(table, repeat(0 * table[0]))
