"""Move the SPRT's boundaries until it spends all of alpha and beta. Chapter 5 explains how."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, exp, log2

import numpy as np
from scipy.special import logsumexp

from biolit import checks
from biolit.checks import Floats, Ints, Seed
from biolit.errors import InputError
from biolit.result import Result
from biolit.sequential.characteristics import operating_characteristics
from biolit.sequential.fixed import fixed_sample_size
from biolit.sequential.likelihood import log_pmf
from biolit.sequential.ratio import LogRatio
from biolit.sequential.runs import advance
from biolit.sequential.wald import Boundaries, error_rates, wald_boundaries

MARGIN = 2  # standard errors kept in hand, so that a simulated rate errs on the safe side
BATCH = 500
LEAST_RISK = 1e-6
MOST_ERRING_PAIRS, MOST_STEPS = 1000, 2 * 10**7  # pairs with errors: in one run, and in all

# Given boundaries: the Type I and Type II rates, and below them their standard errors.
Spending = Callable[[float, float], Floats]


@dataclass(frozen=True)
class Calibration(Result):
    """Lower and upper ``boundaries`` for the log ratio, and the error rates that they spend.

    ``type_i`` and ``type_ii`` are the worst over ``rho_range``, with their ``standard_errors``.
    ``nominal`` is the ``alpha`` and ``beta`` that make :func:`sprt` use these boundaries.
    """

    boundaries: Boundaries
    nominal: tuple[float, float]
    type_i: float
    type_ii: float
    standard_errors: tuple[float, float]
    rho_range: tuple[float, float]
    method: str

    def __str__(self) -> str:
        low, high = self.rho_range
        span = f"at ρ = {low:g}" if low == high else f"at worst, for ρ from {low:g} to {high:g}"
        first, second = (f" ± {error:.2g}" if error else "" for error in self.standard_errors)
        return (
            f"Pass at a log ratio of {self.boundaries[0]:.2f}, and fail at "
            f"{self.boundaries[1]:.2f}. The Type I rate is then {self.type_i:.3g}{first} and the "
            f"Type II rate {self.type_ii:.3g}{second}, {span} ({self.method}; it assumes "
            "independent beta-binomial pairs)."
        )


def calibrate_sprt(
    *,
    delta0: float,
    delta1: float,
    attempts: int,
    rho_range: tuple[float, float] | None = None,
    rho: float | None = None,
    alpha: float = 0.05,
    beta: float = 0.10,
    n_runs: int = 4000,
    rng: Seed = None,
) -> Calibration:
    """Find boundaries at which :func:`sprt` has error rates just within ``alpha`` and ``beta``.

    Give ``rho_range``, the lowest and highest correlation at which they must hold, for the test
    that estimates rho. That is simulated, ``n_runs`` times (100 to 100,000) under each hypothesis
    at several values of rho, and keeps two standard errors in hand. Or give ``rho``, for the test
    that knows it, which needs no simulation. Pairs have ``attempts`` attempts, at most 1,000.
    The error rates hold only for independent beta-binomial pairs, with rho in the range.
    """
    targets, m = np.array(error_rates(alpha, beta)), checks.whole("attempts", attempts, most=1000)
    if targets.min() < LEAST_RISK:
        raise InputError(f"alpha and beta must be at least {LEAST_RISK:f} for calibration")
    if rho is not None and rho_range is None:

        def spending(lower: float, upper: float) -> Floats:
            a, b = _nominal(lower, upper)
            passes = operating_characteristics(
                [delta0, delta1], delta0=delta0, delta1=delta1, attempts=m, rho=rho, alpha=a, beta=b
            ).pass_probability
            return np.array([[passes[0], 1 - passes[1]], [0, 0]])

        limits, spent = _tune(spending, targets, slack=0.004, tries=20)
        low, high, method = rho, rho, "SPRT with ρ known, calibrated without simulation"
    elif rho is None and rho_range is not None:
        ends = checks.sample("rho_range", rho_range).tolist()
        if len(ends) != 2 or not 0 <= ends[0] <= ends[1] <= 1:
            raise InputError(f"rho_range must be (lowest, highest) from 0 to 1, not {rho_range}")
        low, high = ends
        n_runs = checks.whole("n_runs", n_runs, least=100, most=100_000)
        size = fixed_sample_size(delta0, delta1, attempts=m, rho=high, alpha=alpha, beta=beta)
        # The rates change slowly with rho: check whenever the variance inflation grows by 40%.
        scale = max(m - 1, 4)
        least, most = 1 + scale * low, 1 + scale * high
        inflations = np.geomspace(least, most, ceil(2 * log2(most / least)) + 1)
        rhos = ((inflations - 1) / scale).clip(low, high)
        erring = size * -np.expm1(log_pmf(0, m, delta0, high))
        if erring > MOST_ERRING_PAIRS or 2 * rhos.size * n_runs * erring > MOST_STEPS:
            raise InputError(
                f"{2 * rhos.size * n_runs:,} runs with some {erring:,.0f} erring pairs each are "
                f"past the limits ({MOST_ERRING_PAIRS:,} in a run, {MOST_STEPS:,} in all): lower "
                "n_runs, move delta1 further from delta0, or give a known rho"
            )
        simulated = _simulated(LogRatio(delta0, delta1, m), m, rhos, n_runs, rng)
        limits, spent = _tune(simulated, targets, slack=0.03, tries=8)
        method = "SPRT with ρ estimated, calibrated by simulation"
    else:
        raise InputError("give either rho_range, if the test estimates rho, or a known rho")
    (first, second), errors = spent.tolist()
    return Calibration(limits, _nominal(*limits), first, second, tuple(errors), (low, high), method)


def _nominal(lower: float, upper: float) -> tuple[float, float]:
    """Invert ``wald_boundaries``."""
    beta = (1 - exp(lower)) / (exp(upper) - exp(lower))
    return exp(lower) * (1 - beta), beta


def _tune(spend: Spending, targets: Floats, slack: float, tries: int) -> tuple[Boundaries, Floats]:
    """Return the narrowest safe boundaries found, and what they spend.

    Moving a boundary in by d multiplies its error rate by about exp(d), which gives the next try.
    The rates move in jumps, so a boundary that has overshot halves its stride.
    """
    width, stride, move = np.abs(wald_boundaries(*targets)), np.ones(2), np.zeros(2)
    safe: list[tuple[Boundaries, Floats]] = []
    while tries > 0 or not safe:
        limits = -float(width[0]), float(width[1])
        spent = spend(*limits)
        spare = -np.log(np.maximum((spent[0] + MARGIN * spent[1]) / targets, 0.1))
        if spare.min() >= 0:
            safe.append((limits, spent))
            if spare.max() < slack:
                break
        stride[(spare < 0) & (move > slack)] /= 2
        move = np.where(spare < 0, spare - slack, stride * (spare - slack / 2))
        width, tries = np.maximum(width - move, 0.001), tries - 1
    return min(safe, key=lambda found: found[0][1] - found[0][0])


def _simulated(test: LogRatio, m: int, rhos: Floats, n_runs: int, rng: Seed) -> Spending:
    """Return the worst error rates over ``rhos``, estimated always from the same runs.

    A run drawn from one population can stand for a run from another, if it is weighted by the
    ratio of its likelihoods. So every run helps to estimate both rates at every rho.
    """
    x = np.arange(m + 1)
    terms = test.terms(x, np.full(m + 1, m))
    logs = log_pmf(x, m, test.rates[..., None], rhos[:, None]).clip(-1e99)
    drawn = np.exp(logs).reshape(-1, m + 1)
    sizes = [batch.size for batch in np.array_split(np.arange(n_runs), ceil(n_runs / BATCH))]
    seeds = np.random.default_rng(rng).integers(2**63, size=(len(drawn), len(sizes)))

    def spending(lower: float, upper: float) -> Floats:
        total, variance = 0.0, 0.0
        for (i, j), seed in np.ndenumerate(seeds):
            ratio, tallies = _replay(test, (lower, upper), terms, drawn[i], sizes[j], int(seed))
            likelihood = logs @ tallies.T  # by hypothesis, rho and run
            weight = np.exp(likelihood - logsumexp(likelihood, axis=(0, 1))) / n_runs
            wrong = weight * np.array([ratio < 0, ratio > 0])[:, None]
            total, variance = total + wrong.sum(axis=2), variance + sizes[j] * wrong.var(axis=2)
        found = np.array([total, np.sqrt(variance)])
        return found[:, [0, 1], (found[0] + MARGIN * found[1]).argmax(axis=1)]

    return spending


def _replay(
    test: LogRatio, limits: Boundaries, terms: Floats, chance: Floats, n: int, seed: int
) -> tuple[Floats, Floats]:
    """Return the last log ratio of n runs, and how many pairs of each had 0, 1, 2... errors.

    Stretches are drawn in blocks for all the runs, so a seed gives the same pairs under any rule.
    """
    generator, common = np.random.default_rng(seed), chance.argmax()
    others = np.where(np.arange(chance.size) == common, 0, chance)
    table = np.zeros((2, 0, n), dtype=int)  # the kind and the length of each stretch

    def source(runs: Ints, numbers: Ints) -> tuple[Ints, Ints]:
        nonlocal table
        while numbers[-1] >= table.shape[1]:
            half = 16 + table.shape[1] // 4, n
            block = np.ones((2, 2 * half[0], n), dtype=int)
            block[0, ::2], block[1, ::2] = common, generator.geometric(others.sum(), half) - 1
            block[0, 1::2] = generator.choice(chance.size, half, p=others / others.sum())
            table = np.concatenate([table, block], axis=1)
        return tuple(table[:, numbers[:, None], runs])

    stop, ratio = advance(test, limits, terms, source, np.full(n, 2**62))
    used = np.diff(np.minimum(table[1].cumsum(axis=0), stop), axis=0, prepend=0)
    cell = table[0] + chance.size * np.arange(n)
    tallies = np.bincount(cell.ravel(), used.ravel(), n * chance.size).astype(float)
    return ratio, tallies.reshape(n, -1)
