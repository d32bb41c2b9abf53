"""One question and its answer: sentences, tables and figures that a notebook can show."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from html import escape
from math import nan

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from biolit import display
from biolit.plots.theme import use_theme
from biolit.result import plain_classes

WIDTH, DPI = 5.6, 140  # a narrow figure keeps its labels legible on a phone
Row = dict[str, object]


@dataclass(repr=False)
class Section:
    """A part of the report. It shows itself in a notebook, and prints as its sentences.

    It offers the first screen its ``headline`` rows, a ``picture`` and short ``cautions``.
    ``results`` goes into ``results.json``. A ``scope`` says whose figures these are.
    """

    question: str
    scope: str
    source: str
    confidence_level: float
    headline: list[Row] = field(default_factory=list)
    picture: Callable[[], None] | None = None
    cautions: list[str] = field(default_factory=list)
    results: dict[str, object] = field(default_factory=dict)
    sentences: list[str] = field(default_factory=list)
    parts: list[Callable[[], None]] = field(default_factory=list)

    @property
    def answer(self) -> str:
        """The first sentence."""
        return first_sentence(self.sentences[0])

    def say(self, text: object, style: str = "") -> None:
        """Add a paragraph, or a result's own words. The first under a question is its answer."""
        opening = self.question and not self.parts
        self.sentences.append(str(text))
        self.parts.append(partial(display.say, str(text), "finding" if opening else style))
        if opening and self.scope:
            self.parts.append(partial(display.say, f"Measured {self.scope}.", "scope"))

    def table(self, rows: pd.DataFrame | list[Row], caption: str) -> None:
        """Add a result's frame, or other rows, unless there are none. Empty columns are left out.

        ``errors`` and ``attempts`` become one column, and so do ``low`` and ``high``, and an
        ``error`` and the label after it. Users' labels belong first, where they can wrap.
        """
        frame = pd.DataFrame(rows).dropna(axis=1, how="all")
        if frame.empty:
            return
        frame = frame.map(lambda cell: f"{cell:,}" if isinstance(cell, int) else cell)
        if "error" in frame:
            frame["error"] = frame.error.str.upper() + ", " + frame.pop(frame.columns[1])
        if "attempts" in frame:
            frame["errors"] += " of " + frame.pop("attempts")
        if "low" in frame:
            spans = [*map("{:.3g} to {:.3g}".format, frame.low, frame.pop("high"))]
            frame["low"] = pd.Series(spans, frame.index).where(frame.low.notna())
        if "pvalue" in frame:  # resampling cannot give it finely
            text = frame.pvalue.map("{:.2g}".format, na_action="ignore")
            frame["pvalue"] = text.mask(frame.pvalue < 0.001, "<0.001")
        names = {name: name[:1].upper() + name[1:] for name in frame}
        names |= {"label": "", "error": "", "pvalue": "p"}
        names["low"] = f"{100 * self.confidence_level:g}% interval"
        frame = frame.rename(columns=names)
        self.parts.append(partial(display.table, frame, caption, source=self.source))

    def figure(self, caption: str, *, height: float = 3.8, first_screen: bool = False) -> Axes:
        """Add a figure, or offer it to the first screen, and return its axes to draw on."""
        [ax] = self.panels(caption, 1, height=height)
        if first_screen:
            self.picture = self.parts.pop()
        return ax

    def panels(self, caption: str, number: int, *, height: float = 3.8) -> list[Axes]:
        """Add a figure of panels, one above another, and return their axes."""
        use_theme()
        whole = Figure(figsize=(WIDTH, height * number))
        self.parts.append(partial(_show, whole, caption, self.source))
        return [*whole.subplots(number, squeeze=False).flat]

    def _ipython_display_(self) -> None:
        if self.question and self.parts:
            heading = f'<h2 class="{plain_classes("")}">{escape(self.question)}</h2>'
            display.show({"text/plain": self.question, "text/html": heading})
        for show in self.parts:
            show()

    def __str__(self) -> str:
        return "\n".join(self.sentences)


def row(label: str, estimate: float, interval: object = None, **more: object) -> Row:
    """Return a row of a table: an estimate, any result's ``low`` and ``high``, and more columns."""
    limits = {end: getattr(interval, end, nan) for end in ("low", "high")}
    return {"label": label, "estimate": estimate, **limits, **more}


def first_sentence(text: str) -> str:
    """Return the text up to its first full stop."""
    return re.split(r"(?<=\.) (?=[A-Z])", text)[0]


def _show(whole: Figure, caption: str, source: str) -> None:
    """Show a narrow figure, with long titles and labels kept inside it."""
    for ax in whole.axes:
        ax.set_title(ax.get_title("left").replace("\n", " "), wrap=True)
        ax.xaxis.label.set_wrap(True)
    display.figure(whole, caption, source=source, dpi=DPI)
