"""Figures of the paper's sequential test."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from biolit.plots.theme import BLUE, GREY, RED, axes, literal
from biolit.sequential.runs import Runs
from biolit.sequential.wald import SequentialTest

COLOURS = {"pass": BLUE, "fail": RED, "continue": GREY}
MARKERS = {"pass": "v", "fail": "^", "continue": "o"}


def plot_paths(tests: Sequence[SequentialTest], *, ax: Axes | None = None) -> Axes:
    """Draw the log ratio of each test, pair by pair, between the boundaries of the first."""
    ax, few = axes(ax), len(tests) <= 5
    for test in tests:
        colour, path = COLOURS[test.decision], np.append(0, test.log_ratio)
        ax.plot(path, color=colour, linewidth=1.5 if few else 0.8, alpha=1 if few else 0.6)
        ax.plot(test.n_pairs, path[-1], MARKERS[test.decision], color=colour)
    for level, name in zip(tests[0].boundaries, ("pass", "fail"), strict=True):
        ax.axhline(level, color=COLOURS[name], linestyle="--", linewidth=1)
        label = f" {name}\n {level:+.2f}"
        ax.text(1, level, label, va="center", transform=ax.get_yaxis_transform())
    ax.set(xlabel="Pairs tested", ylabel="Log likelihood ratio, δ₀ against δ₁", xlim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    return ax


def plot_stopping_times(
    runs: Mapping[str, Runs], *, n_fixed: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the share of each set of runs that has stopped by each size, and the fixed size."""
    ax = axes(ax)
    for label, each in runs.items():
        sizes, counts = np.unique(each.n_pairs, return_counts=True)
        ax.ecdf(sizes, weights=counts, label=literal(label))
    ax.legend(loc="upper left")
    if n_fixed is not None:
        ax.axvline(n_fixed, color="0.3", linestyle="--", linewidth=1)
        ax.annotate(f" fixed size, {n_fixed:,}", (n_fixed, 0.02))
    ax.set(xscale="log", xlabel="Pairs tested", ylabel="Runs that have stopped", ylim=(0, 1.02))
    low, high = ax.get_xlim()
    ax.set_xlim(min(low, high / 10), high)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if high < 1000 * low else (1,)))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax
