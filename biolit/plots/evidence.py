"""The evidence behind a verdict."""

from math import log
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from biolit.plots.theme import BLUE, ORANGE, axes
from biolit.result import counted
from biolit.verdicts.verdict import Verdict


def plot_evidence(verdict: Verdict, ax: Axes | None = None) -> Axes:
    """Draw the evidence at each look or, without times, against each possible rate.

    A test of fixed size does not use that evidence, so its rate is drawn beside the bound.
    """
    ax = axes(ax)
    (_one_look if verdict.fixed else _evidence)(verdict, ax)
    finding = f"{verdict.decision.capitalize()}: the {verdict.brief}"
    ax.set_title(fill(finding, 60))
    return ax


def _one_look(v: Verdict, ax: Axes) -> None:
    top = v.rate if v.more_subjects or v.upper == 1 else v.upper  # no limit holds before the end
    ax.errorbar(v.rate, 0, xerr=[[0.0], [top - v.rate]], color=BLUE, marker="o", capsize=5)
    ax.axvline(v.bound, color=ORANGE, linestyle="--", label=f"the bound, {v.bound:g}")
    limit = ", and its upper limit" if top > v.rate else ""
    label = f"{v.name} of {counted(v.n_subjects, 'subject')}{limit}"
    ax.set(xlabel=label, xlim=(0, 1.2 * max(top, v.bound)), yticks=[])
    ax.legend()


def _evidence(v: Verdict, ax: Axes) -> None:
    needed, reach = (1 / v.alpha, 1 / v.beta), 30 / min(v.alpha, v.beta)
    labels = f"that the {v.name} is below ", f"that the {v.name} is above "
    if v.looks.size > 1:
        x, path = v.looks.astype(float), v.path
        ends = f"{v.bound:g} (pass)", f"{v.acceptable:g} (fail)"
        marks = [x[-1]] * 2
        ax.set(xlabel="Subjects, in order of arrival", xlim=(0, 1.04 * v.n_subjects))
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    else:
        low, high = min(v.acceptable, v.rate or 1) / 2, 1.5 * max(v.bound, v.rate, v.upper % 1)
        x, ends = np.geomspace(low, min(high, 1 - 1e-9), 400), ("r", "r")
        marks = [v.bound, v.acceptable]
        path = np.array([v.evidence_at(r, r) for r in x])
        ax.set(xlabel="Rate r; the dots are at the acceptable rate and the bound", xscale="log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
        ax.xaxis.set_major_formatter("{x:g}")
    shown = np.exp(np.clip([*path, v.log_evidence], log(0.01), log(reach)))
    for side, (colour, word) in enumerate([(BLUE, "pass"), (ORANGE, "fail")]):
        ax.plot(x, shown[:-1, side], color=colour, label=labels[side] + ends[side])
        ax.plot(marks[side], shown[-1, side], "o", color=colour)
        label = f"needed to {word}: {needed[side]:.4g}"
        ax.axhline(needed[side], label=label, color=colour, linestyle="--", linewidth=1)
    ax.set(yscale="log", ylim=(0.007, 1.4 * reach), ylabel="Evidence (clipped at the edges)")
    ax.minorticks_off()  # they are not shown, and would take half the time to draw
    ax.yaxis.set_major_formatter("{x:g}")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2)
