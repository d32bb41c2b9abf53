"""Read the smaller tables: per-pair counts, generator × matcher tables and subjects' groups."""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Unpack

import polars as pl

from biolit.errors import InputError
from biolit.reading.files import Source, TextOptions, opened, sources
from biolit.reading.headers import Layout, survey
from biolit.scores.building.cells import Cells, as_text, names
from biolit.scores.building.doubts import Remarks, check_rounding
from biolit.scores.building.frames import Piece
from biolit.scores.building.roles import SIDES, USUAL, Options, Roles, Selection
from biolit.scores.building.words import SUMMARIES, column, is_number, option, plain
from biolit.scores.counts import ErrorCounts

if TYPE_CHECKING:
    import pandas as pd


def read_counts(
    path: Source,
    *,
    error: str | None = None,
    columns: Mapping[str, str | int] | None = None,
    where: Mapping[str, object] | None = None,
    decimal: str | None = None,
    as_is: str | list[str] | None = None,
    **options: Unpack[TextOptions],
) -> ErrorCounts:
    """Read a table with the columns ``errors`` and ``attempts``, one row a pair.

    ``reference_subject`` and ``probe_subject`` (or ``subject`` alone) and ``time`` are optional.
    ``error`` names the rate, where the IDs do not imply it. ``columns``, ``where``, ``decimal``,
    ``as_is``, ``separator``, ``encoding``, ``sheet`` and ``skip`` are as in ``read_systems``.
    """
    for name in sorted(options.keys() - {"separator", "encoding", "sheet", "skip"}):
        what = "higher_is_match (--distance)" if name == "higher_is_match" else option(name)
        raise InputError(f"{what} is for scores, and these are counts: leave it out")
    stated, selection, parts = Options(columns=columns).stated, Selection(where), []
    for source in sources(path):
        with opened(source, **options) as table:
            cells = Cells(decimal, wary=True)
            for piece in survey(table, [*stated.values()]).pieces():
                roles = Roles(piece, stated)
                parts.append(_counts(selection(piece, roles), roles, cells))
                if parts[-1].columns != parts[0].columns:
                    raise roles.error("its columns differ from those of the files read before it")
    selection.close()
    if not parts:
        raise InputError("the table of counts has no rows")
    rows = pl.concat(parts)
    for side in {*SIDES} & {*rows.columns}:
        check_rounding(rows[side], Remarks(as_is))
    return ErrorCounts.from_arrays(**{x.name: x.to_numpy() for x in rows}, error=error)


def _counts(piece: Piece, roles: Roles, cells: Cells) -> pl.DataFrame:
    out = {}
    for role, least in (("errors", 0), ("attempts", 1)):
        if role not in roles:
            raise roles.error(f"the counts need errors and attempts: give {column(role)}")
        out[role] = x = cells.numbers(piece, text := piece.frame[roles[role]])
        problem = f"is not a count of {role}: it must be a whole number from {least}"
        piece.refuse((x % 1 != 0) | (x < least), text, problem)
    problem = "errors are more than the row's attempts"
    piece.refuse(out["errors"] > out["attempts"], out["errors"], problem)
    for side in SIDES:
        if who := roles.first(side + "_subject", side, "subject"):
            out[side] = _ids(piece, roles[who], "subject")
    if "time" in roles and piece.frame.height:
        out["time"] = Cells(cells.mark).times(piece, piece.frame[roles["time"]])
    return pl.DataFrame(out)


def read_vendor_table(
    path: Source, *, decimal: str | None = None, **options: Unpack[TextOptions]
) -> "pd.DataFrame":
    """Read error rates with a row for each generator and a column for each matcher.

    The first column names the generators. A rate is a fraction, or is written with ``%``; a blank
    cell gives NaN. The options are as in ``read_counts``.
    """
    cells = Cells(decimal)

    def rates(piece: Piece, text: pl.Series) -> pl.Series:
        if plain(text.name) in SUMMARIES:
            raise InputError(f"{text.name!r} is a summary, not a matcher: remove the column")
        values = cells.numbers(piece, text, ": leave the cell blank if there is no result")
        problem = "is not a rate: write a fraction from 0 to 1, or add % to a percentage"
        piece.refuse(~values.fill_nan(0).is_between(0, 1), text, problem)
        return values

    layout, piece = _headed(path, "generator", options)
    titles = [layout.titles[i] for i in layout.filled()]
    first = next((x for x in titles if plain(x) == "generator"), titles[0])
    return _indexed(layout, piece, first, "generator", rates).set_index("generator")


