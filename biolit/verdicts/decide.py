"""Where a verdict is made: by the bets at any look, or by one interval at a fixed size."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import floor

import numpy as np

from biolit.errors import InputError
from biolit.inference.intervals import rate_interval
from biolit.kinds import MATED, PAIRED, TRANSACTIONS, class_of
from biolit.scores.comparisons import Comparisons
from biolit.scores.counting import subjects_of
from biolit.scores.counts import ErrorCounts, check_counts
from biolit.scores.scores import Scores
from biolit.sequential.ratio import log_ratio
from biolit.sequential.wald import DECISIONS, decision_at, wald_boundaries
from biolit.verdicts.betting import sides
from biolit.verdicts.claims import Claim, Plan, agree, claims_from
from biolit.verdicts.evidence import Evidence
from biolit.verdicts.verdict import PaperVerdict, Verdict


def decide(
    counts: ErrorCounts,
    *,
    bound: float,
    acceptable: float | None = None,
    alpha: float = 0.05,
    beta: float = 0.10,
    max_attempts: int | None = None,
    max_subject_rate: float | None = None,
    fixed: int | None = None,
    interval: str = "subjects",
    independent: bool = False,
) -> Verdict:
    """Judge whether the pooled rate is below ``bound``. You may ask again after every subject.

    A matcher at the bound passes with chance at most ``alpha``, and one at the ``acceptable`` rate
    (half the bound by default) fails with chance at most ``beta``. That is measured for FMR and
    FAR, and proved for the other rates. Fix every option, and the threshold, before you see the
    data. Each call is one look at the whole table: times only draw the path of the evidence.

    ``max_attempts`` is the most that the protocol allows a subject, and is required. For FMR and
    FAR it is optional, and counts a pair's; those need ``max_subject_rate`` instead, a ceiling on
    any one subject's own rate. It is √bound by default, and 1 assumes nothing.

    With ``fixed``, the answer is continue until there are that many subjects. Then it is pass if
    the upper limit from ``rate_interval``, by the method ``interval``, is within the bound.

    Counts without IDs need ``independent=True``, and then each row is a subject. With IDs, it sets
    them aside, and takes every attempt as a subject.
    """
    check_counts(counts, independent, "a verdict")
    error = counts.error or "fnmr"
    claim = Claim(
        error, bound, acceptable, max_attempts, alpha, beta, max_subject_rate, fixed, interval
    )
    return _on_counts(counts, claim, independent)


def judge(
    data: Scores | ErrorCounts,
    plan: Plan | None = None,
    *,
    threshold: float | None = None,
    bounds: Mapping[str, float] | None = None,
    acceptable: float | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    max_attempts: int | None = None,
    max_subject_rate: float | None = None,
    independent: bool = False,
    counted: Iterable[ErrorCounts] = (),
) -> list[Verdict]:
    """Return a verdict for each claim of the ``plan``, or for each of ``bounds`` by error.

    The options are those of ``decide``, and None means not given. One that contradicts the plan
    is refused. Counts hold one kind of error, so they answer only the plan's claim about that.
    ``counted`` are tables already made from these scores; those at this threshold are used again.
    """
    claims = claims_from(
        plan,
        bounds or {},
        acceptable=acceptable,
        alpha=alpha,
        beta=beta,
        attempts=max_attempts,
        max_subject_rate=max_subject_rate,
    )
    if plan and plan.threshold is not None:
        agree("threshold", threshold, plan.threshold)
        threshold = plan.threshold
    if isinstance(data, ErrorCounts):
        claim = _answered_by(data, claims)
        return [_on_counts(replace(data, error=claim.error), claim, independent)]
    if plan and not data.decisions and plan.higher_is_match not in (None, data.higher_is_match):
        raise InputError("--distance or --similarity contradicts the plan: leave it out")
    threshold = data.threshold_for(threshold)
    ready = {counts.error: counts for counts in counted if counts.threshold == threshold}
    return [
        _on_scores(data, ready.get(c.error) or data.errors(c.error, threshold), c, independent)
        for c in claims
    ]


def overall(verdicts: Iterable[Verdict]) -> str:
    """Return "fail" if any claim fails, "pass" if all pass, and otherwise "continue"."""
    return min((verdict.decision for verdict in verdicts), key=["fail", "continue", "pass"].index)


def _answered_by(counts: ErrorCounts, claims: list[Claim]) -> Claim:
    named = [claim for claim in claims if counts.error in (None, claim.error)]
    alike = named or [claim for claim in claims if (claim.error in PAIRED) != counts.mated]
    if len(alike) != 1:
        raise InputError(
            f"a table of counts answers one claim. This one is of the {counts.name}, and the "
            f"claims are about {', '.join(c.error.upper() for c in claims)}: choose one that it "
            "can answer"
        )
    return alike[0]


def _on_scores(scores: Scores, counts: ErrorCounts, claim: Claim, independent: bool) -> Verdict:
    """Judge one claim, and say what the rows without a score mean for it."""
    rows: Comparisons = getattr(scores, class_of(claim.error))
    lost, absent = len(rows) - rows.acquired, 0
    if not lost or claim.error in TRANSACTIONS:
        return _on_counts(counts, claim, independent)
    if claim.fixed and independent:
        absent = lost
    elif claim.fixed and scores.subjects is not None:
        absent = np.union1d(*subjects_of(rows, claim.error)).size - counts.n_subjects
    verdict = _on_counts(counts, claim, independent, absent)
    note, matters = f"Failures to acquire, left out: {lost:,}.", 2 * lost > len(rows)
    if claim.error in MATED:
        with_them = (verdict.errors + lost) / len(rows)
        note += f" Counted as errors, they make the rate {with_them:.3g}."
        matters |= verdict.rate < claim.bound <= with_them
    share = floor(1000 * rows.acquired / len(rows)) / 10
    caution = f"Only {share:g}% of the attempts were acquired ({rows.acquired:,} of {len(rows):,})."
    cautions = (caution, *verdict.cautions) if matters else verdict.cautions
    return replace(verdict, notes=(note, *verdict.notes), cautions=cautions)


def _on_counts(counts: ErrorCounts, claim: Claim, independent: bool, absent: int = 0) -> Verdict:
    """Judge one claim. A fixed size also counts the ``absent`` subjects, who have no scores."""
    check_counts(counts, independent, "a verdict")
    evidence = Evidence(counts, claim, independent)
    found, n = evidence.at(claim.bound, claim.acceptable), evidence.record.n_subjects + absent
    decision = str(DECISIONS[sides(found, claim.alpha, claim.beta)])
    ceiling = None
    cautions = ["Every row is taken to be from different people."] if independent else []
    if evidence.paired and claim.interval == "subjects":
        ceiling = float(np.max(evidence.record.ceiling))
        if ceiling > (claim.max_subject_rate or 1):
            cautions += [f"A subject exceeds the claimed ceiling of {claim.max_subject_rate:.3g}."]
    proved = evidence.singly or (not evidence.paired and claim.attempts is not None)
    note = (
        f"The chances of a wrong pass and a wrong fail are {'proved' if proved else 'measured'} "
        "for independent subjects, at looks when each one present is complete."
    )
    verdict = Verdict(
        decision=decision,
        n_subjects=n,
        total_subjects=n,
        name=counts.name,
        threshold=counts.threshold,
        bound=claim.bound,
        acceptable=claim.acceptable,
        alpha=claim.alpha,
        beta=claim.beta,
        max_attempts=claim.attempts if evidence.paired else evidence.limit,
        max_subject_rate=ceiling,
        fixed=claim.fixed,
        errors=counts.total_errors,
        attempts=counts.total_attempts,
        rate=counts.rate,
        total_rate=counts.rate,
        upper=evidence.upper(),
        log_evidence=(float(found[0]), float(found[1])),
        more_subjects=evidence.more_subjects() if decision == "continue" else 0,
        paper=_paper(evidence, n),
        proved=proved,
        method="betting on each subject" + ("'s pseudo-value" if evidence.paired else ""),
        notes=(note,),
        cautions=tuple(cautions),
        claim=claim,
        _evidence=evidence,
    )
    return _at_fixed_size(verdict, counts, claim.fixed, independent) if claim.fixed else verdict


def _at_fixed_size(verdict: Verdict, counts: ErrorCounts, size: int, independent: bool) -> Verdict:
    """Put one look at an interval in place of the bets."""
    claim, cautions = verdict.claim, verdict.cautions
    if (more := size - verdict.n_subjects) < 0:
        raise InputError(
            f"the test is fixed at {size:,} subjects, but there are {verdict.n_subjects:,}. A size "
            f"chosen later would void its confidence: keep only the first {size:,}"
        )
    upper, method = one_look(counts, claim, independent, verdict.max_subject_rate)
    one_trial_each = verdict.max_attempts == 1 and (counts.mated or independent)
    exact = one_trial_each and claim.interval not in ("iso", "bootstrap")
    if claim.interval != "subjects" and not exact:
        cautions += (f"The method {claim.interval} can pass a bad matcher too often.",)
    note = (
        f"The confidence is {'exact' if exact else 'approximate'}, for independent subjects and "
        "one look at the planned size."
    )
    return replace(
        verdict,
        decision="continue" if more else "pass" if upper <= claim.bound else "fail",
        upper=upper,
        more_subjects=more,
        proved=exact,
        method=method,
        notes=(note,),
        cautions=cautions,
    )


def one_look(
    counts: ErrorCounts, claim: Claim, independent: bool = False, ceiling: float | None = None
) -> tuple[float, str]:
    """Return the upper limit that a test of fixed size compares with the bound, and its method."""
    if claim.interval == "rule-of-3" and counts.total_errors:
        return 1.0, "the rule of 3 allows no errors"
    found = rate_interval(
        counts,
        confidence_level=1 - claim.alpha,
        alternative="less",
        method=claim.interval,
        independent=independent,
        max_attempts=claim.attempts,
        max_subject_rate=ceiling or claim.max_subject_rate,
        rng=0,  # the same file always gets the same verdict
    )
    return found.high, found.method


def _paper(evidence: Evidence, n: int) -> PaperVerdict:
    claim = evidence.claim
    x, m, pairs = evidence.counts.tally() if evidence.paired else evidence.record[:3]
    ratio = log_ratio(x, m, weights=pairs, delta0=claim.bound, delta1=claim.acceptable)
    return PaperVerdict(str(decision_at(ratio, wald_boundaries(claim.alpha, claim.beta))), n, ratio)
