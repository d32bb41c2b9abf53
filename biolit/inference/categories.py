"""Turn a column of an attribute or a condition into a few named categories."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from biolit.checks import Ints
from biolit.errors import InputError
from biolit.scores.counts import Names

NOT_LISTED = "(not listed)"
MOST_GROUPS = 60
MOST_CODES = 10  # more different numbers than this are measurements, to be cut into bands
BANDS = 4


def categories(column: ArrayLike, name: str, *, bands: bool = True) -> tuple[Ints, Names]:
    """Return each value's category, and the categories' names in order.

    Spellings that differ only in capitals or outer spaces are one category, under the commonest.
    Measurements are cut into four bands of about equal size. Blanks are a category of their own.
    """
    codes, found = pd.factorize(pd.Series(column), use_na_sentinel=False)
    text = pd.Series(found, dtype=object).astype(str).mask(pd.isna(found), "").str.strip()
    values = pd.DataFrame({"text": text.replace("", NOT_LISTED), "rows": np.bincount(codes)})
    number = pd.to_numeric(values.text.where(values.text != NOT_LISTED), errors="coerce")
    values["key"] = values.text.str.casefold()
    if bands and number.nunique() > MOST_CODES:
        if (odd := values.text[number.isna() & (values.text != NOT_LISTED)]).size:
            raise InputError(
                f"{name} holds numbers, and also {odd.iloc[0]!r}: blank the cells that are not "
                "numbers, or replace the column with groups of your own"
            )
        shares, known = np.arange(1, BANDS) / BANDS, number.notna()
        edges = np.quantile(
            number[known], shares, weights=values.rows[known], method="inverted_cdf"
        )
        band = number.groupby(np.searchsorted(edges, number))
        low, high = (band.transform(end).map("{:g}".format) for end in ("min", "max"))
        values["text"] = low.where(low == high, low + " to " + high).where(known, NOT_LISTED)
        values["key"] = band.transform("min").where(known, np.inf)
    names = (
        values.sort_values(["rows", "text"], ascending=[False, True]).groupby("key").text.first()
    )
    if len(names) > MOST_GROUPS:
        raise InputError(
            f"{name} makes {len(names):,} groups, past the limit of {MOST_GROUPS}: merge the "
            "small ones"
        )
    return names.index.get_indexer(values.key)[codes], names.to_numpy(object)
