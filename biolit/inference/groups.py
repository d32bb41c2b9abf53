"""Error rates by group of subjects, such as a demographic one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import TypeAlias

import numpy as np
import pandas as pd

from biolit import checks
from biolit.checks import Ints, Seed
from biolit.errors import InputError
from biolit.inference.categories import NOT_LISTED, categories
from biolit.inference.group_differences import N_RESAMPLES, stand_apart
from biolit.inference.intervals import MEASURES, check_retries, genuine_limits, impostor_limits
from biolit.result import Table
from biolit.scores.counting import pairs_of
from biolit.scores.counts import Names, id_text
from biolit.scores.pairs import add_by_subject
from biolit.scores.scores import Scores
from biolit.scores.subjects import shared_threshold

Groups: TypeAlias = pd.DataFrame | pd.Series | Mapping[str, object]
Limits = Callable[[Ints, Ints], tuple[float, float, str]]
METHOD = "each group against the others, by permuting subjects"


@dataclass(frozen=True, eq=False)
class GroupRates(Table):
    """Rates for each group of the attribute ``by``, at one ``threshold`` (``threshold_text``).

    ``table`` has a row for each ``error`` and ``group``, with ``subjects``, ``errors``,
    ``attempts``, ``rate``, and an interval from ``low`` to ``high`` that holds for that row alone.
    Its FMR is within the group. ``pvalue`` tests the group against the others, and is adjusted for
    the number of groups; ``differs`` is ``"higher"`` or ``"lower"`` for a group that stands apart.
    ``across`` has the FMR between each ``group`` and ``other`` group.

    ``pvalues`` tests, for each error, that all groups share one rate; ``pvalue`` tests that they do
    for every error. ``not_listed`` subjects had no group, and form one of their own.
    """

    across: pd.DataFrame
    pvalues: dict[str, float]
    pvalue: float
    by: str
    threshold: float
    confidence_level: float
    not_listed: int
    threshold_text: str


def rates_by_group(
    scores: Scores,
    groups: Groups,
    *,
    by: str | Sequence[str] | None = None,
    threshold: float | None = None,
    fmr: float = 0.01,
    confidence_level: float = 0.95,
    max_attempts: int | None = None,
    rng: Seed = 0,
) -> GroupRates:
    """Return FNMR by group and FMR within and across groups, with intervals and tests.

    ``groups`` is a table with one row a subject (its ID in the index, or a column ``subject``), or
    a mapping from ID to group. ``by`` names its column, or several to cross; at most 60 groups.
    More than ten different numbers, such as ages, are cut into bands; capitals make no difference.
    All groups share ``threshold``, which by default is where the overall FMR meets ``fmr``.
    FRR is added if there are transactions or failures to acquire, unless the log stopped at a match
    that this threshold rejects. ``max_attempts`` is as for ``rate_interval``, and ``rng`` seeds
    the permutations.
    """
    level = checks.probability("confidence_level", confidence_level)
    if not isinstance(scores, Scores) or scores.subjects is None:
        raise InputError("rates by group need Scores with subject IDs, as from read_scores")
    labels, by = group_labels(groups, by, scores.subjects)
    group, names = categories(labels, by, bands=False)
    threshold = shared_threshold(scores, threshold, fmr)
    tail, generator = (1 - level) / 2, np.random.default_rng(rng)
    rows, across = [], []

    def add(error: str, cells: list[Ints], limits: Limits, noise: float | None = None) -> None:
        found = {name: cell for name, cell in zip(names, cells, strict=True) if cell.any()}
        pvalues, differs = stand_apart(list(found.values()), noise, 1 - level, generator)
        for (name, cell), p, side in zip(found.items(), pvalues, differs, strict=True):
            rows.append((error, name, *_measures(error, cell, limits), p, side))

    for error in _genuine_errors(scores, threshold):
        counts, allowed = scores.errors(error, threshold), None
        if error == "fnmr":
            allowed = counts.check_limit(max_attempts)
            check_retries(counts, allowed)
        totals = np.array(counts.by_subject())
        own = group[labels.index.get_indexer(counts.subjects)]
        cells = [totals[:, own == g] for g in range(len(names))]
        add(error, cells, partial(genuine_limits, tail=tail, allowed=allowed))
    if scores.impostor.acquired:
        totals, pair, noise = _by_partner_group(scores, threshold, group)
        limits = partial(impostor_limits, pair=pair, tail=tail)
        members = [np.flatnonzero(group == g) for g in range(len(names))]
        of_group = [totals.take(who, axis=2) for who in members]
        add("fmr", [own[:, g] for g, own in enumerate(of_group)], limits, noise)
        for g, h in combinations(range(len(names)), 2):
            cell = np.hstack([of_group[g][:, h], of_group[h][:, g]])
            if cell.any():
                across.append((names[g], names[h], *_measures("fmr", cell, limits)))

    table = pd.DataFrame(rows, columns=["error", "group", *MEASURES, "pvalue", "differs"])
    between = pd.DataFrame(across, columns=["group", "other", *MEASURES])
    least = table.groupby("error", sort=False).pvalue.min()
    text, not_listed = scores.threshold_text(threshold), int((labels == NOT_LISTED).sum())
    lines = [f"Rates by {by} at threshold {text} ({METHOD}).", *_findings(table, between)]
    if not_listed:
        lines.append(f"Subjects with no group: {not_listed:,}, shown as {NOT_LISTED}.")
    return GroupRates(
        table=table,
        across=between,
        pvalues=least.to_dict(),
        pvalue=float(np.minimum(least.count() * least.min(), 1)),
        by=by,
        threshold=threshold,
        threshold_text=text,
        confidence_level=level,
        not_listed=not_listed,
        method=METHOD,
        text="\n".join(lines).replace(f"({NOT_LISTED})", NOT_LISTED),
    )


def group_labels(
    groups: Groups, by: str | Sequence[str] | None, subjects: Names
) -> tuple[pd.Series, str]:
    """Return the group of each subject, and the attribute's name."""
    if not pd.api.types.is_list_like(groups):
        raise InputError("groups must be a table or a mapping; for a file, use read_groups")
    if not isinstance(groups, pd.DataFrame):
        series = pd.Series(groups)
        groups = series.to_frame(series.name or "group")
    table = groups.set_index("subject") if "subject" in groups else groups
    columns = list(table) if by is None else np.atleast_1d(by).tolist()
    if not columns or (by is None and len(columns) > 1) or not set(columns) <= set(table):
        raise InputError(f"by must name columns of groups, which has {list(table)}; not {by!r}")
    ids = id_text(table.index) if table.index.dtype.kind == "f" else table.index.astype(str)
    table = table[columns].set_axis(ids).replace("", None).dropna()
    table = table[pd.Index(subjects).get_indexer(table.index) >= 0]  # isin is far slower on text
    if table.empty:
        raise InputError(
            f"groups lists none of the scores' subjects, such as {subjects[0]!r}: put their IDs, "
            "as text, in its index or in a column named subject"
        )
    found = (categories(table[column], column) for column in columns)
    first, *others = (pd.Series(names[codes], table.index) for codes, names in found)
    for other in others:
        first = first + ", " + other.to_numpy()
    if first.index.has_duplicates and (kinds := first.groupby(level=0).nunique()).max() > 1:
        raise InputError(f"groups puts subject {kinds.idxmax()!r} in more than one group")
    labels = first[~first.index.duplicated()].reindex(subjects).fillna(NOT_LISTED)
    return labels, " and ".join(map(str, columns))


