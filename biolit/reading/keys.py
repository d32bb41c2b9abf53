"""A key: a second table that says what each trial is, joined by names or by position."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from biolit.errors import InputError
from biolit.reading import formats
from biolit.reading.files import Source, Table, TextOptions, opened, sources
from biolit.reading.headers import kind, merged, survey
from biolit.scores.building.cells import Cells, as_text, names
from biolit.scores.building.frames import Piece
from biolit.scores.building.roles import SIDES, Options, Roles
from biolit.scores.building.words import column, option, plain

NOT_IN_KEY = "this trial is not in the key, with its names in this order: add it, or remove it"
ROW_NUMBERS = "column1|unnamed0|index"  # the titles that such a first column gets
LFW = ["reference_subject", "reference_sample", "probe_subject", "probe_sample", "mated"]


def _rows(table: Table, format: str | None, options: Options) -> tuple[Piece, str]:
    """Return a key's rows, with titles that say their roles, and the name of its format."""
    if format == "lfw" or (format is None and _is_lfw(list(table.head.values()))):
        return _lfw(table), "lfw"
    layout = replace(survey(table, options.titles), labels=options.classes)
    if layout.header is None:
        format = format or formats.chosen(layout, formats.KEY_FORMATS)
    if not layout.rows or not (format or layout.header):
        raise layout.error(
            f"a key needs two names and a label a row: give a header, or {option('format')}"
        )
    frame = (piece := layout.whole()).frame
    if format and layout.header:  # it names the two sides itself
        found = Roles(piece, {})
        sides = [found.first(x + "_sample", x, x + "_subject") for x in SIDES]
        if None not in sides:
            return piece, format
    if format:
        roles = formats.implied(layout, formats.KEY_FORMATS[format].roles)
        frame = frame.select(**{role: title for title, role in roles.items()})
    return replace(piece, frame=frame), format or "table"


def _is_lfw(rows: list[list[str]]) -> bool:
    """Say whether a line of counts stands above rows of names with their images' numbers."""
    shapes = ["".join("1" if cell.isdigit() else "a" for cell in row) for row in rows]
    return len(rows) > 1 and shapes[0] in ("1", "11") and {*shapes[1:]} <= {"a11", "a1a1"}


