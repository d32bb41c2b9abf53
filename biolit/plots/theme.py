"""The one look of every figure: seaborn's white grid and its colour-blind palette.

The settings are given to Matplotlib directly, since seaborn takes most of a second to import.
"""

from textwrap import fill

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.rcsetup import cycler

PALETTE = "#0173b2 #de8f05 #029e73 #d55e00 #cc78bc #ca9161 #fbafe4 #949494 #ece133 #56b4e9"
COLOURS = [to_rgb(colour) for colour in PALETTE.split()]
BLUE, ORANGE, GREEN, RED, PURPLE, _, _, GREY, _, _ = COLOURS


def use_theme() -> None:
    """Set the book's theme, which is safe for colour-blind readers."""
    plt.style.use("seaborn-v0_8-whitegrid")
    plt.rc("font", family="DejaVu Sans", size=10.8)
    plt.rc("figure", figsize=(7, 4), titleweight="bold", titlesize="medium")
    plt.rc("figure.constrained_layout", use=True)
    plt.rc("axes", titlelocation="left", titleweight="bold", titlesize="medium", linewidth=1.25)
    plt.rc("axes", prop_cycle=cycler(color=COLOURS))
    plt.rc("axes.spines", top=False, right=False)
    plt.rc("xtick", bottom=False, labelsize=9.9)
    plt.rc("ytick", left=False, labelsize=9.9)
    plt.rc("xtick.major", size=6, width=1.25)
    plt.rc("ytick.major", size=6, width=1.25)
    plt.rc("xtick.minor", size=4, width=1)
    plt.rc("ytick.minor", size=4, width=1)
    plt.rc("grid", color="0.92", linewidth=1)
    plt.rc("legend", fontsize=9.9)
    plt.rc("patch", edgecolor="w", force_edgecolor=True)


def axes(ax: Axes | None = None) -> Axes:
    """Return the given axes, or new ones."""
    return plt.subplots()[1] if ax is None else ax


def literal(text: object) -> str:
    """Return a user's text so that a plot shows it as it is, with no TeX."""
    return str(text).replace("$", r"\$")


def wrapped(label: str, width: int = 24) -> str:
    """Return a user's label for a plot, on as many lines as it needs."""
    lines = fill(label.replace("_", "_ "), width, max_lines=6)  # it may break at an underscore
    return literal(lines.replace("_ ", "_"))
