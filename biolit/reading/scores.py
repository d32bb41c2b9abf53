"""``read_scores`` and ``read_systems``: files to ``Scores``. docs/formats.md shows every format."""

import os
import sys
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import IO, Any, cast

from tqdm import tqdm

from biolit import checks
from biolit.errors import InputError
from biolit.reading import formats, grids
from biolit.reading.files import (
    FrameTable,
    Source,
    Table,
    TextOptions,
    opened,
    sources,
    text_options,
)
from biolit.reading.formats import FORMATS, KEY_FORMATS
from biolit.reading.headers import Layout, kind, survey
from biolit.reading.keys import Key
from biolit.reading.tables import read_counts
from biolit.scores.arrays import GENUINE, IMPOSTOR
from biolit.scores.building.builder import build_systems, only
from biolit.scores.building.cells import Cells, as_text
from biolit.scores.building.doubts import Remarks
from biolit.scores.building.frames import Piece
from biolit.scores.building.roles import Chosen, Options, Roles
from biolit.scores.building.words import listed, option, plain
from biolit.scores.counts import ErrorCounts
from biolit.scores.scores import Scores


def read_scores(
    path: Source,
    *,
    higher_is_match: bool | None = None,
    missing: float | str | Sequence[float | str] | None = None,
    **options: object,
) -> Scores:
    """Read one system's scores from a file, a list of files, a folder, a pipe or a frame.

    The options are those of ``read_systems``. Of several score columns, ``score`` chooses one.
    """
    systems = read_systems(path, higher_is_match=higher_is_match, missing=missing, **options)  # type: ignore[arg-type]
    return only(systems)


def read_systems(
    path: Source,
    *,
    format: str | None = None,
    higher_is_match: bool | None = None,
    missing: float | str | Sequence[float | str] | None = None,
    score: Chosen = None,
    columns: Mapping[str, str | int] | None = None,
    subject_pattern: str | None = None,
    where: Mapping[str, object] | None = None,
    labels: Mapping[object, str] | None = None,
    keep: Chosen = None,
    as_is: str | Sequence[str] | None = None,
    impostor: Source = None,
    key: Source = None,
    matrix: bool = False,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    skip: int = 0,
    progress: Callable[[float], object] | None = None,
) -> dict[str, Scores]:
    """Read every score column, and return each one's ``Scores`` by the column's name.

    Input that could mean several things raises ``InputError``, with the option that settles it.

    :param path: a file, a list of files, a folder, a pipe or stream (``"-"`` is standard input),
        or a pandas or Polars frame.
    :param format: the name of the format, for a file with no header that fits several.
    :param higher_is_match: false for distances. If it is not given and the scores look like
        distances, reading stops.
    :param missing: the numbers or words that mark a failure to acquire, besides blanks and NaN.
    :param score: the score column or columns, by name or by number from 1.
    :param columns: other columns by role, as in ``{"probe_subject": "visitor"}``; ``""`` is none.
    :param subject_pattern: a regular expression whose first group is the subject in a name. A
        second group is the finger or eye.
    :param where: the rows to read, as ``{column: value or values}``.
    :param labels: the class of each value in the ``mated`` column: ``"genuine"``, ``"impostor"``,
        ``"attack"``, ``"failure"`` or ``"skip"``; or ``"scored"``, which leaves it to the IDs.
    :param keep: further columns, such as a condition, to hold in each class's ``columns``.
    :param as_is: the kinds of doubt, as the errors name them, in which the data stand as they are.
    :param impostor: a file of impostor scores; ``path`` then holds the genuine scores.
    :param key: a file that labels the trials, joined to the scores by names or by position.
    :param matrix: read a matrix even if its rows and columns have different IDs.
    :param decimal: the decimal mark, ``"."`` or ``","``, where the numbers leave it in doubt.
    :param separator: what divides the columns, where the lines leave it in doubt.
    :param encoding: the encoding of text files.
    :param sheet: the name of the sheet, in a workbook that has several.
    :param skip: how many lines to pass over at the top of each score file.
    :param progress: called with the share read so far. Without it, a terminal shows a bar.
    """
    if format is not None:
        checks.choice("format (--format)", format, [*FORMATS, *KEY_FORMATS])
    if key is not None and impostor is not None:
        raise InputError(f"give {option('key')} or {option('impostor')}, not both")
    if format in KEY_FORMATS and key is None:
        raise InputError(f"{format} is the format of a key: give that file as {option('key')}")
    options = Options(
        higher_is_match,
        missing,
        score,
        columns,
        subject_pattern,
        where,
        labels,
        keep,
        as_is,
        decimal,
    )
    say, files = Remarks(as_is), _files(path, impostor)
    if len(files) > 1:
        how = " as one table" if impostor is None else ", genuine and impostor scores apart"
        say.say(f"{len(files):,} files were read{how}.")
    text = TextOptions(separator=separator, encoding=encoding, sheet=sheet)
    trials = None if key is None else Key(key, format, options, text)
    format = "matrix" if matrix else None if format in KEY_FORMATS else format

    sizes = [max(x.stat().st_size if isinstance(x, Path) else 0, 1) for x, _ in files]
    ends = [0, *accumulate(sizes)]

    def pieces(number: int, source: Source, known: int | None) -> Generator[Piece]:
        with opened(source, **text | TextOptions(skip=skip)) as table:
            for piece in _rows(table, options, say, format, known, trials):
                share = (ends[number] + piece.share * sizes[number]) / ends[-1]
                yield replace(piece, share=share)
                show(share)
        for note in table.notes:
            say.say(note)

    def tables() -> Iterator[Iterator[Piece]]:
        yield from (stack.enter_context(closing(pieces(i, *x))) for i, x in enumerate(files))
        if trials and trials.format != "ids":
            say.say(trials.close())

    with ExitStack() as stack:
        show = progress or _bar(stack)
        complete = bool(trials and trials.format == "mated-pairs")
        systems = build_systems(tables(), options, say, complete)
    found = {name: Scores(**fields) for name, fields in systems.items()}
    for note in say:
        if note.kind in FORMATS:
            formats.check_separation(only(found), note.kind)
    return {name: scores._checked(higher_is_match) for name, scores in found.items()}