def _genuine_errors(scores: Scores, threshold: float) -> Iterator[str]:
    """Yield FNMR and FRR where they are known, but FRR only if it can differ."""
    rows = scores.genuine
    if rows.acquired:
        yield "fnmr"
    can_differ = rows.transaction is not None or rows.acquired < len(rows)
    if can_differ and not np.isnan(scores.at_threshold(threshold).frr):
        yield "frr"


def _by_partner_group(scores: Scores, threshold: float, group: Ints) -> tuple[Ints, float, float]:
    """Return the false matches and attempts by partner's group and subject.

    Also return the attempts of the pair behind a random attempt, and the squared residuals of the
    pairs within groups, for each of their attempts.
    """
    rows, n, higher = scores.impostor, group.size, scores.higher_is_match
    totals: Ints = np.zeros((2, (group.max() + 1) * n), np.int32 if len(rows) < 2**30 else np.int64)
    squares, sums, products = 0.0, np.zeros(2), np.zeros((2, 2))
    for first, second, x, m in pairs_of(
        rows, n, threshold, error="fmr", higher_is_match=higher, ordered=False
    ):
        cells = first + n * group[second], second + n * group[first]
        add_by_subject(totals[0], x, *cells)
        add_by_subject(totals[1], m, *cells)
        squares += m @ m.astype(float)
        within = np.array([x, m], float).compress(group[first] == group[second], axis=1)
        sums += within.sum(1)
        products += within @ within.T
    errors, attempts = sums[0], max(sums[1], 1)
    residual = np.array([1, -errors / attempts])
    noise = residual @ products @ residual / attempts
    return totals.reshape(2, -1, n), squares / rows.acquired, noise


def _measures(error: str, cell: Ints, limits: Limits) -> tuple[float, ...]:
    """Return the ``MEASURES`` of subjects' errors and attempts. Two impostors share each one."""
    x, m = cell.compress(cell[1] > 0, axis=1).astype(np.int64)
    low, high, _ = limits(x, m)
    sharing = 2 if error == "fmr" else 1
    return x.size, x.sum() // sharing, m.sum() // sharing, x.sum() / m.sum(), low, high


def _findings(table: pd.DataFrame, across: pd.DataFrame) -> Iterator[str]:
    for error, rows in table.groupby("error", sort=False):
        name = "Within-group FMR" if error == "fmr" else str(error).upper()
        ordered = rows.sort_values("rate", kind="stable")
        best, worst, p = ordered.iloc[0], ordered.iloc[-1], rows.pvalue.min()
        if len(rows) == 1:
            yield f"{name} is {best.rate:.3g}, with only one group to measure."
            continue
        than = " than the rest" if len(rows) > 2 else ""
        sides = rows[rows.differs != ""].groupby("differs").group
        apart = "; ".join(f"{side}{than} for {', '.join(names)}" for side, names in sides)
        finding = f"It is {apart}" if apart else "No difference is shown"
        sign = "≤" if p <= 1 / (N_RESAMPLES + 1) else "="
        yield (
            f"{name} runs from {best.rate:.3g} ({best.group}) to {worst.rate:.3g} "
            f"({worst.group}). {finding} (p {sign} {p:.2g})."
        )
    if len(across):
        top = across.loc[across.rate.idxmax()]
        who = f" ({top.group} against {top.other})" if top.errors else ""
        yield f"The highest FMR across two groups is {top.rate:.3g}{who}."