def _lfw(table: Table) -> Piece:
    """Read LFW's pairs: ``name i j`` is genuine, ``name i other j`` an impostor."""
    (top, counts), *_ = table.head.items()
    rows = [(line, row) for line, row in table.rows() if line > top]  # type: ignore[union-attr]
    sizes = [int(x) for x in counts if x.isdigit()]
    if not _is_lfw([counts, *(row for _, row in rows)]) or len(rows) != 2 * np.prod(sizes):
        raise InputError(f"{table.name} lacks some of the pairs that LFW's first line promises")
    pairs = [[*x[:2], x[0], x[2], "1"] if len(x) == 3 else [*x, "0"] for _, x in rows]
    frame = pl.DataFrame(pairs, LFW, orient="row")
    if len(sizes) == 2:
        frame = frame.with_columns(fold=pl.int_range(len(rows)) // (2 * sizes[1]) + 1)
    return Piece(frame, pl.Series([line for line, _ in rows]), table.name)


class Key:
    """Adds the key's columns to the scores. Each of its trials must be scored once."""

    def __init__(self, key: Source, format: str | None, options: Options, text: TextOptions):
        parts, format = [], format if format in formats.KEY_FORMATS else None
        for source in sources(key):
            with opened(source, **text) as table:
                parts.append(_rows(table, format, options))
        pieces = [piece for piece, _ in parts]
        if len({tuple(piece.frame.columns) for piece in pieces}) > 1:
            raise InputError("the files of the key have different columns")
        self.rows, self.format, self.stated = merged(pieces), parts[0][1], options.stated
        frame = self.rows.frame
        self.roles = _roles(self.rows, self.stated, by_number=False)
        if "mated" in self.roles:  # so that a bad label is named by its line in the key
            Cells(None).classes(self.rows, frame[self.roles["mated"]], options.classes)
        self.scored = np.zeros(frame.height, bool)
        if self.format == "table" and not self.roles.unused() and {*self.roles} == {*SIDES}:
            raise self.roles.error(
                "a key needs labels. If it lists only the mated pairs, give "
                + option("format", "mated-pairs")
            )
        self.by_position, self.unlisted, self.index = False, False, pl.DataFrame()

    def joined(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Yield the pieces of one table with the key's columns, and those columns' roles."""
        pairs = None
        for piece in pieces:
            if pairs is None:
                roles = _roles(piece, self.stated, by_number=True)
                pairs = self._shared(piece, roles)
                extra, implied = self._further(piece, roles, pairs)
            at = self._found(piece, _trials(piece, pairs)) if pairs else self._next(piece)
            if self.format == "mated-pairs":
                rows = at.is_not_null().to_frame("mated in the key")
            else:
                rows = extra[at]
            yield replace(piece, frame=piece.frame.hstack(rows), implied=implied)

    def _shared(self, piece: Piece, roles: Roles) -> dict[str, str]:
        """Return the title in the key of each column of the scores that identifies a trial."""
        pairs: dict[str, str] = {}
        for side in SIDES:
            kinds = (side + "_sample", side, side + "_subject")
            if (ours := roles.first(*kinds)) and (theirs := self.roles.first(*kinds)):
                common = {roles[x]: self.roles[x] for x in kinds if x in roles and x in self.roles}
                pairs |= common or {roles[ours]: self.roles[theirs]}
        # Text that was not recognised may be names, and the rows in another order than the key's.
        text = any(kind([*as_text(roles.head[x]).drop_nulls()]) == "T" for x in roles.unused())
        named = text or any(role.startswith((*SIDES,)) for role in roles)
        self.by_position = not named or self.format == "labels"
        if self.by_position:
            self._check_order(roles)
            self.format = "trials" if self.format == "mated-pairs" else self.format
            return {}
        if len(pairs) < 2 or self.format == "lfw":
            raise roles.error(
                f"to join the key, name the reference and the probe alike in both, as with "
                f"{column('probe')}; or give the scores alone, in the key's order"
            )
        # With no header in either, the names are in the same order in both.
        if piece.implied and {*pairs.values()} == {*SIDES} and self.format != "table":
            in_order = [x for x in piece.frame.columns if x in pairs]
            pairs = dict(zip(in_order, ("reference", "probe"), strict=True))
        if _trials(self.rows, pairs.values()).is_duplicated().any():  # a channel may be needed too
            both = [x for x in roles.unused() if x in self.roles.unused()]
            pairs |= dict(zip(both, both, strict=True))
        trial = _trials(self.rows, pairs.values())
        self.rows.refuse(~trial.is_first_distinct(), None, "this trial is in the key twice")
        self.index = trial.to_frame("trial").with_row_index().sort("trial")
        return pairs

    def _check_order(self, roles: Roles) -> None:
        """Stop if saved row numbers show that the scores were sorted, and the key was not."""
        first = roles.head.to_series()
        numbers = as_text(first).cast(pl.Int64, strict=False)
        untitled = first.name in roles.unused() and re.fullmatch(ROW_NUMBERS, plain(first.name))
        if untitled and numbers.is_unique().all() and not numbers.is_sorted():
            theirs = as_text(self.rows.frame.to_series().head(len(first)))
            if not theirs.cast(pl.Int64, strict=False).equals(numbers):
                raise roles.error(
                    "its row numbers are out of order, but the key is joined by position: put the "
                    "rows in the key's order, or if they are, remove the row numbers"
                )

    def _further(
        self, piece: Piece, roles: Roles, pairs: dict[str, str]
    ) -> tuple[pl.DataFrame, dict[str, str]]:
        """Return the key's other columns, titled to stand beside the scores, and all the roles."""
        ours, extra, implied = {*map(plain, piece.frame.columns)}, {}, {**piece.implied}
        label = "key_label" if "mated" in roles else "mated"
        role_of = {title: role for role, title in self.roles.items()}
        for title in (x for x in self.rows.frame.columns if x not in pairs.values()):
            role = role_of.get(title, "-")
            if role == "mated" or (plain(title) not in ours and role not in roles):
                name = f"{title} in the key" if plain(title) in ours else title
                extra[name], implied[name] = title, label if role == "mated" else role
        return self.rows.frame.select(**extra), implied | {"mated in the key": label}

    def _next(self, piece: Piece) -> pl.Series:
        start = int(self.scored.sum())
        at = pl.int_range(start, start + piece.frame.height, eager=True)
        problem = f"the key has only {self.scored.size:,} trials, and they are joined by position"
        piece.refuse(at >= self.scored.size, None, problem)
        self.scored[start : start + len(at)] = True
        return at

    def _found(self, piece: Piece, trial: pl.Series) -> pl.Series:
        known = self.index["trial"]
        place = known.search_sorted(trial).clip(upper_bound=len(known) - 1)
        absent, at = known.gather(place) != trial, self.index["index"].gather(place)
        if self.format != "mated-pairs":
            piece.refuse(absent, None, NOT_IN_KEY)
        at, self.unlisted = at.set(absent, None), self.unlisted or absent.any()
        found = at.drop_nulls()
        if (again := ~found.is_first_distinct() | pl.Series(self.scored[found])).any():
            piece.kept(~absent).refuse(again, None, "this trial has a score already")
        self.scored[found] = True
        return at

    def close(self) -> str:
        """Say how the key was joined. Stop if it has a trial with no score, or labels nothing."""
        if self.format == "mated-pairs" and not self.unlisted:
            raise InputError(f"{self.rows.source} lists every trial, but no labels: add them to it")
        if self.by_position and not self.scored.all():
            raise InputError(
                f"the key has {self.scored.size:,} trials for {self.scored.sum():,} scores, joined "
                "by position: remove any header from it, or write nan for each missing score"
            )
        problem = (
            f"this trial has no score ({np.count_nonzero(~self.scored):,} in all). Add it to the "
            f"scores as nan if it failed, or remove it from {option('key')}"
        )
        self.rows.refuse(pl.Series(~self.scored), None, problem)
        how = "position" if self.by_position else "the names of each trial"
        return f"The labels come from a key, joined by {how}."


def _roles(piece: Piece, stated: Mapping[str, object], by_number: bool) -> Roles:
    """Return one table's roles, given what was stated about either table."""
    titles = {"", *map(plain, piece.frame.columns)}
    own = {
        role: name
        for role, name in stated.items()
        if plain(str(name)) in titles or (by_number and (role == "score" or str(name).isdecimal()))
    }
    return Roles(piece, own)


def _trials(piece: Piece, titles: Iterable[str]) -> pl.Series:
    """Fold the columns that identify a trial into one 64-bit number a row."""
    columns = (names(piece, piece.frame[x], "name") for x in titles)
    return pl.DataFrame({str(i): text for i, text in enumerate(columns)}).hash_rows()
