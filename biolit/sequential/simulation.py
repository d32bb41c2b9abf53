"""Simulate the paper's test, on a beta-binomial population or on resampled real pairs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from biolit import checks
from biolit.checks import Floats, Ints, Seed
from biolit.errors import InputError
from biolit.result import Result, counted
from biolit.sequential.likelihood import log_pmf, tally
from biolit.sequential.ratio import LogRatio, SharedRho
from biolit.sequential.runs import random_runs
from biolit.sequential.wald import DECISIONS, decision_at, wald_boundaries

FOREVER = 10**12  # pairs
MOST_STEPS = 2 * 10**8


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
        share = float(np.mean(self.decision == checks.choice("decision", decision, DECISIONS)))
        return share, (share * (1 - share) / self.decision.size) ** 0.5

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


def simulate_sprt(
    *,
    delta0: float,
    delta1: float,
    true_rate: float | None = None,
    true_rho: float | None = None,
    attempts: int | None = None,
    resample: tuple[ArrayLike, ...] | None = None,
    n_runs: int = 1000,
    rng: Seed = None,
    alpha: float = 0.05,
    beta: float = 0.10,
    rho: float | str = "profile",
    max_rho: float = 1,
    boundaries: tuple[float, float] | None = None,
    max_pairs: int | None = None,
    at_limit: str = "fail",
) -> Runs:
    """Run :func:`sprt` ``n_runs`` times (at most 10 million) on independent random pairs.

    Pairs are beta-binomial with ``true_rate``, ``true_rho`` and ``attempts`` (at most 10,000), or
    are drawn with replacement from ``resample``: ``(errors, attempts)``, or ``counts.tally()``.
    ``rho`` may also be ``"moment"``, one estimate shared by both hypotheses. That passes bad
    matchers too often, and is here only to study the paper's tables.

    ``boundaries`` replaces Wald's lower and upper log ratios. A run still undecided at
    ``max_pairs`` follows ``at_limit``: ``"fail"``, ``"continue"``, or pass if the log ratio is
    below zero (``"sign"``) or below the middle of the boundaries (``"midpoint"``).

    Repeats of the commonest (errors, attempts) are skipped exactly, so a low rate costs little.
    Every other pair is a step, as is every pair under ``"moment"``. A design expected to need over
    200 million steps is refused.
    """
    x, m, chance = _population(true_rate, true_rho, attempts, resample)
    n_runs = checks.whole("n_runs", n_runs, most=10**7)
    most = FOREVER if max_pairs is None else checks.whole("max_pairs", max_pairs, most=FOREVER)
    checks.choice("at_limit", at_limit, ["fail", "continue", "sign", "midpoint"])
    ends = wald_boundaries(alpha, beta) if boundaries is None else boundaries
    if checks.sample("boundaries", ends).size != 2 or not ends[0] < 0 < ends[1]:
        raise InputError(f"boundaries must be a negative and a positive log ratio, not {ends}")
    lower, upper = ends
    if isinstance(rho, str):
        checks.choice("rho, unless it is a number,", rho, ["profile", "moment"])
    if rho == "moment" and max_rho == 1:  # otherwise LogRatio refuses it
        test: LogRatio = SharedRho(delta0, delta1, m.max())
    else:
        test = LogRatio(delta0, delta1, m.max(), rho, max_rho)
    terms = test.terms(x, m)

    # Wald's approximations to the mean size, at the values of rho that suit the population best.
    best = np.tensordot(chance, terms[..., : test.rhos.size], 1).argmax(axis=1)
    z = terms[:, 0, best[0]] - terms[:, 1, best[1]]
    drift, spread, width = abs(float(chance @ z)), float(chance @ z**2), upper - lower
    size = min(most, width / max(drift, spread / width, 1e-99))
    steps = size * min(2 * (1 - chance.max()), 1) if test.convex else size
    if max(n_runs, 100) * steps > MOST_STEPS:
        raise InputError(
            f"{counted(n_runs, 'run')} of some {size:,.0f} pairs would go past the limit of "
            f"{MOST_STEPS:,} steps: lower n_runs, set max_pairs, or move delta1 further from delta0"
        )

    batches = random_runs(test, ends, terms, chance, n_runs=n_runs, rng=rng, max_pairs=most)
    n_pairs, ratio = np.hstack([(n, test(sums)) for n, sums in batches])
    decision = decision_at(ratio, ends)
    truncated = decision == "continue"
    if max_pairs is not None and at_limit != "continue":
        cut = {"fail": lower, "sign": 0, "midpoint": (lower + upper) / 2}[at_limit]
        decision[truncated] = np.where(ratio[truncated] < cut, "pass", "fail")
    ending = f"; cut off at pair {most:,} by the rule '{at_limit}'" if max_pairs else ""
    return Runs(decision, n_pairs.astype(int), ratio, truncated, test.method + ending)


def _population(
    rate: float | None,
    rho: float | None,
    attempts: int | None,
    resample: tuple[ArrayLike, ...] | None,
) -> tuple[Ints, Ints, Floats]:
    """Return the errors, attempts and probability of each kind of pair that can be drawn."""
    if resample is None and rate is not None and rho is not None and attempts is not None:
        x = np.arange(checks.whole("attempts", attempts, most=10_000) + 1)
        rate = checks.probability("true_rate", rate, closed=True)
        rho = checks.probability("true_rho", rho, closed=True)
        resample = x, attempts, np.exp(log_pmf(x, attempts, rate, rho))
    elif resample is None or (rate, rho, attempts) != (None, None, None):
        raise InputError("give true_rate, true_rho and attempts, or else resample alone")
    if not isinstance(resample, tuple) or len(resample) not in (2, 3):
        raise InputError("resample must be the tuple (errors, attempts), or counts.tally()")
    x, m, pairs = tally(*resample)
    return x, m, pairs / pairs.sum()
