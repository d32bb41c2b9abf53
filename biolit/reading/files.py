"""Open a table, whatever holds it."""

import csv
import gzip
import io
import os
import re
import shutil
import tarfile
import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TypedDict, cast

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook

from biolit import checks
from biolit.errors import InputError
from biolit.reading.text import HEAD_ROWS, TextTable
from biolit.scores.building.frames import Piece, as_polars, pieces_of
from biolit.scores.building.words import cell_text, option

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Source = Paths | IO[bytes] | IO[str] | object  # the last stands for a frame
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
BINARY = re.compile(rb"(?s)(?!\xff\xfe|\xfe\xff).*(\0\0|[\x01-\x08\x0e-\x19])")


class FrameTable:
    """Rows that are already in columns. ``head`` has the first rows, and as row 0 any names."""

    def __init__(self, frame: pl.LazyFrame, name: str, note: str, *, named: bool = True) -> None:
        flat = [x for x, kind in frame.collect_schema().items() if not kind.is_nested()]
        self.frame, self.name, self.notes = frame.select(pl.selectors.by_name(flat)), name, [note]
        rows = self.frame.head(HEAD_ROWS).collect().rows()
        self.height = self.frame.select(pl.len()).collect().item()
        self.head = {0: flat} if named else {}
        self.head |= {line: [*map(cell_text, row)] for line, row in enumerate(rows, 1)}

    def pieces(self, start: int, titles: list[str]) -> Iterator[Piece]:
        """Yield the rows, with these titles for the columns."""
        for piece in pieces_of(self.frame, self.name):
            yield replace(piece, frame=pl.DataFrame(dict(zip(titles, piece.frame, strict=False))))


Table = FrameTable | TextTable


class TextOptions(TypedDict, total=False):
    """The options of ``opened``."""

    separator: str | None
    encoding: str
    sheet: str | None
    skip: int


def text_options(options: Mapping[str, object], *more: str) -> TextOptions:
    """Return those options of ``read_scores`` that hold for the other files of a job too."""
    names = ("separator", "encoding", "sheet", *more)
    return cast(TextOptions, {name: options[name] for name in names if name in options})


def listing(paths: Paths) -> list[Path]:
    """Return the files at one or several paths, each once. Folders give all but hidden files."""
    found: dict[Path, Path] = {}

    def walk(path: Path) -> Iterator[Path]:
        if (real := path.resolve()) in found:
            return
        found[real] = path
        if path.is_dir():
            for inner in sorted(x for x in path.iterdir() if x.name[0] not in "._"):
                yield from walk(inner)
        elif path.exists():
            yield path
        else:
            raise InputError(f"{path} is not a file, or a folder with files in it: check the path")

    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    given = [Path("/dev/stdin" if x == "-" else x).expanduser() for x in given]
    if not (files := [file for path in given for file in walk(path)]):
        raise InputError(f"{given[0] if given else 'the list'} holds no files: check the path")
    return files


def sources(given: Source) -> list[Source]:
    """Return the files at some paths, or else the one stream or frame that was given."""
    items = given if isinstance(given, list | tuple) else [given]
    paths = all(isinstance(x, str | os.PathLike) for x in items)
    return [*listing(cast(Paths, items))] if paths else [given]


@contextmanager
def opened(
    source: Source,
    *,
    separator: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    skip: int = 0,
) -> Iterator[Table]:
    """Open a file, a pipe, a stream or a frame as a table, and report its faults as bad input."""
    skip = checks.whole("skip", skip, least=0)
    if not isinstance(source, Path) and not hasattr(source, "read"):
        yield _frame(source)
        return
    name = Path(str(getattr(source, "name", "input"))).name
    with _readable(name), ExitStack() as stack:
        file = stack.enter_context(source.open("rb")) if isinstance(source, Path) else source
        if isinstance(file, io.TextIOBase):
            file, encoding = io.BytesIO(file.read().encode()), "utf-8"
        file = cast(IO[bytes], file)
        if not file.seekable():  # the head of a table is read twice
            pipe, file = file, stack.enter_context(TemporaryFile())
            shutil.copyfileobj(pipe, file)
        size, _ = file.seek(0, io.SEEK_END), file.seek(0)
        stream, inner = _unpacked(file, Path(name.lower()), stack)
        if inner.suffix in (".parquet", ".pq"):
            data = source if isinstance(source, Path) and stream is file else stream.read()
            yield FrameTable(pl.scan_parquet(data, glob=False), name, "Parquet.")
        elif inner.suffix == ".npy":
            try:
                array = np.lib.format.read_array(io.BytesIO(stream.read()), allow_pickle=False)
            except (ValueError, MemoryError) as error:
                raise InputError(f"{name} cannot be read: {error}") from None
            yield _array(array, name)
        elif inner.suffix in WORKBOOKS:
            text, note = _worksheet(stream.read(), name, sheet)
            table = TextTable(io.BytesIO(text), name, ",", "utf-8", skip, lambda: 1)
            table.notes = [note]
            yield table
        elif encoding == "utf-8" and BINARY.match(stream.read(1024)):
            raise InputError(
                f"{name} is a binary file of a kind that biolit does not read: save it as text, "
                "or as Parquet, a workbook or .npy, with that ending to its name"
            )
        else:
            yield TextTable(stream, name, separator, encoding, skip, lambda: file.tell() / size)


