"""Who causes the errors: subjects and groups."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, PercentFormatter

from biolit import checks
from biolit.errors import InputError
from biolit.inference.conditions import ConditionRates, RejectCurve
from biolit.inference.groups import GroupRates
from biolit.plots.theme import BLUE, GREY, ORANGE, RED, axes, literal, wrapped
from biolit.result import counted
from biolit.scores.counts import ErrorCounts

# Each is a marker, its colour and its filling.
MARKS = {"apart": ("D", RED, RED), "usual": ("o", BLUE, BLUE), "worse": ("o", GREY, "white")}


def plot_zoo(
    genuine: ErrorCounts, impostor: ErrorCounts, *, ax: Axes | None = None, label: int = 0
) -> Axes:
    """Plot each subject's own false match rate against its false non-match rate.

    Subjects who share a point make it larger. ``label`` names that many of the subjects with the
    most errors of each kind; by default no ID is shown.
    """
    if genuine.subjects is None or impostor.subjects is None:
        raise InputError("a zoo plot needs subject IDs")
    if not genuine.mated or impostor.mated:
        raise InputError("a zoo plot takes the genuine counts first, and then the impostor counts")
    ids, *places = np.intersect1d(
        genuine.subjects.astype(str), impostor.subjects.astype(str), True, return_indices=True
    )
    ax, label = axes(ax), checks.whole("label", label, least=0)
    totals = [
        np.array(c.by_subject())[:, i] for c, i in zip((genuine, impostor), places, strict=True)
    ]
    y, x = (errors / attempts for errors, attempts in totals)
    points, number = np.unique_counts(x + 1j * y)
    size = 12 * np.minimum(np.sqrt(number), 30)
    ax.scatter(points.real, points.imag, size, color=BLUE, alpha=0.45, linewidths=0)
    for counts, rates, side, line in (
        (impostor, x, "x", ax.axvline),
        (genuine, y, "y", ax.axhline),
    ):
        line(counts.rate, color=GREY, linestyle="--", linewidth=1)
        # The axis is logarithmic, apart from a short stretch that makes room for zero.
        least = 10 ** np.floor(np.log10(1.2 * rates.min(initial=1, where=rates > 0)))
        getattr(ax, f"set_{side}scale")("symlog", linthresh=least, linscale=0.4)
        getattr(ax, f"set_{side}lim")(-0.4 * least, max(1.6 * rates.max(initial=0), least))
        getattr(ax, f"{side}axis").set_major_formatter("{x:g}")
        ax.set(**{f"{side}label": f"Subject's own {counts.name} (dashed: pooled)"})
    for i in {i for e, _ in totals for i in np.argsort(-e, kind="stable")[:label] if e[i]}:
        ax.annotate(literal(ids[i]), (x[i], y[i]), (4, 3), textcoords="offset points", size="small")
    worst = [np.count_nonzero(r > 3 * c.rate) for r, c in ((y, genuine), (x, impostor))]
    ax.set_title(
        f"Of {counted(ids.size, 'subject')} with both rates, "
        f"{counted(int(worst[0]), 'has', 'have')} over three times\n"
        f"the pooled {genuine.name}, and {worst[1]:,} over three times the pooled {impostor.name}"
    )
    return ax


def plot_concentration(counts: Sequence[ErrorCounts], *, ax: Axes | None = None) -> Axes:
    """Plot the share of errors due to the subjects with the most, for one or two rates.

    A false match is shared between its two subjects.
    """
    ax, found = axes(ax), []
    for each, colour in zip(counts, (BLUE, ORANGE), strict=False):
        if each.total_errors:
            errors = np.r_[0, np.sort(each.by_subject()[0])[::-1].cumsum()]
            share = np.linspace(0, 1, 1001)
            curve = np.interp(share, np.linspace(0, 1, errors.size), errors / errors[-1])
            ax.plot(share, curve, color=colour, label=each.name)
            found.append(f"{curve[100]:.0%} of the {each.name}")
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1, label="Equal shares")
    ax.legend(loc="lower right")
    ax.set(xlabel="Share of subjects, most errors first", ylabel="Share of errors")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    title = f"The tenth of subjects with the most errors account for\n{' and '.join(found)}"
    ax.set_title(title if found else "There are no errors")
    return ax


def plot_groups(result: GroupRates, error: str = "fnmr", *, ax: Axes | None = None) -> Axes:
    """Plot each group's rate and interval. A group that differs from the rest is a red diamond."""
    rows = result.table[result.table.error == checks.choice("error", error, result.pvalues)]
    name = "Within-group FMR" if error == "fmr" else error.upper()
    ax, apart = _rates(rows, name, result.confidence_level, ax), (rows.differs != "").sum()
    finding = f"{apart} of {len(rows)} groups" if apart else "no group"
    ax.set_title(f"{error.upper()} by {wrapped(result.by, 40)}: {finding} shown to differ")
    ax.set_ylabel("Group (subjects)")
    return ax


