"""How many subjects a claim needs, found by rehearsing the very analysis that will judge it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil, log, log1p, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrin

from biolit import checks
from biolit.checks import Floats, Ints, Seed
from biolit.errors import InputError
from biolit.result import Result, counted
from biolit.scores.counts import ErrorCounts
from biolit.sequential.fixed import fixed_sample_size
from biolit.verdicts.claims import Claim
from biolit.verdicts.decide import one_look
from biolit.verdicts.pilot import Design, design_for
from biolit.verdicts.populations import Genuine, Impostors
from biolit.verdicts.rehearsal import Rehearsal, rehearse

MOST_SUBJECTS, MOST_ERRORS, MOST_RUNS = 50_000, 10_000, 20_000
MIXES = (1, 2, 3, 5, 10, 20, 50)


class Mix(NamedTuple):
    """A test of fixed size: the ``subjects`` needed at ``attempts`` each, and their ``cost``."""

    attempts: int
    subjects: int
    cost: float


@dataclass(frozen=True, eq=False)
class Sizes(Result):
    """The subjects needed to show a ``claim``, if they behave as the ``design`` assumes.

    Below ``fewest``, even a test with no errors shows nothing. ``equation_6`` is the paper's size.
    At ``fixed``, one look with ``rate_interval`` shows the claim with chance ``power``; both are
    None if it is past ``limit``. Power does not rise evenly with size: where it is known exactly,
    it is enough at every size from ``steady`` on. ``sequential`` holds the simulated runs of
    ``decide``. ``mixes`` has the cheapest first. ``power_at_hand`` is the chance for one look at
    the ``subjects`` at hand, or at twice ``fixed`` if that is fewer.
    """

    error: str
    bound: float
    acceptable: float
    alpha: float
    beta: float
    claim: Claim
    design: Design
    fewest: int
    equation_6: int
    fixed: int | None
    power: float | None
    steady: int | None
    limit: int
    sequential: Rehearsal
    mixes: tuple[Mix, ...]
    subjects: int | None
    power_at_hand: float | None
    n_runs: int
    method: str = "rate_interval and decide, run on simulated tests"

    @property
    def budget(self) -> int | None:
        """The size by which ``decide`` passes with chance 1 − ``beta``; None if none was found."""
        return self.sequential.size_to_pass(_wanted(self.beta, self.n_runs))

    @property
    def outlook(self) -> str:
        """What the subjects at hand can show, in words; empty if their number was not given."""
        if self.subjects is None or self.power_at_hand is None:
            return ""
        start = f"The {counted(self.subjects, 'subject')} at hand"
        if self.subjects < self.fewest:
            return f"{start} cannot show the claim, however good the matcher."
        ways = {f"one look at {self.fixed or 0:,}": self.fixed, "decide": self.budget}
        enough = " and for ".join(way for way, n in ways.items() if n and n <= self.subjects)
        short = "too few to rely on" if self.subjects <= self.limit else "more than planning covers"
        return (
            f"{start} are {f'enough for {enough}' if enough else short}.\n"
            f"  One look at {_looked_at(self.subjects, self.fixed, self.limit):,} passes "
            f"{self._share(self.power_at_hand, self.design.binomial)}; "
            f"decide passes {self._share(self.passed_by(self.subjects))}."
        )

    def passed_by(self, subjects: float) -> float:
        """Return the share of the runs of ``decide`` that had passed by that many subjects."""
        runs = self.sequential
        return float(np.mean((runs.decision == "pass") & (runs.n_subjects <= subjects)))

    def __str__(self) -> str:
        ceiling = self.claim.max_subject_rate or 1
        condition = f" if no subject's own is above {ceiling:.3g}" if ceiling < 1 else ""
        lines = [
            f"Claim: {self.error.upper()} at most {self.bound:g}{condition}, with "
            f"{100 * (1 - self.alpha):g}% one-sided confidence; {self.acceptable:g} is acceptable.",
            f"Planned for a true rate of {self.design.rate:g}, which should pass "
            f"{100 * (1 - self.beta):g}% of tests.",
            *self.design.notes,
            f"Even with no errors at all, the claim needs {counted(self.fewest, 'subject')}.",
            *self._one_look(),
            *self._many_looks(),
            *self.outlook.splitlines(),
            f"Simulated, {self.n_runs:,} runs; ± is one standard error.",
        ]
        return "\n".join(lines)

    def _one_look(self) -> Iterator[str]:
        size = f"more than {self.limit:,} subjects, which is as far as planning goes"
        if self.fixed and self.power:
            share = self._share(self.power, self.design.binomial)
            size = f"{counted(self.fixed, 'subject')}, to pass {share}"
        yield f"Fixed size (one look, at the end): {size}."
        if self.steady and self.steady != self.fixed:
            yield f"  Use just that many, or at least {self.steady:,}: some sizes between do worse."
        yield f"  The paper's equation 6, for independent pairs, gives {self.equation_6:,}."
        if self.mixes:
            yield "  Subjects × attempts, cheapest first (costs within about 10% are ties):"
            yield from (f"    {n:,} × {m} costs {cost:,.10g}" for m, n, cost in self.mixes)

    def _many_looks(self) -> Iterator[str]:
        stops, shares = self.sequential.n_subjects, (0.25, 0.5, 0.75, 0.9, 0.95)
        most = counted(stops.max(), "subject")
        size = f"with up to {most} it passes {self._share(self.passed_by(np.inf))}"
        if self.budget:
            size = f"be ready for {counted(self.budget, 'subject')}"
        yield f"Sequential size (decide, after every subject): {size}."
        ends = np.where(self.sequential.decision == "continue", np.inf, stops)
        sizes = np.quantile(ends, shares, method="inverted_cdf")
        spread = [f"{q:.0%} by {n:,.0f}" for q, n in zip(shares, sizes, strict=True) if n < np.inf]
        if len(spread) < len(shares):
            spread.append(f"{np.mean(ends < np.inf):.0%} by {stops.max():,}")
        yield f"  Tests that have passed or failed: {', '.join(spread)}."

    def _share(self, p: float, exact: bool = False) -> str:
        if exact:
            return f"{p:.1%} of tests (exact)"
        if p in (0, 1):
            return f"{'all' if p else 'none of'} {self.n_runs:,} simulated tests"
        return f"{p:.1%} ± {sqrt(p * (1 - p) / self.n_runs):.1%} of tests"


def plan_test(
    pilot: ErrorCounts | None = None,
    *,
    error: str,
    bound: float,
    acceptable: float | None = None,
    alpha: float = 0.05,
    beta: float = 0.10,
    attempts: int | None = None,
    max_subject_rate: float | None = None,
    true_rate: float | None = None,
    rho: float | None = None,
    subject_variance: float | None = None,
    subjects: int | None = None,
    subject_cost: float | None = None,
    attempt_cost: float | None = None,
    n_runs: int | None = None,
    rng: Seed = None,
) -> Sizes:
    """Return the subjects needed to show, with confidence 1 − ``alpha``, a rate below ``bound``.

    A matcher at ``true_rate`` is to pass with chance 1 − ``beta``. That rate defaults to
    ``acceptable``, or to the ``pilot``'s rate if that is higher. ``acceptable`` defaults to half
    the bound, or to the true rate if that is higher.
    ``attempts`` counts for each subject, or for each pair of impostors, all of whom meet.
    ``max_subject_rate`` is the ceiling of a claim about FMR or FAR, as for ``decide``.

    ``rho`` is the correlation of a pair's attempts, and ``subject_variance`` the share of an
    impostor score's variance that each subject brings. Left out, they come from the pilot, or
    are the cautious 1 and 0.2. ``subjects`` is the number at hand. ``subject_cost`` and
    ``attempt_cost`` (one sample from one subject) ask for the cheapest mix. ``n_runs`` defaults
    to 1,000, and to as few as 200 for the largest tests.
    """
    claim = Claim(error, bound, acceptable, None, alpha, beta, max_subject_rate)
    if max(alpha, beta) > 0.5 or beta < 0.001:
        raise InputError("planning takes alpha up to 0.5, and beta from 0.001 to 0.5")
    costs = subject_cost, attempt_cost
    if costs != (None, None) and not all(c is not None and 0 <= c < np.inf for c in costs):
        raise InputError("give both subject_cost and attempt_cost, as numbers of at least 0")
    subjects = None if subjects is None else checks.whole("subjects", subjects)
    design = design_for(claim, pilot, true_rate, attempts, rho, subject_variance)
    if design.rate > claim.acceptable:
        if acceptable is None:  # or decide would often fail the very matcher that is planned for
            claim = replace(claim, acceptable=design.rate)
        else:
            note = "That is above the acceptable rate, so decide may fail it: raise acceptable."
            design = design._replace(notes=(note, *design.notes))
    claim = replace(claim, attempts=max(design.attempts))

    limit = min(MOST_SUBJECTS, design.people(MOST_ERRORS / design.rate))
    fewest, paper = _first_guesses(design, claim)
    if max(fewest, paper) > limit:
        raise InputError(
            f"an {error.upper()} bound of {bound:g} needs {fewest:,} subjects even with no errors, "
            f"and {paper:,} by the paper's equation 6 at a true rate of {design.rate:.3g}. Planning"
            f" stops at {limit:,}: raise the bound, or plan for a true rate further below it"
        )
    least, draw = ceil(5 / beta), np.random.default_rng(rng)
    look = _OneLook(claim, design, limit, least, draw)
    if n_runs is None:  # a run's work grows with its subjects, and with its errors
        n = look.size() or limit
        work = 500 + n + 5 * design.rate * (n if design.mated else n * n / 2)
        work *= 1 if None in costs else 4
        n_runs = max(least, int(np.clip(round(1.5e6 / work, -2), 200, 1000)))
    look = look._replace(n_runs=checks.whole("n_runs", n_runs, least=least, most=MOST_RUNS))
    fixed, mixes, at_hand = look.size(), [], None
    if subject_cost is not None and attempt_cost is not None:
        for m, n in look.by_attempts(fixed):
            mixes.append(Mix(m, n, n * (subject_cost + m * attempt_cost)))
    if subjects:
        n = _looked_at(subjects, fixed, limit)
        at_hand = look.power(n) if n >= fewest else 0.0
    reach = min(limit, max(10 * (fixed or limit), 1000))
    sequential = rehearse(design.population(), claim, look.n_runs, reach, draw)
    return Sizes(
        error=error,
        bound=bound,
        acceptable=claim.acceptable,
        alpha=alpha,
        beta=beta,
        claim=claim,
        design=design,
        fewest=fewest,
        equation_6=paper,
        fixed=fixed,
        power=look.power(fixed) if fixed else None,
        steady=look.exact_sizes()[1] if design.binomial else None,
        limit=limit,
        sequential=sequential,
        mixes=tuple(sorted(mixes, key=lambda mix: mix.cost)),
        subjects=subjects,
        power_at_hand=at_hand,
        n_runs=look.n_runs,
    )


def _first_guesses(design: Design, claim: Claim) -> tuple[int, int]:
    """Return the subjects that a record with no errors needs, and those of equation 6."""
    bound, alpha, m = claim.bound, claim.alpha, round(float(np.mean(design.attempts)))
    fewest = design.people(log(alpha) / log1p(-bound))
    if claim.max_subject_rate:  # all errors may come from subjects at the ceiling, yet to be met
        fewest = max(fewest, ceil(2 * log(alpha) / log1p(-bound / claim.max_subject_rate)))
    pairs = fixed_sample_size(
        bound, design.rate, attempts=m, rho=design.rho, alpha=alpha, beta=claim.beta
    )
    return fewest, design.people(pairs)


def _looked_at(subjects: int, fixed: int | None, limit: int) -> int:
    """Return the subjects at hand, or fewer where simulating them all would add only time."""
    return min(subjects, 2 * (fixed or limit), limit)


def _wanted(beta: float, n_runs: int) -> float:
    """Return the share of runs that must pass: 1 − ``beta``, and a standard error to spare."""
    return 1 - beta + sqrt(beta * (1 - beta) / n_runs)


class _OneLook(NamedTuple):
    """A test that passes if the upper limit from ``rate_interval`` is at most the bound."""

    claim: Claim
    design: Design
    limit: int
    n_runs: int
    rng: np.random.Generator

    def power(self, n: int) -> float:
        """Return the chance that ``n`` subjects pass."""
        if self.design.binomial:
            return float(self._exact(np.array([n]))[0])
        highs = self._highs(self.design.population(), n, self.n_runs)
        return float(np.mean(highs <= self.claim.bound))

    def size(self) -> int | None:
        """Return a size with a power of 1 − ``beta``, or None if it is past the limit."""
        design = self.design
        if design.binomial:
            return self.exact_sizes()[0]
        fewest, paper = _first_guesses(design, self.claim)
        # The upper limit nears the true rate as a power of n. Its quantile, unlike the share of
        # passes, says how far off a size is, so a few short rehearsals come close.
        source, n = design.population(), min(max(fewest, paper), self.limit)
        wanted, pace = _wanted(self.claim.beta, self.n_runs), 1.4 if design.mated else 0.8

        def excess(runs: int) -> float:
            high = np.quantile(self._highs(source, n, runs), wanted, method="inverted_cdf")
            return max(float(high - design.rate) / (self.claim.bound - design.rate), 0.5)

        for part in (20, 10, 4, 1):
            ratio = excess(max(self.n_runs // part, 20))
            n = min(max(ceil(n * ratio**pace), fewest), self.limit)
        while (ratio := excess(self.n_runs)) > 1:
            if n == self.limit:
                return None
            n = min(ceil(n * max(ratio**pace, 1.02)), self.limit)
        return n

    def by_attempts(self, own_size: int | None) -> Iterator[tuple[int, int]]:
        """Yield several numbers of attempts, each with its size if that is within the limit."""
        design = self.design
        own = design.attempts[:1] if design.equal else ()
        for m in sorted({*MIXES, *own}):
            same = design.equal and (m in own or design.rho == 1)
            size = own_size if same else self._replace(design=design._replace(attempts=(m,))).size()
            if size:
                yield m, size

    def exact_sizes(self) -> tuple[int | None, int | None]:
        """Return the first size with enough power, and the size from which all have enough."""
        top = min(4 * sum(_first_guesses(self.design, self.claim)), self.limit)
        enough = self._exact(np.arange(top + 1)) >= 1 - self.claim.beta
        steady = int(np.flatnonzero(~enough)[-1]) + 1 if enough[-1] else None
        return int(enough.argmax()) or None, steady

    def _highs(self, source: Genuine | Impostors, n: int, runs: int) -> Floats:
        claim = replace(self.claim, attempts=max(self.design.attempts))
        return np.array([one_look(source.counts(n, self.rng), claim)[0] for _ in range(runs)])

    def _exact(self, sizes: Ints) -> Floats:
        """Where each subject is one trial, the interval is Clopper and Pearson's."""
        bound, alpha = self.claim.bound, self.claim.alpha
        first = bdtrin(np.arange(bound * sizes.max() + 1), alpha, bound)  # to allow 0, 1... errors
        allowed = np.searchsorted(first, sizes, side="right") - 1
        return np.where(allowed < 0, 0, bdtr(allowed, sizes, self.design.rate))
