"""Score distributions, and DET, ROC and CMC curves."""

from collections.abc import Callable, Iterable
from itertools import cycle
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator
from scipy.special import ndtr, ndtri

from biolit.checks import Floats
from biolit.errors import InputError
from biolit.inference.identification import Searches
from biolit.plots.theme import BLUE, GREEN, ORANGE, axes, wrapped
from biolit.result import counted
from biolit.scores.curves import Curve, det_curve
from biolit.scores.scores import Scores
from biolit.scores.selection import at_most, neighbours, sketch

Systems = Scores | Curve | Iterable[Scores | Curve]
Corner = Literal["upper right", "lower right"]

MOST_NAMED = 6  # past this many systems, only the best five have a colour and a name
MOST_BANDS = 3
TICKS = np.array([1e-8, 1e-6, 1e-5, 1e-4, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95])
PLAIN = FuncFormatter(lambda x, _: f"{x:g}" if x >= 1e-4 else f"1e{np.log10(x):.0f}")


class _Line(NamedTuple):
    name: str
    error: float  # the lower, the better the system
    x: Floats
    y: Floats
    band: Floats | None  # x, low and high


def plot_distributions(
    scores: Scores, *, ax: Axes | None = None, threshold: float | None = None
) -> Axes:
    """Draw the share of each class in each bin of scores, on a log axis that shows the tails."""
    classes = [
        ("impostor", scores.impostor, ORANGE),
        ("attack", scores.attack, GREEN),
        ("genuine", scores.genuine, BLUE),
    ]
    classes = [entry for entry in classes if entry[1].acquired]
    if not classes:
        raise InputError("a plot of the distributions needs scores, and there are none")
    ax, edges = axes(ax), _edges([rows.score for _, rows, _ in classes])
    for label, rows, colour in classes:
        counts = np.diff(at_most(rows.score, 1, edges))
        off = rows.acquired - counts.sum()
        bars = ax.stairs(counts / rows.acquired, edges, fill=True, alpha=0.55, color=colour)
        bars.set_label(f"{label} ({rows.acquired:,}{f'; {off:,} off the scale' if off else ''})")
        if label == "attack":  # they lie between the others: only an outline keeps all three clear
            bars.set(fill=False, edgecolor=colour, alpha=1, linewidth=1.8, zorder=2)
    if threshold is not None:
        ax.axvline(threshold, ymax=0.88, color="0.2", ls="--", linewidth=1, label="threshold")
    kind = "similarity" if scores.higher_is_match else "distance"
    ax.set(xlabel=f"{wrapped(scores.name, 44)} ({kind})", ylabel="share of the class", yscale="log")
    ax.set_ylim(top=4)  # room for the legend
    ax.legend(loc="upper right", ncols=4, columnspacing=1, handlelength=1.5)
    return ax


def plot_det(curves: Systems, *, ax: Axes | None = None) -> Axes:
    """Draw FNMR against FMR on probit axes, on which normal scores give straight lines.

    Give ``Scores``, a curve from ``det_curve``, or a list of either. Up to three ``Scores`` with
    subject IDs get 95% bands. Of more than six systems, the five with the lowest EER are named and
    the rest are grey.
    """
    ax = axes(ax)
    probit = (lambda p: ndtri(np.clip(p, 1e-12, 1 - 1e-12)), ndtr)
    ax.set_xscale("function", functions=probit)
    ax.set_yscale("function", functions=probit)
    left, best, worst = _trade_offs(ax, curves, lambda fnmr: fnmr, "upper right")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set(ticks=TICKS, major_formatter=PLAIN, minor_locator=NullLocator())
    ax.set(xlim=(left, 0.5), ylim=(min(best / 2, 0.01), np.clip(1.3 * worst, 0.5, 0.99)))
    ax.set_ylabel("false non-match rate (FNMR)")
    return ax


def plot_roc(curves: Systems, *, ax: Axes | None = None) -> Axes:
    """Draw the true accept rate, 1 − FNMR, against FMR on a log axis. See ``plot_det``."""
    ax = axes(ax)
    left, _, worst = _trade_offs(ax, curves, lambda fnmr: 1 - fnmr, "lower right")
    ax.set(xscale="log", xlim=(left, 1), ylim=(max(0, 0.98 - 1.3 * worst), 1.002))
    ax.xaxis.set_major_formatter(PLAIN)
    ax.set_ylabel("true accept rate (1 − FNMR)")
    return ax