def plot_conditions(result: ConditionRates, error: str = "fnmr", *, ax: Axes | None = None) -> Axes:
    """Plot the rate and its interval under each condition."""
    table = result.table.rename(columns={"condition": "group"}).assign(differs="")
    rows = table[table.error == checks.choice("error", error, set(table.error))]
    ax = _rates(rows, error.upper(), result.confidence_level, ax)
    span = f"{rows.rate.min():.2g} to {rows.rate.max():.2g}"
    ax.set_title(f"{error.upper()} by {wrapped(result.by, 40)}: from {span}")
    ax.set_ylabel("Condition (subjects)" if rows.subjects.notna().any() else "Condition")
    return ax


def plot_error_against_reject(result: RejectCurve, *, ax: Axes | None = None) -> Axes:
    """Plot the FNMR as the worst samples are discarded, beside the best that could be done."""
    ax, rows = axes(ax), result.table
    first, last, share = rows.iloc[0], rows.iloc[-1], np.linspace(0, rows.rejected.max(), 200)
    band = f"By {wrapped(result.by, 40)}, with {result.confidence_level * 100:g}% intervals"
    ax.fill_between(rows.rejected, rows.low, rows.high, color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(rows.rejected, rows.rate, ".-", color=BLUE, label=band)
    best = np.maximum(first.rate - share, 0) / (1 - share)
    ax.plot(share, best, "--", color=GREY, label="If just the errors were discarded")
    ax.set(xlabel="Genuine comparisons discarded, worst first", ylabel="FNMR of the rest")
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_title(
        f"Discarding {last.rejected:.0%} takes the FNMR from {first.rate:.2g} to {last.rate:.2g}"
    )
    ax.legend()
    return ax


def plot_intervals(rows: pd.DataFrame, *, ax: Axes) -> Axes:
    """Draw each row's ``estimate`` from ``low`` to ``high``, by its ``label``, from the top down.

    A column ``mark`` may give each row one of the ``MARKS``.
    """
    marks = rows.get("mark", pd.Series("usual", rows.index)).to_numpy()
    lines = rows.label.str.count("\n").to_numpy() + 1
    place = lines.cumsum() - lines / 2
    ax.hlines(place, rows.low, rows.high, [MARKS[mark][1] for mark in marks])
    for mark, (marker, colour, face) in MARKS.items():
        ax.plot(rows.estimate[marks == mark], place[marks == mark], marker, color=colour, mfc=face)
    ax.set_yticks(place, rows.label)
    ax.set_ylim(lines.sum(), 0)
    return ax


def height(labels: pd.Series) -> float:
    """Return inches enough for a plot of intervals with these labels."""
    return 1.4 + 0.2 * sum(wrapped(label).count("\n") + 1 for label in labels.unique())


def _rates(rows: pd.DataFrame, name: str, level: float, ax: Axes | None) -> Axes:
    """Draw each group's rate and interval, highest first, on a logarithmic axis."""
    rows = rows.sort_values("rate", kind="stable")[::-1]
    ax = ax or plt.subplots(figsize=(7, height(rows.group) + 0.1 * len(rows)))[1]
    labels = []
    for row in rows.itertuples():
        facts = [f"{row.subjects:,}"] if row.subjects else []
        facts += [] if row.errors else ["no errors"]
        labels.append(f"{wrapped(row.group)} ({'; '.join(facts)})" if facts else wrapped(row.group))
    left = min(rows.high.min() / 10, rows.low.where(rows.low > 0).clip(rows.rate / 30).min() / 1.3)
    rows = rows.assign(
        label=labels, estimate=rows.rate.where(rows.rate > 0), low=rows.low.clip(left)
    )
    plot_intervals(rows.assign(mark=np.where(rows.differs == "", "usual", "apart")), ax=ax)
    ax.axvline(rows.errors.sum() / rows.attempts.sum(), color=GREY, linestyle="--", linewidth=1)
    ax.set(xscale="log", xlim=(left, 1.3 * rows.high.max()))
    ax.set_xlabel(f"{name}, with {level * 100:g}% interval (dashed: pooled)")
    decades = np.log10(rows.high.max() / left)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.7 else (1,)))
    ax.xaxis.set(major_formatter="{x:g}", minor_formatter="")
    return ax
