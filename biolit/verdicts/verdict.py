"""A verdict on an error rate, and its words."""

from dataclasses import asdict, dataclass, field
from math import log

import numpy as np

from biolit.checks import Floats, Ints
from biolit.kinds import TRANSACTIONS
from biolit.result import Result, counted
from biolit.verdicts.claims import Claim
from biolit.verdicts.evidence import Evidence


@dataclass(frozen=True)
class PaperVerdict(Result):
    """The ``decision`` of the paper's test, from one look at the same ``n_subjects``."""

    decision: str
    n_subjects: int
    log_ratio: float
    assumption: str = "pairs are independent and beta-binomial"

    def __str__(self) -> str:
        return (
            f"For comparison, the paper's test says {self.decision} (log ratio "
            f"{self.log_ratio:.2f}). It assumes that {self.assumption}."
        )


@dataclass(frozen=True, eq=False)
class Verdict(Result):
    """The ``decision`` on a ``claim`` about the rate ``name``: pass, fail or continue.

    It rests on all the ``n_subjects``, whose ``errors`` in ``attempts`` are the ``rate``. A pass
    shows that the rate is below ``bound``. A fail shows that it is above ``acceptable``; in a test
    of ``fixed`` size, only that there is no pass. ``max_subject_rate`` is the claim's ceiling,
    raised if the data show a subject above it. ``cautions`` could change a reader's mind.

    ``upper`` is a limit on the true rate with confidence 1 − ``alpha``, at all looks at once or at
    the fixed size. ``more_subjects`` is how many more a verdict should take, or None if none is in
    sight. ``log_evidence`` is for a pass, which needs 1 / ``alpha``, and for a fail, which needs
    1 / ``beta``. ``proved`` is false where the error rates are only measured, ``notes`` say what
    was assumed, and ``paper`` is the paper's test.
    """

    decision: str
    n_subjects: int
    total_subjects: int
    name: str
    threshold: float | None
    bound: float
    acceptable: float
    alpha: float
    beta: float
    max_attempts: int | None
    max_subject_rate: float | None
    fixed: int | None
    errors: int
    attempts: int
    rate: float
    total_rate: float
    upper: float
    log_evidence: tuple[float, float]
    more_subjects: int | None
    paper: PaperVerdict
    proved: bool
    method: str
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    claim: Claim
    _evidence: Evidence = field(repr=False)

    @property
    def looks(self) -> Ints:
        """The number of subjects at a few dozen times. Without times, there is only the last."""
        return self._evidence.history[0]

    @property
    def path(self) -> Floats:
        """The ``log_evidence`` at each of the ``looks``. Only the last row decides."""
        return self._evidence.history[1]

    def evidence_at(self, bound: float, acceptable: float) -> Floats:
        """Return the ``log_evidence`` about other rates, with the same stakes."""
        return self._evidence.at(bound, acceptable)

    def summary(self) -> dict[str, object]:
        """Return the fields and the headline, as values that JSON can hold."""
        kept = {name: value for name, value in vars(self).items() if name != "_evidence"}
        parts = {"paper": asdict(self.paper), "claim": asdict(self.claim)}
        return kept | parts | {"headline": self.headline}

    @property
    def brief(self) -> str:
        """The finding in a few words, without the decision or the cautions."""
        below, ceiling = f"below {self.bound:g}", self.max_subject_rate or 1
        if self.decision == "pass":
            condition = f", if nobody's own {self.name} is above {ceiling:.3g}"
            return f"{self.name} is {below}{condition if ceiling < 1 else ''}"
        if self.decision == "fail":
            found = f"not shown to be {below}" if self.fixed else f"above {self.acceptable:g}"
            return f"{self.name} is {found}"
        wait = ""
        if self.more_subjects:
            wait = ("; " if self.fixed else "; about ") + self._more
        return f"{self.name} {below} is not yet shown{wait}"

    @property
    def headline(self) -> str:
        """The first sentence: the decision, what it shows, its condition and the cautions."""
        bound = f"the bound of {self.bound:g}"
        meaning = {
            "pass": f"below {bound}",
            "fail": f"not shown to be below {bound}",
            "continue": f"not yet shown to be below {bound}",
        }[self.decision]
        if self.decision == "continue" and not self.fixed:
            meaning += f", or above {self.acceptable:g}"
        elif self.decision == "fail" and not self.fixed:
            meaning = f"above the acceptable rate of {self.acceptable:g}"
            meaning += f", which leaves open whether it is above {bound}"
        if self.max_subject_rate == 1:
            meaning += ", with no ceiling on a subject's own rate"
        elif self.max_subject_rate:
            link = "provided that" if self.decision == "pass" else "under the claim that"
            meaning += f", {link} no subject's own {self.name} is above {self.max_subject_rate:.3g}"
        elif not self._evidence.singly and not self._evidence.paired:
            meaning += f", with {self._unit}s limited to {self.max_attempts:,} a subject"
        size = counted(self.n_subjects, "subject")
        if self.fixed:
            size = f"{self.n_subjects:,} of the {self.fixed:,} subjects planned"
        but = "; and ".join(c[0].lower() + c[1:].removesuffix(".") for c in self.cautions)
        start = f"{self.decision.capitalize()} after {size}: the {self.name} is {meaning}"
        return f"{start}; but {but}." if but else f"{start}."

    @property
    def _more(self) -> str:
        return counted(self.more_subjects or 0, "more subject")

    @property
    def _unit(self) -> str:
        return "transaction" if self.claim.error in TRANSACTIONS else "attempt"

    def __str__(self) -> str:
        seen = f"{self.errors:,} of {counted(self.attempts, self._unit)}"
        seen = f"The {self.name} so far is {self.rate:.3g} ({seen})."
        limit = f"it is at most {self.upper:.3g}" if self.upper < 1 else "it has no upper limit"
        sure = f"With {100 * (1 - self.alpha):g}% confidence"
        if self.fixed:
            end = f"{sure}, {limit} ({self.method})."
            if self.more_subjects:
                end = f"It is judged once, after {self._more}."
            return "\n".join([self.headline, f"{seen} {end}", " ".join(self.notes)])
        below, above = map(_times, self.log_evidence)
        evidence = (
            f"The evidence for a pass is {below} ({1 / self.alpha:.4g} is needed), and for a fail "
            f"{above} ({1 / self.beta:.4g} is needed)."
        )
        if self.decision == "pass" and self.log_evidence[1] >= -log(self.beta):
            evidence += " Both are reached: the rate lies between the two, and passes."
        elif self.more_subjects:
            evidence += f" At the rate so far, a verdict will take about {self._more}."
        elif self.more_subjects is None:
            evidence += " No verdict is in sight at the rate so far."
        seen += f" {sure}, however often you look, {limit}."
        return "\n".join([self.headline, seen, evidence, " ".join(self.notes), str(self.paper)])


def _times(log_evidence: float) -> str:
    if abs(log_evidence) > log(1e6):
        return "over a million" if log_evidence > 0 else "under a millionth"
    return np.format_float_positional(np.exp(log_evidence), 3, fractional=False, trim="-")
