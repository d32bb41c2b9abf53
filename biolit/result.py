"""What every result shares."""

from dataclasses import dataclass
from html import escape
from math import isnan
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


class Result:
    """Base of the frozen result dataclasses: each defines ``__str__`` in plain words."""

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": str(self), "text/html": paragraph(str(self))}


@dataclass(frozen=True, kw_only=True)
class Interval(Result):
    """A result with limits ``low`` and ``high`` at a ``confidence_level``, found by ``method``.

    They are NaN if the data allow none. ``notes`` are cautions on the data.
    """

    low: float
    high: float
    confidence_level: float
    method: str
    notes: tuple[str, ...] = ()

    def _sentence(self, finding: str, digits: int = 3, aside: str = "") -> str:
        """Follow a finding with its limits, its method (and any ``aside``) and the notes."""
        if not isnan(self.low):
            span = f"from {self.low:.{digits}g} to {self.high:.{digits}g}"
            finding += f", with a {100 * self.confidence_level:g}% interval {span}"
        return " ".join([f"{finding} ({self.method}{aside}).", *self.notes])


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(Result):
    """A result that is a ``table``, found by ``method``. ``text`` sums it up in words."""

    table: "pd.DataFrame"
    method: str
    text: str

    def to_frame(self) -> "pd.DataFrame":
        """Return a copy of ``table``."""
        return self.table.copy()

    def __str__(self) -> str:
        return self.text


def paragraph(text: str, style: str = "") -> str:
    """Return HTML in which the text stays text: neither markup nor TeX is interpreted."""
    lines = escape(text, quote=False).replace("\n", "<br>")
    return f'<p class="{plain_classes(style)}">{lines}</p>'


def plain_classes(style: str) -> str:
    """Return the CSS classes that keep every version of MathJax out of an element."""
    return f"{style} tex2jax_ignore mathjax_ignore".strip()


def counted(number: float, noun: str, plural: str = "") -> str:
    """Return a count with its noun: "1 error", "2,000 errors". ``plural`` is for irregular ones."""
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"
