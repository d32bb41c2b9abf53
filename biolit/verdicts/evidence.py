"""The evidence that a table of counts holds about a claim, and what follows from it."""

from bisect import bisect_left
from functools import cached_property
from itertools import pairwise
from math import ceil, log

import numpy as np

from biolit.checks import Floats, Ints
from biolit.errors import InputError
from biolit.kinds import PAIRED
from biolit.scores.counts import ErrorCounts
from biolit.scores.pairs import distinct
from biolit.verdicts import betting
from biolit.verdicts.claims import Claim

FARTHEST = 1000  # a forecast looks no further than this many times the subjects at hand
STEPS = 2**36  # the upper limit is found to one part in so many


class Evidence:
    """The bets on the subjects of ``counts``. If ``independent``, no two rows share a subject."""

    def __init__(self, counts: ErrorCounts, claim: Claim, independent: bool) -> None:
        self.counts, self.claim = counts, claim
        self.paired = counts.error in PAIRED and not independent
        # A row of scores is one attempt, but a row of counts may hide a subject's retries.
        self.singly = independent and (counts.subjects is not None or counts.threshold is not None)
        if counts.check_limit(claim.attempts) is None and counts.mated and not self.singly:
            unit = "transactions" if counts.error == "frr" else "attempts"
            raise InputError(
                f"a verdict on the {counts.name} needs the most {unit} that the protocol allows "
                "one subject, since the data cannot show how many someone who always fails would "
                "make. Give it as max_attempts (--max-attempts), or in a plan"
            )
        self.limit = 1 if self.singly else claim.attempts or counts.most_attempts
        self.bets = betting.stakes(claim.bound, claim.acceptable)
        self.record = self._record(*counts.by_subject())

    def _record(self, errors: Ints, attempts: Ints) -> betting.Record:
        """Return the record of subjects who take part in those errors and attempts."""
        counts = self.counts
        if self.singly:
            sharing = 1 if counts.mated or counts.subjects is None else 2
            x, m = errors.sum() // sharing, attempts.sum() // sharing
            return betting.Record(np.array([0, 1]), np.array([1, 1]), np.array([m - x, x]), 1)
        if not self.paired:
            return betting.Record(*distinct(errors, attempts), self.limit)
        products = counts.error_products(errors - errors.sum() / attempts.sum() * attempts)
        return betting.of_pairs(errors, attempts, self.claim, counts.pair_size, products)

    def at(self, bound: float, acceptable: float, record: betting.Record | None = None) -> Floats:
        """Return the log evidence that the rate is below ``bound``, and above ``acceptable``."""
        return betting.log_evidence(record or self.record, self.bets, bound, acceptable)

    @cached_property
    def history(self) -> tuple[Ints, Floats]:
        """The subjects at a few dozen times, and the log evidence at each."""
        records = [self._record(*look) for look in self.counts.looks()]
        path = [self.at(self.claim.bound, self.claim.acceptable, record) for record in records]
        return np.array([record.n_subjects for record in records]), np.array(path)

    def upper(self) -> float:
        """Return the least bound that these subjects would pass, with the same stakes.

        For impostors, a higher bound can ruin the boldest gambler, so the evidence may cross the
        boundary more than once. The first crossing is bracketed on a grid, and then bisected.
        """

        def passes(bound: float) -> bool:
            return bool(self.at(bound, self.claim.acceptable)[0] >= -log(self.claim.alpha))

        low, high = max(self.counts.rate, 1e-30), self.claim.bound
        if not passes(high):
            low, high = max(low, high), min(float(np.max(self.record.ceiling)), 1 - 1e-9)
            if not passes(high):
                return 1.0
        low, high = next(span for span in pairwise(np.geomspace(low, high)) if passes(span[1]))
        step = (high - low) / STEPS
        spare = bisect_left(range(STEPS), True, key=lambda k: not passes(high - (k + 1) * step))
        return float(high - spare * step)

    def more_subjects(self) -> int | None:
        """Return how many more subjects a verdict takes, if they are like those so far."""
        claim, times = self.claim, 1 + np.geomspace(0.001, FARTHEST, 500)[:, None]
        for part in np.split(times, 20):  # most forecasts end early
            found = self.at(claim.bound, claim.acceptable, self._grown(part))
            if (ended := betting.sides(found, claim.alpha, claim.beta)).any():
                more = ceil(self.record.n_subjects * (part[ended != 0].min() - 1))
                return int(float(f"{more:.2g}"))
        return None

    def _grown(self, times: Floats) -> betting.Record:
        """Return the record to expect from several ``times`` as many subjects."""
        counts, record = self.counts, self.record
        if not self.paired or counts.n_pairs <= counts.n_subjects**2 / 4:
            return record._replace(number=record.number * times, products=record.products * times)
        # All meet all, so a subject's attempts grow too, and chance in its residual as their root.
        residual = record.errors - record.rate * record.attempts
        chance = np.minimum(2 * counts.pair_squares() / np.maximum(record.total(residual**2), 1), 1)
        spread, m = np.sqrt(chance * times + (1 - chance) * times**2), record.attempts * times
        return record._replace(
            errors=record.rate * m + spread * residual,
            attempts=m,
            number=record.number * times,
            most=record.most * times,
            products=record.products * spread**4,  # which keeps the curvature as it is
        )