def _bar(stack: ExitStack) -> Callable[[float], object]:
    """Return a function that shows the share read, if there is a terminal."""
    form, screen = "Reading {percentage:3.0f}% |{bar}| {elapsed}<{remaining}", terminal()
    bar = tqdm(total=1, file=screen, disable=not screen, delay=1, leave=False, bar_format=form)
    stack.callback(bar.close)
    return lambda share: bar.update(share - bar.n)


def _files(path: Source, impostor: Source) -> list[tuple[Source, int | None]]:
    """Return each source, with the class of its rows if they have but one."""
    if impostor is None:
        return [(x, None) for x in sources(path)]
    genuine, others = sources(path), sources(impostor)
    real = [{x.resolve() for x in part if isinstance(x, Path)} for part in (genuine, others)]
    if real[0] & real[1]:
        raise InputError("one file is given as both genuine and impostor scores")
    return [*((x, GENUINE) for x in genuine), *((x, IMPOSTOR) for x in others)]


def _rows(
    table: Table,
    options: Options,
    say: Remarks,
    format: str | None,
    known: int | None,
    key: Key | None,
) -> Iterator[Piece]:
    """Return a table's rows in pieces, with the role that its format gives each column."""
    cells, stated = Cells(options.decimal, options.missing), format == "matrix"
    layout = survey(
        table, options.titles, headed=stated or format == "table", missing=cells.missing
    )
    layout.labels = options.classes
    if format == "pyeer-histogram" and known == GENUINE:
        format = None
    if not format:
        format = "matrix" if layout.square else _unaided(layout, options, known, key)
        # Numbers that are taken for names could be anything: ``check_separation`` looks again.
        numbers = any(kind(layout.cells(i)) != "T" for i in layout.filled()[:-1][:5])
        if format in ("bob4", "bob5") and numbers and not options.stated:
            say.say(f"The format is {format}.", format)
    implied: dict[str, str] = {}
    if format in ("matrix", "bare-matrix"):
        ids = as_text(key.rows.frame["subject"]) if key and key.format == "ids" else None
        pieces = grids.matrix(layout, cells, say, stated=stated, ids=ids)
        key = key if ids is None else None
    elif format in ("row", "pyeer-histogram"):
        pieces = grids.row(layout, cells, histogram=format != "row")
    else:
        pieces = layout.pieces()
        if format in FORMATS and format != "table":
            implied = formats.implied(layout, FORMATS[format].roles)
            table.notes.append(f"The format is {format}.")
        elif known is not None and not layout.header:
            implied = formats.one_class(layout, known, "score" in options.stated)
        elif (known is not None or key) and len(lone := [x for x in layout.header or [] if x]) == 1:
            implied = {lone[0]: "decision" if plain(lone[0]) == "decision" else "score"}
    wary = getattr(table, "separator", "") == ";"
    pieces = (replace(x, implied=implied, known=known, wary=wary) for x in pieces)
    return key.joined(pieces) if key else pieces


