"""The rates that a set of scores gives at one threshold."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from itertools import count
from math import ceil, isnan, nan

import numpy as np

from biolit.checks import Floats
from biolit.result import Result, counted
from biolit.scores.selection import neighbours, rounded


def share(errors: float, attempts: float) -> float:
    """Return a rate, which is NaN where nothing was attempted."""
    return errors / attempts if attempts else nan


def allowed_errors(target: float, attempts: int) -> int:
    """Return the most errors whose rate does not exceed the target."""
    nearest = round(target * attempts)  # not floor: 0.29 * 100 is just under 29
    return nearest - (nearest / attempts > target)


def as_text(number: float) -> str:
    """Write a number in full. Few have an exponent, since a command takes -1e-05 for an option."""
    if 1e-30 < abs(number) < 1e30 or not number:
        return np.format_float_positional(number + 0, trim="-")
    return str(number)


def shortest_text(threshold: float, classes: list[Floats], sign: int) -> str:
    """Round a threshold, up or down, to the fewest digits that leave every score on its side."""
    cut = rounded(sign * threshold, classes[0])
    below, above = neighbours(classes, sign, cut)
    ends = [Decimal(end) for end in (below, above) if np.isfinite(end)] or [Decimal(0)]
    value = Decimal(float(cut)) if np.isfinite(cut) else ends[0]
    for exponent in count(max(end.adjusted() for end in ends) + 1, -1):
        step, wide = Decimal(1).scaleb(exponent), Context(prec=700)
        for rounding in (None, ROUND_CEILING, ROUND_FLOOR):
            near = float(value.quantize(step, rounding, wide))
            if below < rounded(near, classes[0]) <= above:
                return as_text(sign * near)
        if step < abs(value) / 10**20 or exponent < -330:
            break
    return as_text(threshold)


@dataclass(frozen=True)
class OperatingPoint(Result):
    """Errors at one ``threshold``. Typed back in, ``threshold_text`` gives the same counts.

    ``fmr`` is ``false_matches`` over ``n_impostor``, ``fnmr`` is ``false_non_matches`` over
    ``n_genuine``, and ``iapar`` is ``attacks_accepted`` over ``n_attacks``. All three leave out
    attempts with no score. The ``failures_to_acquire`` are the ``genuine_failures``, whose share
    of the genuine attempts is ``fta``, and the ``impostor_failures``.

    ``far`` is ``false_accepts`` over ``impostor_transactions`` and ``frr`` is ``false_rejects``
    over ``genuine_transactions``; a transaction is accepted if any of its attempts matches.
    Both are NaN where they would depend on tries that a log, stopping at its first match, lacks.

    A rate with no attempts is NaN. If the threshold was chosen for a rate, ``aim`` names that rate
    and ``target`` is the value asked for. A system's own decisions have no ``threshold_text``.
    """

    threshold: float
    threshold_text: str | None
    fmr: float
    fnmr: float
    far: float
    frr: float
    fta: float
    iapar: float
    false_matches: int
    false_non_matches: int
    false_accepts: int
    false_rejects: int
    attacks_accepted: int
    failures_to_acquire: int
    genuine_failures: int
    impostor_failures: int
    n_impostor: int
    n_genuine: int
    n_attacks: int
    impostor_transactions: int
    genuine_transactions: int
    target: float | None = None
    aim: str | None = None
    method: str = "counted at the threshold"

    @property
    def notes(self) -> tuple[str, ...]:
        """A caution if there are too few comparisons for the target."""
        n = self.n_genuine if self.aim == "FNMR" else self.n_impostor
        return shortfall(n, self.target, self.aim or "FMR")

    @property
    def supported(self) -> bool:
        """False if, by the rule of 3, there are too few comparisons for the target."""
        return not self.notes

    def __str__(self) -> str:
        scored, tries = self.n_impostor + self.n_genuine, self.n_genuine + self.genuine_failures
        grouped = scored != self.impostor_transactions + self.genuine_transactions
        differ = bool(self.failures_to_acquire) or grouped
        rates = [
            ("FMR", self.false_matches, self.n_impostor, True),
            ("FNMR", self.false_non_matches, self.n_genuine, True),
            ("FAR", self.false_accepts, self.impostor_transactions, differ and not isnan(self.far)),
            ("FRR", self.false_rejects, self.genuine_transactions, differ and not isnan(self.frr)),
            ("failure to acquire", self.genuine_failures, tries, differ),
            ("IAPAR", self.attacks_accepted, self.n_attacks, True),
        ]
        listed = [f"{name} {x / n:.3g} ({x:,} of {n:,})" for name, x, n, on in rates if n and on]
        where = f"At threshold {self.threshold_text}" if self.threshold_text else "As decided"
        text = f"{where}: {', '.join(listed) or 'no scores'}."
        if (isnan(self.frr) and tries) or (isnan(self.far) and self.n_impostor):
            text += " Transactions stopped at their first match, so their rate is unknown here."
        if self.impostor_failures:
            text += f" {counted(self.impostor_failures, 'impostor comparison')} had no score."
        return " ".join([text, *self.notes])


def shortfall(n: int, target: float | None, rate: str) -> tuple[str, ...]:
    """Return a caution if, by the rule of 3, so many attempts cannot support a rate's target."""
    if target is None or target * n >= 3:
        return ()
    have = {
        "FMR": counted(n, "impostor comparison"),
        "FNMR": counted(n, "genuine comparison"),
        "FPIR": counted(n, "search with no mate", "searches with no mate"),
        "APCER": counted(n, "attack of one kind", "attacks of one kind"),
    }[rate]
    need = f"at least {ceil(3 / target):,} are needed" if target else "no number can"
    return (f"{have} cannot support an {rate} of {target:g}: {need}.",)


@dataclass(frozen=True)
class EqualError(Result):
    """The equal error ``rate``, and the ``threshold`` at which FMR and FNMR change places."""

    rate: float
    threshold: float
    threshold_text: str
    method: str = "the empirical curve, joined by straight lines"

    def __str__(self) -> str:
        return f"The equal error rate is {self.rate:.3g}, at threshold {self.threshold_text}."
