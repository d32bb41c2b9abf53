"""The named formats, and which of them a table with no header fits."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from biolit.errors import InputError
from biolit.reading.headers import Layout, kind
from biolit.scores.arrays import GENUINE, IMPOSTOR
from biolit.scores.building.roles import CLASS_WORDS, SIDES
from biolit.scores.building.words import ABSENT, code_text, column, is_number, label, option
from biolit.scores.scores import Scores
from biolit.scores.selection import area, sketch


class Format(NamedTuple):
    """The role of each column, and what the columns must hold for a file to be read so unaided.

    ``shape`` has a letter for each column: those of ``headers.kind``, D for decisions in words, E
    for figures that could be labels or samples' numbers, S for figures that could be scores or
    names, and N for a name, which is anything but a fraction.
    """

    roles: str = ""
    shape: str = "never"


FORMATS = {
    "table": Format(),  # a header names the columns
    "matrix": Format(),  # a header names the probes, and each row its reference
    "bare-matrix": Format(),
    "row": Format(),  # every cell is a score
    "scores": Format("score", "[LIF]"),
    "label-score": Format("mated score", "[LW][LIF]"),
    "score-label": Format("score mated", "[LIF][LW]"),
    "label-decision": Format("mated decision", "W[WD]"),
    "decision-label": Format("decision mated", "[WD]W"),
    "kaldi": Format("reference probe score", "NN[LIF]"),
    "kaldi-labelled": Format("reference probe score mated", "NN[IF]W|NN[IF]L"),
    "score-first": Format("score reference probe", "[IFS]TT|S[LI][LI]"),
    "label-first": Format("mated reference probe score", "WNN[LIF]|LTT[IF]"),
    "speechbrain": Format("reference probe mated score", "NN[LWE][LIF]"),
    "bob4": Format("reference_subject probe_subject probe_sample score", "(?!W|LT)NN[TIE][LIF]"),
    "bob5": Format(
        "reference_subject reference_sample probe_subject probe_sample score", "NN[TLI][TLI][LIF]"
    ),
    "pyeer-cmc": Format("probe reference score"),
    "pyeer-histogram": Format("score"),
}
KEY_FORMATS = {
    "kaldi-key": Format("reference probe mated", "NN[LW]"),
    "voxceleb-key": Format("mated reference probe", "WNN|L[TI][TI]"),
    "mated-pairs": Format("reference probe", "NN"),
    "labels": Format("mated", "[LW]"),
    "ids": Format("subject", "[TI]"),  # of the rows and columns of a bare matrix
    "lfw": Format(),
}


def implied(layout: Layout, roles: str) -> dict[str, str]:
    """Return the role of each title, when a format's columns are the table's last."""
    filled, wanted = layout.filled(), roles.split()
    if len(filled) != len(wanted) and not (
        len(filled) == len(wanted) + 1 and layout.may_be_index(filled[0])
    ):
        raise layout.error(
            f"the format has the columns {', '.join(wanted)}, but the file has {len(filled)}: "
            f"check {option('format')} and {option('separator')}"
        )
    titles = [layout.titles[i] for i in filled]
    return dict(zip(titles[::-1], wanted[::-1], strict=False))


def fitting(layout: Layout, formats: dict[str, Format]) -> list[str]:
    """Return the formats that a table with no header fits, with or without its row numbers."""

    def fits(columns: list[int]) -> list[str]:
        shape = _shape([layout.cells(i) for i in columns], layout.labels)
        return [x for x in formats if re.fullmatch(formats[x].shape.replace("N", "[^F]"), shape)]

    first, *rest = filled = layout.filled()
    indexed = rest and len(layout.rows) > 4 and layout.may_be_index(first)
    numbered = fits(rest) if indexed and layout.cells(first) != layout.cells(rest[0]) else []
    if numbered and (kind(second := layout.cells(rest[0])) in "TWF" or {*second} == {"0", "1"}):
        return numbered  # what follows is no ID like the first
    return fits(filled) + numbered


def _shape(columns: list[list[str]], labels: Collection[str]) -> str:
    """Return a letter for each column. The names may show whether 0 and 1 are labels."""
    shape = [kind(cells) for cells in columns]
    for at, cells in enumerate(columns):
        odd = {code_text(x) for x in cells if label(x) is None}
        if odd and odd <= {*labels}:
            shape[at] = "W"
    if shape == ["W", "W"]:
        shape = ["W" if re.match(CLASS_WORDS, cells[0]) else "D" for cells in columns]
        shape = shape if "W" in shape else ["W", "W"]
    if len(shape) == 3 and shape[0] == "I":
        before, after = (sum(map(str.__eq__, columns[1], columns[i])) for i in (0, 2))
        shape[0] = "S" if after > before else "I"
    for at, a, b in ((2, 0, 1), (0, 1, 2)) if len(shape) == 4 else ():
        if shape[at] == "L" and "F" not in (shape[a], shape[b]):
            rows = zip(columns[at], columns[a], columns[b], strict=True)
            seen = {(label(cell) == GENUINE, x == y) for cell, x, y in rows}
            if seen == {(True, True), (False, False)}:
                shape[at] = "W"
                break
            if at:
                shape[at] = "I" if (False, True) in seen else "E" if (True, True) in seen else "L"
    return "".join(shape)


def chosen(layout: Layout, formats: dict[str, Format]) -> str | None:
    """Return the one format that a table with no header fits, or None if it fits none."""
    if len(found := fitting(layout, formats)) > 1:
        ways = (f"{option('format', x)} for {formats[x].roles.replace(' ', ', ')}" for x in found)
        raise layout.error(f"it has no header, and fits several formats. Give {'; or '.join(ways)}")
    return found[0] if found else None


def unknown(layout: Layout) -> InputError:
    """Return the error for a table with no header that fits no format."""
    width = len(layout.filled())
    if width > 2 and fitting(layout, KEY_FORMATS):
        return layout.error(f"it lists trials but no scores: give it as {option('key')}")
    wide = [name for name, (roles, _) in FORMATS.items() if len(roles.split()) == width]
    named = f"give {option('format')} as one of {', '.join(wide)}; " if wide else ""
    return layout.error(
        f"it has no header, and its {width} columns do not show their format. Add a header; "
        f"{named}or number the columns with {option('score')} and {column('mated')}. For a square "
        f"of scores give {option('format', 'bare-matrix')}, and if the width is wrong, "
        + option("separator")
    )


def check_separation(scores: Scores, format: str) -> None:
    """Stop if columns of numbers were taken for a format whose classes score alike."""
    genuine, impostor = (sketch(x.score, 1, 2000) for x in (scores.genuine, scores.impostor))
    if genuine.size and impostor.size >= 50:
        chance = np.clip(1 / np.sqrt(min(genuine.size, impostor.size)), 0.1, 0.2)
        if abs(area(genuine, impostor, 1) - 0.5) < chance:
            raise InputError(
                f"the file has no header, and read as {format} its two classes score alike. Add a "
                f"header, or number the columns with {option('score')} and "
                f"{column('probe_subject')}; or if that is right, give {option('format', format)}"
            )


def is_row(layout: Layout) -> bool:
    """Say whether a table is one line of scores."""
    cells = [x for x in layout.rows[0] if x.lower() not in ABSENT]
    ids_first = len(cells) < 6 and kind(cells[:-1]) != "F" == kind(cells[-1:])
    return len(layout.rows) == 1 and not ids_first and all(map(is_number, cells))


def one_class(layout: Layout, known: int, stated: bool) -> dict[str, str]:
    """Return the roles in a file of the ``known`` class, whose last column is the score."""
    *others, last = filled = layout.filled()
    roles = {3: "reference probe", 4: "reference probe -", 5: "reference - probe -"}
    found = implied(layout, roles.get(len(filled), "- " * len(others)) + " score")
    sides = [layout.cells(layout.titles.index(x)) for x in found if found[x] in SIDES]
    # The genuine file is read first, and its IDs show themselves by being equal.
    has_ids = bool(sides) and (known == IMPOSTOR or sides[0] == sides[1])
    rivals = [i for i in others if kind(layout.cells(i)) == "F"]
    if not has_ids and all(_mingled(layout.cells(i), layout.cells(last)) for i in others):
        rivals = others
    if rivals and not stated:
        raise layout.error(
            f"column {rivals[0] + 1} could be the score as well as the last: choose with "
            f"{option('score')}, or if every cell is a score, give {option('format', 'row')}"
        )
    return found


def _mingled(cells: list[str], scores: list[str]) -> bool:
    """Say whether whole numbers could be more of the scores: unlike IDs, they are in no order."""
    if not all(x.lstrip("-").isdigit() for x in cells + scores):
        return False
    values, known = [*map(int, cells)], [*map(int, scores)]
    overlap = min(values) <= max(known) and min(known) <= max(values)
    counting = len(values) > 2 and values == [*range(values[0], values[0] + len(values))]
    return not counting and (len(values) < 10 or (overlap and values != sorted(values)))


def check_histogram(layout: Layout) -> None:
    """Stop if a short column of whole numbers rises and falls smoothly, as counts do."""
    whole = all(code_text(x).isdigit() for x in layout.cells(0))
    if whole and len(layout.rows[0]) == 1 and len(layout.rows) > 9:
        piece = next(layout.pieces())
        values = piece.frame.to_series().cast(pl.Float64, strict=False).to_numpy()
        if values.size <= 1 << 16 and (values >= 0).all() and np.unique(values).size > 5:
            level, steps = np.log1p(values), np.diff(values)
            # Sorted scores are smooth too, but they do not fall by orders of magnitude to 0.
            ordered = (steps >= 0).all() or ((steps <= 0).all() and values.size > values[0])
            if (
                not ordered
                and np.diff(level).var() < (0.5 if values.size < 40 else 0.9) * level.var()
                and values.min() < 0.01 * values.max()
            ):
                raise layout.error(
                    f"its numbers could be counts. Give {option('format', 'pyeer-histogram')} if "
                    f"line k counts the score k, or {option('format', 'scores')} if they are scores"
                )


def check_numbered_header(layout: Layout) -> None:
    """Stop if the first line is 0, 1, 2, ... above a column where it is out of place."""
    first, *rows = layout.rows
    if len(rows) > 4 and first == [*map(str, range(len(first)))] and layout.start:
        whole = re.compile(r"-?\d+").fullmatch
        columns = [[*filter(whole, cells)] for cells in zip(*rows, strict=True)]
        last = [*map(int, columns[-1])]  # scores that never come near it, and are not sorted
        if not all(columns) or (min(last) > 2 * len(first) and last != sorted(last)):
            raise layout.error(
                f"its first line, {' '.join(first)[:20]!r}, could be the header that pandas "
                f"writes. If it is, give {option('skip', layout.start)}; if not, {option('format')}"
            )
