"""How errors cluster: measured on a pilot, and turned into a population to rehearse a test on."""

from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, owens_t

from biolit import checks
from biolit.errors import InputError
from biolit.inference.intervals import rate_interval
from biolit.kinds import PAIRED
from biolit.scores.counts import ErrorCounts
from biolit.verdicts.claims import Claim
from biolit.verdicts.populations import Genuine, Impostors, beta_binomial, normal_scores

CAUTIOUS_VARIANCE, MOST_VARIANCE = 0.2, 0.4
FEWEST_ERRORS = 30
MOST_ATTEMPTS = {"subject": 1000, "pair": 100}


class Design(NamedTuple):
    """What a plan assumes: the true ``rate``, equally likely ``attempts``, and their ``rho``.

    ``subject_variance`` is None for genuine pairs. ``notes`` say where each value came from.
    """

    rate: float
    attempts: tuple[int, ...]
    rho: float
    subject_variance: float | None
    notes: tuple[str, ...] = ()

    @property
    def mated(self) -> bool:
        """Whether the pairs are genuine."""
        return self.subject_variance is None

    @property
    def equal(self) -> bool:
        """Whether all pairs have the same attempts."""
        return len(set(self.attempts)) == 1

    @property
    def binomial(self) -> bool:
        """Whether each subject counts as exactly one independent trial."""
        return self.mated and self.equal and 1 in (self.rho, self.attempts[0])

    def people(self, pairs: float) -> int:
        """Return the subjects who make that many pairs."""
        return ceil(pairs if self.mated else (1 + sqrt(1 + 8 * pairs)) / 2)

    def population(self) -> Genuine | Impostors:
        """Return beta-binomial subjects, or impostors with normal scores who all meet."""
        rate, m, variance = self.rate, self.attempts[0], self.subject_variance
        if variance is None:
            return beta_binomial(rate, rho=self.rho, attempts=self.attempts)
        if m > 1 and (r := score_correlation(self.rho, rate)) < 0.99:
            w = max(r - 2 * variance, 0)
            return normal_scores(rate, subject_variance=variance, pair_variance=w, attempts=m)
        # Attempts that all agree say no more than one does.
        return normal_scores(rate, subject_variance=variance, pair_variance=0)


def design_for(
    claim: Claim,
    pilot: ErrorCounts | None,
    rate: float | None,
    attempts: int | None,
    rho: float | None,
    variance: float | None,
) -> Design:
    """Take the rate, attempts, ρ and subject variance as given, from the pilot, or cautiously."""
    mated, notes = claim.error not in PAIRED, []
    if pilot is not None:
        _check(pilot, claim, attempts)
        most = max(pilot.most_attempts, attempts or 1) if pilot.retried else None
        notes.append(f"Pilot: {rate_interval(pilot, max_attempts=most)}")
    rate = _rate(claim, pilot, rate)
    each, note = _attempts(pilot, mated, attempts)

    source = "as given"
    if rho is None and pilot:
        rho, source = pilot_rho(pilot), "from the pilot, with a margin"
    elif rho is None:
        rho, source = 1, "so repeats add nothing; give rho or a pilot to count them"
    rho = checks.probability("rho", rho, closed=True)
    if max(each) > 1 or rho < 1:
        note += f" They correlate at rho = {rho:.3g}, {source}."
    if mated:
        if variance is not None:
            raise InputError("subject_variance is for FMR and FAR: for FNMR and FRR give rho")
        return Design(rate, each, rho, None, (*notes, note))

    source = "as given"
    if variance is None and pilot and pilot.total_errors >= FEWEST_ERRORS:
        variance, source = pilot_subject_variance(pilot), "from the pilot, with a margin"
    elif variance is None:
        variance, source = CAUTIOUS_VARIANCE, f"for want of a pilot with {FEWEST_ERRORS} errors"
    if checks.probability("subject_variance", variance, closed=True) > MOST_VARIANCE:
        raise InputError(f"subject_variance must be from 0 to {MOST_VARIANCE}, not {variance}")
    last = f"Every two subjects are compared; subject variance {variance:.3g}, {source}."
    return Design(rate, each, rho, variance, (*notes, note, last))