def _unpacked(stream: IO[bytes], name: Path, stack: ExitStack) -> tuple[IO[bytes], Path]:
    """Return the bytes and the name of what lies within compression and a tar archive."""
    if name.suffix in (".gz", ".tgz"):
        stream = cast(IO[bytes], gzip.GzipFile(fileobj=stream, mode="rb"))
        name = name.with_suffix(".tar" if name.suffix == ".tgz" else "")
    if name.suffix != ".tar":
        return stream, name
    archive = stack.enter_context(tarfile.open(fileobj=stream, mode="r:"))  # noqa: SIM115
    members = [x for x in archive if x.isfile() and Path(x.name).name[0] not in "._"]
    if len(members) != 1:
        raise InputError(f"{name} holds {len(members)} files, not one: unpack it, and choose")
    return archive.extractfile(members[0]) or stream, Path(members[0].name.lower())


def _frame(frame: object) -> FrameTable:
    if isinstance(frame, np.ndarray):
        return _array(frame, "array")
    if not (hasattr(frame, "collect_schema") or hasattr(frame, "items")):
        raise InputError(f"give a path, a list of paths, a stream or a frame, not {frame!r:.60}")
    index = getattr(frame, "index", None)
    if index is not None and index.nlevels == 1 and index.isin(getattr(frame, "columns", ())).all():
        frame = frame.rename_axis("")  # type: ignore[attr-defined]  # the IDs of a matrix's rows
    return FrameTable(as_polars(frame), "frame", "A frame.")


def _array(array: np.ndarray, name: str) -> FrameTable:
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size:
        raise InputError(
            f"{name} must hold a list or a table of numbers, not {array.dtype}{array.shape}"
        )
    table = array.reshape(-1, 1) if 1 in array.shape or array.ndim == 1 else array
    table = table.astype(np.float32 if array.dtype == np.float32 else float, copy=False)
    return FrameTable(pl.from_numpy(table, orient="row").lazy(), name, "An array.", named=False)


def _worksheet(data: bytes, name: str, sheet: str | None) -> tuple[bytes, str]:
    """Return a sheet as text, a line for each row, so that it is read as any other table."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # merged cells
        sheets = {title: book.get_sheet_by_name(title) for title in book.sheet_names}
    tables = [x for x in sheets if sheets[x].width > 1] or [x for x in sheets if sheets[x].height]
    if sheet not in sheets and (sheet is not None or len(tables) > 1):
        raise InputError(f"{name} has the sheets {[*sheets]}: choose one with {option('sheet')}")
    sheet = sheet or [*tables, *sheets][0]
    cells, text = sheets[sheet], io.StringIO()
    text.write("\n" * (cells.start or (0, 0))[0])
    csv.writer(text).writerows(
        [" ".join(cell_text(x).splitlines()) for x in row] for row in cells.to_python()
    )
    note = f"Sheet {[*sheets].index(sheet) + 1} of {len(sheets)} in a workbook."
    return text.getvalue().encode(), note


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{name} is not text in the expected encoding (UTF-8 unless stated): give "
            f"{option('encoding')}, such as 'cp1252' or 'utf-16'"
        ) from None
    except (
        *(OSError, EOFError, zlib.error, tarfile.TarError, csv.Error),
        *(CalamineError, pl.exceptions.PolarsError),
    ) as error:
        raise InputError(f"{name} cannot be read: {str(error).splitlines()[0]}") from None
