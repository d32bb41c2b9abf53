"""What a lab sets out to show, and fixes before it sees the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import sqrt
from typing import Any

from biolit import checks
from biolit.errors import InputError
from biolit.inference.intervals import METHODS
from biolit.kinds import ERRORS, PAIRED, SEARCHES
from biolit.sequential.wald import error_rates


@dataclass(frozen=True)
class Claim:
    """The claim that the rate ``error`` is below ``bound``, and the rules for testing it.

    A matcher at the bound may pass with chance ``alpha``, and one at the ``acceptable`` rate (half
    the bound by default) may fail with chance ``beta``. ``attempts`` is the most that the protocol
    allows a subject, or for FMR and FAR an ordered pair. Those two rates are claimed for people
    whose own rates are at most ``max_subject_rate``: √bound by default, and 1 to assume nothing.

    A test with a ``fixed`` number of subjects is judged once, by ``rate_interval`` with the method
    ``interval``. Any other may be judged after every subject.
    """

    error: str
    bound: float
    acceptable: float | Any = None  # None is replaced at once, so readers may rely on a float
    attempts: int | None = None
    alpha: float = 0.05
    beta: float = 0.10
    max_subject_rate: float | None = None
    fixed: int | None = None
    interval: str = "subjects"

    def __post_init__(self) -> None:
        checks.choice("error", self.error, ERRORS + SEARCHES)
        bound = checks.probability("bound", self.bound)
        acceptable = bound / 2 if self.acceptable is None else self.acceptable
        if checks.probability("acceptable", acceptable) >= bound:
            raise InputError(f"acceptable ({acceptable:g}) must be below the bound ({bound:g})")
        if checks.choice("interval", self.interval, METHODS) != "subjects" and self.fixed is None:
            raise InputError("interval names the method for a test of fixed size: give fixed too")
        alpha, beta = error_rates(self.alpha, self.beta)
        checked = vars(self)  # the class is frozen
        checked.update(bound=bound, acceptable=float(acceptable), alpha=alpha, beta=beta)
        checked["max_subject_rate"] = _ceiling(self.error, bound, self.max_subject_rate)
        if self.attempts is not None:
            checked["attempts"] = checks.whole("max_attempts", self.attempts)
        if self.fixed is not None:
            least = 2 if self.error in PAIRED else 1
            checked["fixed"] = checks.whole("fixed", self.fixed, least=least)


@dataclass(frozen=True)
class Plan:
    """A plan file's contents, and the SHA-256 of its bytes.

    ``threshold`` and ``higher_is_match`` are None where the file leaves them out. Each of the
    ``claims`` has the plan's ``alpha`` and ``beta``.
    """

    threshold: float | None
    higher_is_match: bool | None
    alpha: float
    beta: float
    claims: tuple[Claim, ...]
    sha256: str


def claims_from(plan: Plan | None, bounds: Mapping[str, float], **options: Any) -> list[Claim]:
    """Return the plan's claims, or else one for each of ``bounds``.

    ``options`` are fields of ``Claim``, or None where not given. They must agree with the plan.
    """
    planned = {claim.error: claim for claim in plan.claims} if plan else {}
    if not (errors := planned or bounds):
        raise InputError("there is no claim to judge: give an error and its bound, or a plan")
    if other := bounds.keys() - errors.keys():
        raise InputError(
            f"the plan makes no claim about {min(other).upper()}: leave out one of the two"
        )
    claims, mixed = [], len({error in PAIRED for error in errors}) > 1
    for error in errors:
        given = {"bound": bounds.get(error), **options}
        if mixed:  # the limit is for the subjects' own attempts, and the ceiling for impostors
            del given["attempts" if error in PAIRED else "max_subject_rate"]
        if plan:
            for name, value in given.items():
                agree(name, value, getattr(planned[error], name))
            claims.append(planned[error])
        else:
            claims.append(Claim(error, **{k: v for k, v in given.items() if v is not None}))
    return claims


def agree(name: str, given: float | None, planned: float | None) -> None:
    """Stop if an option contradicts the plan."""
    if given is not None and planned not in (None, given):
        raise InputError(f"{name} is {given}, but the plan fixed {planned}: leave it out")


def _ceiling(error: str, bound: float, given: float | None) -> float | None:
    if given is None:
        return sqrt(bound) if error in PAIRED else None
    if error not in PAIRED:
        raise InputError(f"max_subject_rate is for FMR and FAR: leave it out for {error.upper()}")
    if checks.probability("max_subject_rate", given, closed=True) <= bound:
        raise InputError(
            f"max_subject_rate ({given:g}) must be above the bound ({bound:g}), or it would assume "
            "what is to be shown"
        )
    return float(given)