def plot_cmc(searches: Searches | Iterable[Searches], *, ax: Axes | None = None) -> Axes:
    """Draw the share of searches with the mate at each rank or better, from ``identify``.

    Up to three systems get bands. Of more than six, the five best at rank 1 are named.
    """
    systems = [searches] if isinstance(searches, Searches) else list(searches)
    ax, lines = axes(ax), []
    for system in systems:
        band = None
        if len(systems) <= MOST_BANDS:
            ranks = np.unique(np.geomspace(1, system.n_gallery, 30).round())
            band = system.to_frame(ranks.tolist())[["rank", "low", "high"]].to_numpy().T
        ranks = np.arange(1.0, system.n_gallery + 1)
        lines.append(_Line(system.found.name, 1 - system.cmc[0], ranks, system.cmc, band))
    _draw(ax, lines, "lower right")
    ax.set(xscale="log", xlabel="rank", ylabel="share of searches with the mate found")
    ax.xaxis.set(major_formatter=PLAIN, minor_formatter="")
    ax.margins(x=0)
    return ax


def _edges(classes: list[Floats]) -> Floats:
    """Return about 60 bins. A code such as -1e308, far from all else, must not take them over."""
    seen = np.unique(np.concatenate([sketch(score, 1) for score in classes]).astype(float))
    seen = seen[np.abs(seen) < 1e30]
    first, third = np.quantile(seen, [0.25, 0.75], method="nearest") if seen.size else (0, 0)
    reach = np.float64(1000 * (third - first) or 1e30)
    low, high = neighbours(classes, 1, first - reach)[1], neighbours(classes, 1, third + reach)[0]
    low, high = (low, high) if low <= high else (0, 0)
    if low == high or (seen % 1 == 0).all():
        width = (high - low) // 60 + 1  # as many whole scores in every bin, or the plot has teeth
        return low - 0.5 + width * np.arange((high - low) // width + 2)
    return np.linspace(np.nextafter(low, -np.inf), high, 61)


def _trade_offs(
    ax: Axes, systems: Systems, height: Callable[[Floats], Floats], corner: Corner
) -> tuple[float, float, float]:
    """Draw curves and bands. Return the least FMR worth showing, and the range of FNMRs shown."""
    given = [systems] if isinstance(systems, Scores | Curve) else list(systems)
    if not all(isinstance(system, Scores | Curve) for system in given):
        raise InputError("a curve is drawn from Scores, from det_curve, or from a list of either")
    banded = len(given) <= MOST_BANDS
    curves = [s if isinstance(s, Curve) else det_curve(s, band=banded, rng=0) for s in given]
    lines = []
    for curve in curves:
        band = None
        if curve.band_fmr is not None and curve.low is not None and curve.high is not None:
            band = np.array([curve.band_fmr, height(curve.low), height(curve.high)])
        eer = np.interp(0, curve.fnmr - curve.fmr, curve.fmr)
        lines.append(_Line(curve.name, eer, curve.fmr, height(curve.fnmr), band))
    _draw(ax, lines, corner)
    ax.set_xlabel("false match rate (FMR)")
    left = min(0.01, *(curve.fmr[curve.fmr > 0].min() for curve in curves))
    fnmr = np.concatenate([np.interp([left, 0.5], c.fmr[::-1], c.fnmr[::-1]) for c in curves])
    least = min(curve.fnmr[curve.fnmr > 0].min() for curve in curves)
    return left, max(fnmr.min(), least), fnmr.max()


def _draw(ax: Axes, lines: list[_Line], corner: Corner) -> None:
    """Draw each named line in its own colour and style, over the others in grey."""
    if not lines:
        raise InputError("there are no systems to draw")
    rest = []
    if len(lines) > MOST_NAMED:
        ranked = sorted(lines, key=lambda line: line.error)
        lines, rest = ranked[: MOST_NAMED - 1], ranked[MOST_NAMED - 1 :]
    handles, labels = [], [wrapped(line.name, 44) for line in lines]
    for line, style in zip(lines, cycle(["-", "--", "-.", ":"])):
        handles += ax.plot(line.x, line.y, linestyle=style)
        if line.band is not None and (not rest or line is lines[0]):
            ax.fill_between(*line.band, color=handles[-1].get_color(), alpha=0.18, linewidth=0)
    if rest:
        grey = [ax.plot(line.x, line.y, color="0.75", linewidth=0.7, zorder=1.5) for line in rest]
        handles += grey[0]
        labels.append(counted(len(rest), "other"))
    ax.legend(handles, labels, loc=corner, frameon=bool(rest), edgecolor="none")
