"""The test behind every verdict that may come early: a bet on each subject. Chapter 6 derives it.

A gambler stakes a fixed share of their wealth on each subject, at odds that are fair when the rate
is exactly the one in question. By Ville's inequality, a gambler who is wrong ever multiplies their
wealth by k with chance at most 1 / k. The evidence is the weighted mean wealth of several of them.

That is a proof where an attempt involves one subject. Where it involves two, the bet is on each
subject's jackknife pseudo-value. Those are only nearly independent, so its risks are measured.
"""

from math import log
from typing import NamedTuple

import numpy as np

from biolit.checks import Floats, Ints
from biolit.scores.pairs import distinct
from biolit.verdicts.claims import Claim

#: Each stake's share of the first coin, for a pass and for a fail. They affect only the speed.
WEIGHTS = np.array([[0.7, 0.28, 0.01, 0.005, 0.003, 0.002], np.full(6, 1 / 6)])


class Record(NamedTuple):
    """The subjects so far: a ``number`` of them are involved in ``errors`` of ``attempts``.

    The last axis runs over the kinds of subject, and any before it over looks. No subject takes
    part in more than ``most`` attempts, or errs in more than a share ``ceiling`` of them plus the
    attempts of one ``pair``. ``pair`` is 0 where an attempt involves one subject. ``products``
    sums, over all errors, the product of the two subjects' residuals.
    """

    errors: Floats | Ints
    attempts: Floats | Ints
    number: Floats | Ints
    most: Floats | Ints | float
    ceiling: Floats | float = 1
    pair: float = 0
    products: Floats | float = 0

    def total(self, values: Floats | Ints) -> Floats:
        """Return the sum over subjects, at each look."""
        return np.asarray((self.number * values).sum(-1, float, keepdims=True))

    @property
    def n_subjects(self) -> int:
        """The subjects who have made an attempt, in a record of one look."""
        return int(self.number[self.attempts > 0].sum())

    @property
    def rate(self) -> Floats:
        """The pooled rate at each look."""
        return self.total(self.errors) / np.maximum(self.total(self.attempts), 1)


def of_pairs(
    errors: Ints, attempts: Ints, claim: Claim, pair: float, products: Floats | float
) -> Record:
    """Return the record of impostors. The ceiling rises to cover any subject who is above it."""
    ceiling = claim.max_subject_rate or 1
    x, m, number = distinct(errors, attempts)
    shown = np.where(x > ceiling * m + pair, x / np.maximum(m, 1), ceiling)
    most = m.max(-1, keepdims=True, initial=1)
    return Record(x, m, number, most, shown.max(-1, keepdims=True), pair, products)


def stakes(bound: float, acceptable: float) -> Floats:
    """Return the shares of wealth staked on a low rate, and on a high one.

    On a low rate, staking everything is best when errors are spread thinly, and 1 − acceptable /
    bound when they come from the worst subjects. The small stakes let a large test pass a rate
    close to the bound. On a high rate, the best stake may be as small as the rates.
    """
    low = min(1.3 * (1 - acceptable / bound), 0.8) * np.array([1, 0.4, 0.15, 0.05, 0.0125])
    high = np.geomspace(0.4, min(bound - acceptable, acceptable, 0.1) / 4, 6)
    return np.array([[1, *low], high])


def gains(record: Record, bound: float, acceptable: float) -> Floats:
    """Return each subject's gain on a rate below ``bound``, and on one above ``acceptable``.

    A subject's value is its share of the gap between the rates, and its residual once for each
    subject in an attempt. Each is divided by the worst loss that the record allows.
    """
    x, m, _, most, ceiling, pair, _ = record
    rate, members = record.rate, 2 if pair else 1
    residual = x - rate * m
    stretched = residual * _stretch(record, rate, residual, bound) if pair else residual
    worst = np.minimum(np.maximum(ceiling - bound, 0) * most + pair, (1 - bound) * most)
    below = ((bound - rate) * m - members * stretched) / (members * worst)
    above = ((rate - acceptable) * m + members * residual) / (members * acceptable * most)
    return np.stack([below, above], -1)


def _stretch(record: Record, rate: Floats, residual: Floats, bound: float) -> Floats:
    """Return how much wider the residuals would be if the rate were at the bound.

    A sample that lacks the bad subjects is too even as well as too good. Errors spread everywhere
    give √(bound / rate). If the bad subjects match mainly one another, the rate is a parabola in
    their weight, and its slope at the bound can be steeper than that.
    """
    squares = record.total(residual**2)
    curvature = 2 * record.products * record.total(record.attempts) / np.maximum(squares**2, 1e-30)
    steepest = np.maximum(1 / np.maximum(rate, 1e-30), curvature)
    return np.asarray(np.sqrt(1 + np.maximum(bound - rate, 0) * steepest))


def log_growth(record: Record, bets: Floats, bound: float, acceptable: float) -> Floats:
    """Return each subject's log effect on wealth. The last two axes are the side and the stake."""
    factors: Floats = 1 + gains(record, bound, acceptable)[..., None] * bets
    return np.asarray(np.log(factors.clip(1e-300)))


def log_evidence(record: Record, bets: Floats, bound: float, acceptable: float) -> Floats:
    """Return the log evidence for a pass and for a fail, along the last axis."""
    growth = log_growth(record, bets, bound, acceptable)
    log_wealth = np.einsum("...k,...ksb->...sb", record.number, growth)
    return np.asarray(np.logaddexp.reduce(log_wealth + np.log(WEIGHTS), axis=-1))


def sides(evidence: Floats, alpha: float, beta: float) -> Ints:
    """Return -1 for pass, 0 for continue and 1 for fail, from log evidence. Pass wins."""
    return np.where(evidence[..., 0] >= -log(alpha), -1, evidence[..., 1] >= -log(beta))
