"""Simulate the paper's test, on a beta-binomial population or on resampled real pairs."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike

from biolit import checks
from biolit.checks import Floats, Ints, Seed
from biolit.errors import InputError
from biolit.result import counted
from biolit.sequential import profile
from biolit.sequential.likelihood import log_pmf, tally
from biolit.sequential.ratio import LogRatio
from biolit.sequential.runs import Runs, advance
from biolit.sequential.wald import DECISIONS, side, wald_boundaries

FOREVER = 10**12  # pairs
MOST_STEPS = 2 * 10**8


class SharedRho(LogRatio):
    """Both hypotheses share one moment estimate of rho, from the second pair on. Unsafe."""

    def terms(self, x: Ints, m: Ints) -> Floats:
        sums = np.column_stack([x * (x - 1), m * (m - 1), x, m, np.ones(x.size)])
        ratios = np.subtract(*super().terms(x, m).swapaxes(0, 1))
        return np.hstack([ratios, sums])[:, None]

    def heights(self, sums: Floats) -> Floats:
        rows = sums.reshape(-1, sums.shape[-1])
        both, couples, x, m, n = rows[:, -5:].T
        rate = x / np.maximum(m, 1)
        rho = (both / np.maximum(couples, 1) - rate**2) / np.maximum(rate * (1 - rate), 1e-300)
        at = profile.position(rho.clip(0, 1), self.scale)
        near = np.rint(at).astype(int)
        points = sliding_window_view(rows, 2 * profile.REACH + 1, 1)[np.arange(n.size), near]
        ratio = polyval(at - near, profile.TO_POWERS @ points.T, tensor=False) * (n > 1)
        return np.column_stack([ratio, 0 * ratio]).reshape(*sums.shape[:-2], 2)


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
    moment = rho == "moment" and max_rho == 1  # otherwise LogRatio refuses it
    test = LogRatio(delta0, delta1, m.max(), "profile" if moment else rho, max_rho)
    terms, common = test.terms(x, m), chance.argmax()

    # Wald's approximations to the mean size, at the values of rho that suit the population best.
    z = np.subtract(*terms[:, [0, 1], np.tensordot(chance, terms, 1).argmax(axis=1)].T)
    size = min(most, (upper - lower) / max(abs(chance @ z), chance @ z**2 / (upper - lower), 1e-99))
    skip = not moment and chance[common] > 0.5
    others = np.where(skip & (np.arange(x.size) == common), 1e-300, chance)
    if max(n_runs, 100) * size * min(others.sum() * (1 + skip), 1) > MOST_STEPS:
        raise InputError(
            f"{counted(n_runs, 'run')} of some {size:,.0f} pairs would go past the limit of "
            f"{MOST_STEPS:,} steps: lower n_runs, set max_pairs, or move delta1 further from delta0"
        )
    if moment:
        test = SharedRho(delta0, delta1, max(m.max(), 2))
        terms, test.method = test.terms(x, m), "SPRT, one shared moment estimate of ρ: unsafe"
    generator = np.random.default_rng(rng)

    def source(runs: Ints, numbers: Ints) -> tuple[Ints, Ints]:
        kind = generator.choice(x.size, (numbers.size, runs.size), p=others / others.sum())
        length = np.ones_like(kind)
        if skip:  # the wait for a pair of any other kind is geometric
            waits = generator.geometric(others.sum(), kind[::2].shape)
            kind[::2], length[::2] = common, np.minimum(waits - 1, most)
        return kind, length

    stop, ratio = advance(test, ends, terms, source, np.full(n_runs, most))
    verdict = side(ratio, ends)
    truncated = verdict == 0
    if max_pairs is not None and at_limit != "continue":
        cut = {"fail": lower, "sign": 0, "midpoint": (lower + upper) / 2}[at_limit]
        verdict[truncated] = np.where(ratio[truncated] < cut, -1, 1)
    ending = f"; cut off at pair {most:,} by the rule '{at_limit}'" if max_pairs else ""
    return Runs(DECISIONS[verdict], stop, ratio, truncated, test.method + ending)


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