def _check(pilot: ErrorCounts, claim: Claim, attempts: int | None) -> None:
    if not isinstance(pilot, ErrorCounts) or pilot.mated == (claim.error in PAIRED):
        raise InputError(
            f"pilot must be ErrorCounts, such as scores.errors({claim.error!r}, threshold)"
        )
    if pilot.subjects is None:
        raise InputError("a pilot needs subject IDs to show how errors cluster: leave it out")
    if pilot.retried and attempts is None:
        raise InputError("the pilot's subjects retried: give the most allowed, as attempts")


def _rate(claim: Claim, pilot: ErrorCounts | None, given: float | None) -> float:
    """A pilot can raise the rate to plan for, but never lower it."""
    if given is not None:
        if checks.probability("true_rate", given) >= claim.bound:
            raise InputError(f"true_rate must be below the bound of {claim.bound:g}")
        return given
    rate = max(claim.acceptable, float(f"{pilot.rate:.3g}") if pilot else 0)
    if rate >= claim.bound:
        raise InputError(
            f"the pilot's {claim.error.upper()} is {rate:g}, so no number of subjects can be "
            f"expected to show a bound of {claim.bound:g}: change the threshold or the bound"
        )
    return rate


def _attempts(
    pilot: ErrorCounts | None, mated: bool, given: int | None
) -> tuple[tuple[int, ...], str]:
    """A genuine pilot's unequal attempts become a hundred equally likely values."""
    unit, each = "subject" if mated else "pair", [1 if given is None else given]
    if pilot and given is None:
        _, m, number = pilot.tally()
        levels = np.linspace(0, 1, 100) if mated else [0.5]
        each = np.quantile(m, levels, weights=number, method="inverted_cdf").tolist()
    each = [checks.whole("attempts", m, most=MOST_ATTEMPTS[unit]) for m in each]
    span = f"{min(each)} to {max(each)}, as in the pilot" if np.ptp(each) else each[0]
    return tuple(each), f"Attempts for each {unit}: {span}."


def pilot_rho(counts: ErrorCounts) -> float:
    """Return the correlation of one pair's attempts, after adding a pair that always errs.

    A pilot that missed the rare bad subjects understates it. The added pair guards against that,
    and brings the answer to 1 when the pilot has no errors or no repeats.
    """
    bad = max(2, counts.total_attempts / counts.n_pairs)
    x, m, number = map(np.append, counts.tally(), (bad, bad, 1.0))
    p = min(x @ number / (m @ number), 1 - 1e-9)
    products = (x - p * m) ** 2 - x * (1 - p) ** 2 - (m - x) * p**2
    return float(np.clip(products @ number / (m * (m - 1) @ number * p * (1 - p)), 0, 1))


def pilot_subject_variance(counts: ErrorCounts) -> float:
    """Return the share of an impostor score's variance that each of its subjects brings.

    It is the correlation of normal scores that makes two pairs with one subject in common err
    together as often as they do in the pilot, with its worst subject counted twice.
    """
    p, (errors, attempts) = counts.rate, counts.by_subject()
    residual, squares = errors - p * attempts, counts.pair_size * counts.total_attempts
    products = residual @ residual + residual.max() ** 2 - 2 * counts.pair_squares()
    shared = np.square(attempts, dtype=float).sum() - 2 * squares
    correlation = products / (shared * p * (1 - p)) if shared * p * (1 - p) > 0 else 0
    return min(score_correlation(correlation, p), MOST_VARIANCE)


def score_correlation(rho: float, rate: float) -> float:
    """Return the correlation of two normal scores whose errors, at ``rate``, correlate at rho."""
    from scipy.optimize import brentq

    def excess(r: float) -> float:
        just_first = 2 * owens_t(ndtri(rate), np.sqrt((1 - r) / (1 + r)))
        return float(1 - just_first / (rate * (1 - rate)) - rho)

    return float(np.clip(rho, 0, 1)) if not 1e-9 < rho < 1 else brentq(excess, 0, 1)
