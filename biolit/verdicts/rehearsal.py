"""Simulate ``decide`` on a known population, with a lab that asks again and again."""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from biolit import checks
from biolit.checks import Floats, Ints, Seed
from biolit.errors import InputError
from biolit.result import Result, counted
from biolit.scores.pairs import add_by_subject
from biolit.sequential.likelihood import kinds_of
from biolit.sequential.wald import DECISIONS, share_of
from biolit.verdicts import betting
from biolit.verdicts.claims import Claim
from biolit.verdicts.populations import Genuine, Impostors

MOST_RUNS, MOST_SUBJECTS = 100_000, 1_000_000
STEP = 1.03  # an impostor test is looked at whenever it has grown by this factor


@dataclass(frozen=True, eq=False)
class Rehearsal(Result):
    """The ``decision`` of each simulated test, and the ``n_subjects`` that it took."""

    decision: NDArray[np.str_]
    n_subjects: Ints
    method: str = "decide"

    def share(self, decision: str) -> tuple[float, float]:
        """Return the share of tests with this decision, and its Monte Carlo error."""
        return share_of(self.decision, decision)

    def size_to_pass(self, share: float) -> int | None:
        """Return the size by which that share of all the tests had passed, if so many did."""
        passes = np.sort(self.n_subjects[self.decision == "pass"])
        needed = ceil(self.decision.size * checks.probability("share", share))
        return int(passes[needed - 1]) if needed <= passes.size else None

    def __str__(self) -> str:
        (p, dp), (f, df) = self.share("pass"), self.share("fail")
        return (
            f"In {counted(self.decision.size, 'simulated test')}, {self.method} passes "
            f"{p:.1%} ± {dp:.1%} and fails {f:.1%} ± {df:.1%}, with a median of "
            f"{counted(round(np.median(self.n_subjects)), 'subject')}."
        )


def simulate_decide(
    population: Genuine | Impostors,
    *,
    bound: float,
    acceptable: float | None = None,
    alpha: float = 0.05,
    beta: float = 0.10,
    max_subject_rate: float | None = None,
    n_runs: int = 1000,
    max_subjects: int = 50_000,
    rng: Seed = None,
) -> Rehearsal:
    """Run ``n_runs`` tests (at most 100,000) on new subjects from ``population``.

    The options are those of ``decide``. The lab looks after every genuine subject, or whenever the
    impostors have grown by 3%, and stops at its first verdict. A test still undecided at
    ``max_subjects`` (at most a million) ends as ``"continue"``.
    """
    if not isinstance(population, Genuine | Impostors):
        raise InputError("population must come from biolit.verdicts.populations")
    error = "fnmr" if isinstance(population, Genuine) else "fmr"
    claim = Claim(error, bound, acceptable, None, alpha, beta, max_subject_rate)
    n_runs = checks.whole("n_runs", n_runs, most=MOST_RUNS)
    limit = checks.whole("max_subjects", max_subjects, least=2, most=MOST_SUBJECTS)
    return rehearse(population, claim, n_runs, limit, np.random.default_rng(rng))


def rehearse(
    people: Genuine | Impostors, claim: Claim, n_runs: int, limit: int, rng: Generator
) -> Rehearsal:
    """Run tests of a claim, each on at most ``limit`` subjects."""
    bets = betting.stakes(claim.bound, claim.acceptable)
    if isinstance(people, Genuine):
        side, stop = _genuine(people, claim, bets, limit, rng, n_runs)
    else:
        runs = [_impostor(people, claim, bets, limit, rng) for _ in range(n_runs)]
        side, stop = np.transpose(runs)
    return Rehearsal(DECISIONS[side], stop)


def _genuine(
    people: Genuine, claim: Claim, bets: Floats, limit: int, rng: Generator, n_runs: int
) -> tuple[Ints, Ints]:
    """Return the side on which each run ends, and its size.

    A subject's gain does not depend on the others, so each adds a term to the log wealth.
    """
    side, stop = np.zeros(n_runs, int), np.full(n_runs, limit)
    going, wealth, n = np.arange(n_runs), np.zeros((n_runs, *bets.shape)), 0
    while going.size and n < limit:
        size = min(limit - n, n // 4 + 32, 50_000 // going.size + 1)
        x, m = people.draw((size, going.size), rng)
        errors, attempts, kind = kinds_of(x.ravel(), m.ravel())
        record = betting.Record(errors, attempts, np.ones(errors.size), people.max_attempts)
        terms = betting.log_growth(record, bets, claim.bound, claim.acceptable)
        path = wealth + terms[kind.reshape(x.shape)].cumsum(0)
        # Only the boundaries matter here, so wealth far past them is clipped, and added directly.
        mean = np.einsum("...k,...k", np.exp(path.clip(-50, 700)), betting.WEIGHTS)
        found = betting.sides(np.log(mean), claim.alpha, claim.beta)
        ended = found.any(0)
        first = (found != 0).argmax(0)[ended]
        side[going[ended]], stop[going[ended]] = found[first, ended], n + first + 1
        going, wealth, n = going[~ended], path[-1, ~ended], n + size
    return side, stop


def _impostor(
    people: Impostors, claim: Claim, bets: Floats, limit: int, rng: Generator
) -> tuple[int, int]:
    """Return the side on which one run ends, and its size.

    Each newcomer changes everybody's gain, so each look tallies the subjects afresh.
    """
    every = np.ceil(2 * STEP ** np.arange(np.log(limit) / np.log(STEP))).astype(int)
    every, pair = np.unique(every.clip(max=limit)), people.attempts * people.directions
    start = int(every.searchsorted(min(12 / sqrt(claim.bound), 400)))
    blocks = [block for block in np.split(every, range(start, every.size, 20)) if block.size]
    tests = people.enrol((block[-1] for block in blocks), rng)
    for looks, (i, j, errors, met) in zip(blocks, tests, strict=True):
        x = _at_each(looks, i, j, errors)
        if met is None:
            m = pair * (looks[:, None] - 1) * (np.arange(looks[-1]) < looks[:, None])
        else:
            m = _at_each(looks, met[0], met[1], np.full(met.shape[1], pair))
        residual = x - x.sum(1, keepdims=True) / np.maximum(m.sum(1, keepdims=True), 1) * m
        # A subject who has not yet come has no residual, so neither have its pairs a product.
        products = (residual.take(i, 1) * residual.take(j, 1)) @ errors[:, None]
        record = betting.of_pairs(x, m, claim, pair, products)
        evidence = betting.log_evidence(record, bets, claim.bound, claim.acceptable)
        found = betting.sides(evidence, claim.alpha, claim.beta)
        if found.any():
            first = (found != 0).argmax()
            return found[first], looks[first]
    return 0, limit


def _at_each(looks: Ints, i: Ints, j: Ints, values: Ints) -> Ints:
    """Return each subject's total at each look, over pairs whose subjects have both come."""
    n = looks[-1]
    row = n * looks.searchsorted(np.arange(n), "right")[np.maximum(i, j)]
    added = np.zeros(looks.size * n, np.int64)
    add_by_subject(added, values, row + i, row + j)
    return added.reshape(looks.size, n).cumsum(0)