def _unaided(layout: Layout, options: Options, known: int | None, key: Key | None) -> str | None:
    """Return the format that a table must have, or None if its roles come from elsewhere."""
    if layout.header:
        return None
    table = layout.table
    square = isinstance(table, FrameTable) and len(layout.titles) == table.height > 2
    if square or (key and key.format == "ids"):
        return "bare-matrix"
    if (known is not None or key) and formats.is_row(layout):
        return "row"
    formats.check_numbered_header(layout)
    if known is not None:
        if known == IMPOSTOR:
            formats.check_histogram(layout)
        return None
    numbered = "score" in options.stated and len(options.stated) > 1  # by the user, in full
    if numbered and len(formats.fitting(layout, FORMATS)) != 1:
        return None
    if (format := formats.chosen(layout, FORMATS)) is None and not options.stated:
        raise formats.unknown(layout)
    return "pyeer-cmc" if format == "kaldi" and key and key.format == "mated-pairs" else format


def terminal() -> IO[str] | None:
    """Return the terminal, if there is one. A kernel's stderr knows that of its parent."""
    with suppress(AttributeError, ValueError):  # a stream that is no file
        if os.isatty(descriptor := sys.stderr.fileno()):
            return open(descriptor, "w", closefd=False)
    return None


def read_any(
    path: Source, *, planned: bool | None = None, needed: Sequence[str] = (), **options: Any
) -> dict[str, Scores] | ErrorCounts:
    """Read what a command was given: systems' scores or decisions, or else per-pair counts.

    ``planned`` is a plan's ``higher_is_match``, which holds for scores unless an option gives it.
    ``needed`` are further columns to keep, where the rows are comparisons.
    """
    holds = file_kind(path, **options)
    if holds == "counts":
        return read_counts(path, **options)
    if holds == "scores":
        options.setdefault("higher_is_match", planned)
    options["keep"] = [*listed(options.get("keep")), *needed]
    return read_systems(path, **options)


def file_kind(path: Source, **options: object) -> str:
    """Say from its first rows whether a file holds "scores", "decisions" or per-pair "counts".

    It takes the options of ``read_systems``, so a command can pass on the ones it was given.
    """
    if any(options.get(name) for name in ("score", "matrix", "key", "impostor")):
        return "scores"
    given = Options(columns=cast(Mapping[str, str], options.get("columns")))
    with opened(sources(path)[0], **text_options(options, "skip")) as table:
        layout = survey(table, given.titles)
        if layout.square or not layout.rows or not (layout.header or given.stated):
            fits = (
                [str(options["format"])]
                if "format" in options
                else formats.fitting(layout, FORMATS)
            )
            return "decisions" if any("decision" in x for x in fits) else "scores"
        roles = Roles(next(layout.pieces()), given.stated)
    if not roles.systems and "errors" in roles and "attempts" in roles:
        return "counts"
    return "decisions" if not roles.systems and "decision" in roles else "scores"
