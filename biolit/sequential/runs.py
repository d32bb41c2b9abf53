"""Advance many runs of the paper's test together, leaping over repeats of the same count.

A run is a series of stretches, each some number of identical pairs: usually error-free ones. The
test is computed at the ends of stretches, and inside one only where it might stop there.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from biolit import checks
from biolit.checks import Floats, Ints
from biolit.result import Result, counted
from biolit.sequential.profile import Measure, compact
from biolit.sequential.ratio import LogRatio
from biolit.sequential.wald import Boundaries, share_of, side

# Given runs and a range of stretch numbers: the kind and length of each, one column for each run.
Source = Callable[[Ints, Ints], tuple[Ints, Ints]]
Stretches = tuple[Ints, Ints, Floats, Floats, Floats]


@dataclass(frozen=True)
class Runs(Result):
    """For each run: its ``decision``, the ``n_pairs`` that it used, and its last ``log_ratio``.

    ``truncated`` marks the runs that ended without reaching a boundary.
    """

    decision: NDArray[np.str_]
    n_pairs: Ints
    log_ratio: Floats
    truncated: NDArray[np.bool_]
    method: str

    def share(self, decision: str) -> tuple[float, float]:
        """Return the share of runs with this decision, and its Monte Carlo standard error."""
        return share_of(self.decision, decision)

    def quantile(self, level: float) -> tuple[int, float]:
        """Return a quantile of ``n_pairs``, and its Monte Carlo standard error.

        The error is a quarter of the span of the quantiles two binomial errors to either side.
        """
        level = checks.probability("level", level)
        reach = 2 * (level * (1 - level) / self.n_pairs.size) ** 0.5
        levels = np.clip([level - reach, level, level + reach], 0, 1)
        low, value, high = np.quantile(self.n_pairs, levels, method="inverted_cdf")
        return int(value), float(high - low) / 4

    def __str__(self) -> str:
        shares = ", ".join(
            "{:.1%} ± {:.1%} {}".format(*self.share(name), name)
            for name in np.unique(self.decision)
        )
        return (
            f"Of {counted(self.decision.size, 'run')}, {shares} (± one standard error). The median "
            f"run took {counted(self.quantile(0.5)[0], 'pair')} ({self.method})."
        )


def advance(
    test: LogRatio, limits: Boundaries, terms: Floats, source: Source, most: Ints
) -> tuple[Ints, Floats]:
    """Return the pair at which each run stops, ``most`` at the latest, and its log ratio there."""
    steps, measure = compact(terms, test.heights)
    stop, ratio = most.copy(), np.zeros(most.size)
    room = min(2**19 // steps.shape[1], 2**15)  # states in hand at once
    for runs in np.array_split(np.arange(most.size), -(-4 * most.size // room)):
        state, height = np.zeros((runs.size, steps.shape[1])), np.zeros((runs.size, 2))
        n, done = np.zeros(runs.size, dtype=int), 0
        while runs.size:
            width = min(room // runs.size, done // 2 + 12) // 2 * 2
            kind, length = source(runs, done + np.arange(width))
            ends = np.minimum(np.vstack([n, length]).cumsum(axis=0), most[runs])
            states = steps.take(kind, axis=0)
            states *= np.diff(ends, axis=0)[..., None]
            for row in states:  # a cumulative sum, several times faster than NumPy's on this axis
                state = np.add(row, state, out=row)
            heights = np.concatenate([[height], measure(states)])
            ratios = heights[1:, :, 0] - heights[1:, :, 1]
            over = (side(ratios, limits) != 0) | (ends[1:] == most[runs])
            last = np.where(over.any(axis=0), over.argmax(axis=0), width - 1), np.arange(runs.size)
            stop[runs], ratio[runs] = ends[1:][last], ratios[last]

            i, j = np.nonzero((np.diff(ends, axis=0) > 1) & (ends[:-1] < stop[runs]))
            edges = np.array([i, i + 1]), j
            stretches = runs[j], ends[edges], heights[edges], states[i, j], steps[kind[i, j]]
            _search(limits, measure, stretches, stop, ratio)
            on = (side(ratio[runs], limits) == 0) & (stop[runs] < most[runs])
            runs, state, height, n = runs[on], state[on], heights[-1, on], ends[-1, on]
            done += width
    return stop, ratio


def _search(limits: Boundaries, measure: Measure, at: Stretches, stop: Ints, ratio: Floats) -> None:
    """Bring ``stop`` and ``ratio`` forward to any crossing inside the stretches, by cutting them.

    The ratio need not be monotone along a stretch. But each log likelihood is a maximum of straight
    lines, so it is convex: on one side of a cut it lies below its chord, and above the other side's
    chord extended. A side on which these bounds clear the boundaries holds no crossing.
    """
    run, ends, heights, state, step = at
    which, finish = np.arange(run.size), ends[1]
    while which.size:
        outer, length, owner = heights[..., 0] - heights[..., 1], ends[1] - ends[0], run[which]
        past = outer[1] - outer[1].clip(*limits)  # aim at the crossing, or else halve
        back = np.divide(past, outer[1] - outer[0], out=np.full(past.size, 0.5), where=past != 0)
        cut = ends[1] - np.ceil(back * length).astype(int).clip(1, length - 1)
        height = measure(state[which] - (finish[which] - cut)[:, None] * step[which])
        here = height[:, 0] - height[:, 1]
        out = side(here, limits) != 0
        np.minimum.at(stop, owner[out], cut[out])
        first = out & (stop[owner] == cut)
        ratio[owner[first]] = here[first]

        weights = (np.array([ends[1] - cut, cut - ends[0]]) / length)[..., None]
        slack = np.maximum((weights * heights).sum(axis=0) - height, 0) / weights
        low, high = outer - slack[..., 0], outer + slack[..., 1]
        doubt = (side(low, limits) < 0) | (side(high, limits) > 0)
        cuts = np.array([ends[0], cut, ends[1]])
        half, k = np.nonzero((doubt | out) & (np.diff(cuts, axis=0) > 1) & (cuts[:2] < stop[owner]))
        edges = np.array([half, half + 1]), k
        which, ends = which[k], cuts[edges]
        heights = np.array([heights[0], height, heights[1]])[edges]
