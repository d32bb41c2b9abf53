"""Two or more systems on the same comparisons."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from biolit.checks import Floats, Seed
from biolit.inference.metrics import Metric, digits, metric_named
from biolit.result import Interval, Table, counted
from biolit.scores.alignment import Systems, aligned, named
from biolit.scores.scores import Scores
from biolit.scores.selection import below_all
from biolit.scores.subject_bootstrap import Resampler
from biolit.scores.weighted import Weighted, cuts_at, differences


@dataclass(frozen=True)
class Difference(Interval):
    """Two systems' ``estimates`` of the metric that ``label`` names.

    ``difference`` is the first minus the second, and lies between ``low`` and ``high``. ``better``
    names a system if that interval excludes zero. ``pvalue`` is two-sided, and never under
    2 / (``n_resamples`` + 1). ``fmr`` is the target, if any. ``notes`` are cautions on the data.
    """

    names: tuple[str, str]
    estimates: tuple[float, float]
    difference: float
    pvalue: float
    fmr: float | None
    n_resamples: int
    label: str
    better: str | None

    def __str__(self) -> str:
        (a, b), (x, y), shown = self.names, self.estimates, digits(self.label)
        finding = f"So {self.better} is" if self.better else "The data do not show which is"
        relation = "≤" if self.pvalue <= 2 / (self.n_resamples + 1) else "="
        return self._sentence(
            f"The {self.label} is {x:.{shown}g} for {a} and {y:.{shown}g} for {b}. "
            f"{finding} better: the difference is {self.difference:.3g}",
            aside=f"; p {relation} {self.pvalue:.2g}",
        )


@dataclass(frozen=True, eq=False)
class Ranking(Table):
    """Systems from the ``best`` down, by the metric that ``label`` names.

    ``table`` has each ``system``'s ``estimate`` from ``low`` to ``high``, and its ``difference``
    from the best. ``tied`` names those that cannot be told from the best, itself included. That
    rests on each ``pvalue``, which allows for the number of systems; the intervals hold one at a
    time. ``notes`` are cautions on the data.
    """

    best: str
    tied: tuple[str, ...]
    label: str
    notes: tuple[str, ...]


def compare(
    a: Scores,
    b: Scores,
    *,
    metric: str = "fnmr_at_fmr",
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    rng: Seed = None,
    independent: bool = False,
    **settings: float,
) -> Difference:
    """Test whether two systems differ in a metric, and bound the difference.

    They must hold the same comparisons, in any order. A genuine comparison with no score counts as
    a rejection. The metrics, their ``settings`` (``fmr``, ``fnmr``, ``p_target``, ``cost_miss``,
    ``cost_false_match``) and the other options are those of ``metric_interval``.
    """
    chosen = metric_named(metric, **settings)
    resampler = Resampler(a, confidence_level, n_resamples, rng, independent)
    systems = aligned([a, b], rows=independent)
    names = (a.name, b.name) if a.name != b.name else ("the first system", "the second system")
    systems, notes = _with_failures(named(dict(zip(names, systems, strict=True))), chosen)
    estimates = {scores: chosen.exact(scores) for scores in systems}
    test = _PairedTest(estimates, chosen, resampler)
    x, y = estimates.values()
    low, high = test.limits()
    winner = names[0] if chosen.sign * x < chosen.sign * y else names[1]
    return Difference(
        names=names,
        estimates=(x, y),
        difference=x - y,
        low=low,
        high=high,
        pvalue=test.pvalue,
        fmr=chosen.fmr,
        confidence_level=resampler.level,
        n_resamples=resampler.n_resamples,
        method=f"paired {resampler.method}",
        notes=notes,
        label=chosen.label,
        better=winner if test.evidence > test.margin else None,
    )


def rank_systems(
    systems: Systems,
    *,
    metric: str = "fnmr_at_fmr",
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    rng: Seed = None,
    independent: bool = False,
    **settings: float,
) -> Ranking:
    """Rank systems by a metric, and find those that cannot be told from the best.

    ``systems`` is a list, or a mapping from names; the options are those of ``compare``. The best
    was picked by looking at every pair, so the p-values are adjusted by Tukey's method. With no
    subject IDs there is an order, but no interval or test, and so all are tied.
    """
    chosen = metric_named(metric, **settings)
    given = named(systems)
    resampler = Resampler(given[0], confidence_level, n_resamples, rng, independent)
    if resampler.known:
        given = aligned(given, rows=independent)
    given, notes = _with_failures(given, chosen)
    estimates = {scores: chosen.exact(scores) for scores in given}
    ranked = sorted(given, key=lambda scores: chosen.sign * estimates[scores])
    best, method = ranked[0], resampler.method
    rows = [{"system": scores.name, "estimate": estimates[scores]} for scores in ranked]
    table = pd.DataFrame(rows).assign(low=np.nan, high=np.nan)
    table = table.assign(difference=table.estimate - estimates[best], pvalue=np.nan)
    if resampler.known:
        table[["low", "high"]] = [chosen.limits(s, estimates[s], resampler) for s in ranked]
        pairs = ({other: estimates[other], best: estimates[best]} for other in ranked[1:])
        tests = (_PairedTest(pair, chosen, resampler) for pair in pairs)
        table["pvalue"] = [np.nan] + [test.adjusted(len(given)) for test in tests]
        method = f"paired {method}, adjusted for {len(given)} systems"
    table["tied"] = ~(table.pvalue < 1 - resampler.level)
    tied = tuple(table.system[table.tied])
    finding = "Every other is shown to be worse"
    if len(tied) > 1:
        finding = f"{', '.join(tied[1:])} cannot be told from it"
    opening = f"Of {len(given)} systems, {best.name} has the best {chosen.label}"
    text = " ".join([f"{opening}, {estimates[best]:.4g}. {finding} ({method}).", *notes])
    return Ranking(best.name, tied, chosen.label, notes, table=table, method=method, text=text)


def _with_failures(systems: list[Scores], metric: Metric) -> tuple[list[Scores], tuple[str, ...]]:
    """Put each missing genuine score below all others, so that withholding it gains nothing."""
    filled, notes = [], []
    for scores in systems:
        scores.need(f"the {metric.label}")
        rows = scores.genuine
        if lost := len(rows) - rows.acquired:
            worst = below_all([rows.score, scores.impostor.score], scores.sign)
            rows = replace(rows, score=np.nan_to_num(rows.score, nan=worst))
            failures = counted(lost, "failure to acquire", "failures to acquire")
            notes.append(f"{scores.name} has {failures}, counted as rejected.")
        filled.append(replace(scores, genuine=rows))
        notes += metric.notes(filled[-1])
    return filled, tuple(dict.fromkeys(notes))


class _PairedTest:
    """The ``pvalue`` of a difference. It is a finding if its ``evidence`` exceeds a ``margin``."""

    def __init__(self, estimates: dict[Scores, float], metric: Metric, resampler: Resampler):
        (a, x), (b, y) = estimates.items()
        self.metric, self.resampler, self.difference = metric, resampler, x - y
        rungs = metric.rungs([x, y], max(a.impostor.acquired, b.impostor.acquired), resampler)
        cuts = [metric.loss or cuts_at(s, rungs) for s in (a, b)]  # before tables take room
        self.a = Weighted(a, resampler, cuts[0], paired=True)
        self.b = Weighted(b, resampler, cuts[1], paired=True)
        at_equal, self.null, self.error = differences(self.a, self.b, rungs, metric.statistic)
        # Ties can add to a difference or hide one. The evidence is what holds at equal FMRs too.
        agreed = np.sign(self.difference) * metric.sign * at_equal
        self.evidence = float(np.clip(agreed, 0, abs(self.difference)))
        rounding = 1e-5 * (max(x, y) if metric.sign > 0 else 1 - min(x, y))
        self.pvalue, self.margin = _mid_p(self.evidence, self.null, resampler, rounding)

    def adjusted(self, k: int) -> float:
        """Return Tukey's p-value: how often some two of ``k`` equal systems differ so much."""
        if k == 2:  # there is one pair, and its own p-value is exact
            return self.pvalue
        from scipy.stats import studentized_range  # it is slow to load

        z = self.evidence / max(np.sqrt(np.mean(self.null**2)), 1e-30)
        freedom = max(self.resampler.size - 1, 1)  # the standard error is estimated from the units
        return max(self.pvalue, float(studentized_range.sf(z * np.sqrt(2), k, freedom)))

    def limits(self) -> tuple[float, float]:
        """Return the paired bootstrap's limits, moved to exclude zero just when the test does."""
        a, b, metric, resampler = self.a, self.b, self.metric, self.resampler
        size, way = abs(self.difference), -1 if self.difference < 0 else 1
        drawn = size + way * metric.sign * self.error
        # One more comparison, on which they disagree, keeps the interval open if they ever do.
        rows = a.scores.impostor if metric.fnmr else a.scores.genuine
        unseen = resampler.rng.standard_exponential(drawn.size) / len(rows)
        if np.array_equal(a.errors, b.errors) and np.array_equal(a.excess, b.excess):
            unseen[:] = 0
        near, far = map(float, resampler.limits(drawn - unseen, drawn + unseen))
        beyond = self.evidence - self.margin
        # A finding's margin runs from the test's, at zero, to the bootstrap's, at the estimate.
        near = size * beyond / (beyond + max(size - near, 0)) if beyond > 0 else min(near, beyond)
        low, high = sorted(way * end + 0.0 for end in (near, max(far, size)))
        return (low, high) if metric.loss else (max(low, -1.0), min(high, 1.0))


def _mid_p(size: float, null: Floats, resampler: Resampler, tie: float) -> tuple[float, float]:
    """Return the mid-p value of a difference, and the margin that it must exceed to be a finding.

    Ties count half, except that the arrangement of the units which was seen counts in full.
    """
    null = np.where(np.abs(np.abs(null) - size) <= tie, size, np.abs(null))
    values = np.unique(np.r_[0, size, null])
    null.sort()
    below = (null.searchsorted(values, "left") + null.searchsorted(values, "right")) / 2
    tails = np.where(values > tie, 1 - below / (null.size + 1) + 0.5**resampler.size, 1)
    tails = tails.clip(2 / (null.size + 1), 1)
    margin = np.interp(1 - resampler.level, tails[::-1], values[::-1])
    return float(tails[values == size][0]), float(margin)