def read_groups(
    path: Source, *, subject: str | int | None = None, **options: Unpack[TextOptions]
) -> "pd.DataFrame":
    """Read a table with one row a subject, and a column for each way of grouping them.

    ``subject`` is the column of IDs: by default the one with a usual name, or else the first, if
    only its cells all differ. It comes first in the result, named ``subject``. All cells are text,
    and blank ones are missing. ``separator``, ``encoding``, ``sheet`` and ``skip`` are as in
    ``read_systems``.
    """
    layout, piece = _headed(path, USUAL["subject"] + "|id", options, subject)
    roles, frame = Roles(piece, dict.fromkeys(USUAL, "")), piece.frame
    titles = [layout.titles[i] for i in layout.unindexed()]
    found = [roles.find(subject)] if subject else []
    found = found or [x for x in titles if re.fullmatch(USUAL["subject"], plain(x))]
    distinct = [x for x in titles if frame[x].drop_nulls().n_unique() == frame.height]
    found = found or [
        x for x in titles if re.fullmatch(".*id" if x in distinct else "id", plain(x))
    ]
    found = found or [x for x in titles[:1] if distinct == [x]]
    if len(found) != 1:
        raise roles.error(
            "say which column has the subjects, with subject=NAME (--group-subject NAME)"
        )
    return _indexed(layout, piece, found[0], "subject", lambda _, x: _spelt_alike(x))


def _spelt_alike(cells: pl.Series) -> pl.Series:
    """Give groups whose names differ only in case, width or a full stop their commonest name."""
    text = pl.col("text")
    bare = text.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".\0")
    frame = as_text(cells).replace("", None).to_frame("text")
    return frame.select(text.mode().min().over(bare)).to_series()


def _ids(piece: Piece, title: str, what: str) -> pl.Series:
    ids = names(piece, piece.frame[title], what)
    summary = ids.str.to_lowercase().is_in(SUMMARIES)
    piece.refuse(summary, ids, f"is a summary, not a {what}: remove the row, or rename it")
    return ids


def _headed(
    path: Source, usual: str, options: TextOptions, given: object = None
) -> tuple[Layout, Piece]:
    """Open one table that must have a header, and read all its rows."""
    if len(files := sources(path)) != 1:
        raise InputError(f"this table must be one file, not {len(files)}")
    with opened(files[0], **options) as table:
        layout = survey(table, [given] if given else [], usual=re.compile(usual), headed=True)
        if not layout.rows:
            raise layout.error("there are no rows as wide as the header")
        for i, title in enumerate(layout.header or []):
            rate_or_id = is_number(title) and (i == 0 or not title.isdigit())
            if rate_or_id or (title[:1].isalpha() and title in layout.cells(i)):
                raise layout.error(
                    f"{title!r} looks like data: add a header that names the columns"
                )
        return layout, layout.whole()


def _indexed(
    layout: Layout,
    piece: Piece,
    first: str,
    name: str,
    convert: Callable[[Piece, pl.Series], pl.Series],
) -> "pd.DataFrame":
    """Return the table with its column of distinct IDs first, and the rest converted."""
    import pandas as pd

    titles, header = layout.titles, layout.header or []
    rest = [i for i in layout.unindexed() if titles[i] != first]
    if not rest or any(titles[i] != header[i] or titles[i] == name for i in rest):
        raise layout.error(f"beside the {name}, each column needs a name of its own")
    ids = _ids(piece, first, name)
    piece.refuse(~ids.is_first_distinct(), ids, f"has a row already: give each {name} one row")
    columns = {name: ids} | {titles[i]: convert(piece, piece.frame[titles[i]]) for i in rest}
    return pd.DataFrame({title: values.to_numpy() for title, values in columns.items()})
