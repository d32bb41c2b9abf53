"""Error rates by what varies from one comparison to the next: a condition, or a quality."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from biolit.errors import InputError
from biolit.inference.categories import categories
from biolit.inference.intervals import MEASURES, METHODS, rate_interval
from biolit.result import Result
from biolit.scores.scores import Scores
from biolit.scores.subjects import shared_threshold

DISCARDED = np.r_[0:0.1:0.01, 0.1:0.51:0.05]  # the shares at which the curve is drawn


@dataclass(frozen=True, eq=False)
class ConditionRates(Result):
    """Rates at one ``threshold`` for each value of the column ``by``.

    ``table`` has a row for each ``error`` and ``condition``, with ``subjects``, ``errors``,
    ``attempts``, ``rate``, and an interval from ``low`` to ``high`` that holds for that row alone.
    """

    table: pd.DataFrame
    by: str
    threshold: float
    threshold_text: str
    confidence_level: float
    method: str = METHODS["subjects"]

    def to_frame(self) -> pd.DataFrame:
        """Return a copy of ``table``."""
        return self.table.copy()

    def __str__(self) -> str:
        lines = [f"Rates by {self.by} at threshold {self.threshold_text} ({self.method})."]
        for error, rows in self.table.groupby("error", sort=False):
            found = f"is {_span(rows.iloc[0])}"
            if len(rows) > 1:
                best, worst = rows.loc[rows.rate.idxmin()], rows.loc[rows.rate.idxmax()]
                found = f"runs from {_span(best)} to {_span(worst)}"
            lines.append(f"{str(error).upper()} {found}.")
        return "\n".join(lines)


@dataclass(frozen=True, eq=False)
class RejectCurve(ConditionRates):
    """The FNMR at one ``threshold`` as the genuine comparisons lowest in ``by`` are discarded.

    ``table`` has the share ``rejected`` and the least ``quality`` kept, then the same measures.
    """

    def __str__(self) -> str:
        first = self.table.iloc[0]
        tenth = self.table.loc[(self.table.rejected - 0.1).abs().idxmin()]
        return (
            f"At threshold {self.threshold_text} the FNMR is {_span(first)}. Without the "
            f"{tenth.rejected:.0%} of genuine comparisons lowest in {self.by}, it is "
            f"{_span(tenth)}."
        )


def rates_by_condition(
    scores: Scores,
    by: str,
    *,
    threshold: float | None = None,
    fmr: float = 0.01,
    confidence_level: float = 0.95,
    independent: bool = False,
    max_attempts: int | None = None,
) -> ConditionRates:
    """Return FNMR and FMR for each value of a column kept by ``read_scores(..., keep=[by])``.

    Values are named and banded as in ``rates_by_group``. All share ``threshold``, by default where
    the overall FMR meets ``fmr``. The other options are those of ``rate_interval``.
    """
    threshold = shared_threshold(scores, threshold, fmr)
    interval = partial(rate_interval, confidence_level=confidence_level, independent=independent)
    classes = {"fnmr": scores.genuine, "fmr": scores.impostor}
    column = np.concatenate([rows.column(by) for rows in classes.values() if len(rows)])
    codes, names = categories(column, by)
    found = []
    for error, own in zip(classes, np.split(codes, [len(scores.genuine)]), strict=True):
        rows, most = replace(classes[error], columns={}), max_attempts if error == "fnmr" else None
        for code, name in enumerate(names):
            if (some := rows[own == code]).acquired:
                counts = replace(scores, genuine=some, impostor=some).errors(error, threshold)
                row = interval(counts, max_attempts=most).row()
                found.append({"error": error, "condition": name, **row})
    table = pd.DataFrame(found, columns=["error", "condition", *MEASURES])
    return ConditionRates(table, by, threshold, scores.threshold_text(threshold), confidence_level)


def error_against_reject(
    scores: Scores,
    quality: str,
    *,
    threshold: float | None = None,
    fmr: float = 0.01,
    confidence_level: float = 0.95,
    independent: bool = False,
    max_attempts: int | None = None,
) -> RejectCurve:
    """Return the FNMR as up to half of the genuine comparisons are discarded, worst quality first.

    ``quality`` names a column of numbers, higher for better samples; equal values go together.
    The threshold stays fixed. The options are those of ``rates_by_condition``.
    """
    scores.need("an error-against-reject curve", "genuine")
    threshold = shared_threshold(scores, threshold, fmr)
    rows = scores.genuine[~np.isnan(scores.genuine.score)]
    column = pd.Series(rows.column(quality))
    values = pd.to_numeric(column, errors="coerce").to_numpy(float)
    if np.isnan(values).any():
        raise InputError(
            f"{quality} must be a number for every genuine comparison that has a score, not "
            f"{column[np.isnan(values)].iloc[0]!r}: fill it in, or leave those rows out with where"
        )
    found, ordered = [], np.sort(values)
    cuts = ordered[np.rint(DISCARDED * (values.size - 1)).astype(int)]
    above = ordered.take(ordered.searchsorted(cuts[1:], "right"), mode="clip")
    for least in np.unique(np.r_[cuts, above[np.diff(cuts) == 0]]):  # a tie is passed over whole
        counts = replace(scores, genuine=rows[values >= least]).errors("fnmr", threshold)
        interval = rate_interval(
            counts,
            confidence_level=confidence_level,
            independent=independent,
            max_attempts=max_attempts,
        )
        found.append({"rejected": np.mean(values < least), "quality": least, **interval.row()})
    text = scores.threshold_text(threshold)
    return RejectCurve(pd.DataFrame(found), quality, threshold, text, confidence_level)


def _span(row: pd.Series) -> str:
    label = f"{row.condition}: " if "condition" in row else ""
    return f"{row.rate:.3g} ({label}{row.low:.3g} to {row.high:.3g})"
