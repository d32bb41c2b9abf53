"""Give the builder what is in memory: a frame, a matrix, or labels beside scores."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from biolit import checks
from biolit.errors import InputError
from biolit.scores.arrays import Fields, unmasked
from biolit.scores.building.builder import build_systems, only
from biolit.scores.building.cells import as_text
from biolit.scores.building.doubts import KINDS, Remarks
from biolit.scores.building.frames import as_polars, pieces_of
from biolit.scores.building.matrices import matrix_pieces
from biolit.scores.building.roles import ROLES, Options
from biolit.scores.building.words import cell_text, label, listed

# Whoever passes arrays has said what each is, but may have left each sample against itself there.
SETTLED = [kind for kind in KINDS if kind != "self"]


def build_frame(frame: object, say: Remarks | None = None, **options: Any) -> Fields:
    """Take a pandas or Polars frame with one row a comparison, and ``read_scores``'s options."""
    say = Remarks(options.get("as_is")) if say is None else say
    return only(build_systems([pieces_of(as_polars(frame), "frame")], Options(**options), say))


def build_matrix(matrix: ArrayLike, subjects: ArrayLike | None, **options: Any) -> Fields:
    """Return the fields of ``Scores.from_matrix``."""
    cells = unmasked(_aligned(matrix))
    if cells.ndim != 2 or cells.shape[0] != cells.shape[1] or not cells.size:
        raise InputError(f"matrix must be square, not of shape {cells.shape}")
    if subjects is not None and np.shape(subjects) != cells.shape[:1]:
        raise InputError(f"subjects must name each of the matrix's {len(cells)} rows")
    if cells.dtype != np.float32:
        cells = checks.vector("matrix", cells.ravel()).reshape(cells.shape)
    ids = np.arange(len(cells)) if subjects is None else np.asarray(subjects)
    names = as_text(as_polars({"id": ids}).collect().to_series())
    say = Remarks(listed(options.get("as_is")) + listed(SETTLED))
    sides = {"reference_subject": names, "probe_subject": names}
    pieces = matrix_pieces(cells, sides, "matrix", say)
    return _without_reading(only(build_systems([pieces], Options(**options), say)))


def _aligned(matrix: ArrayLike) -> ArrayLike:
    """Put a frame's columns in the order of its rows, if the two have IDs in common."""
    axes = getattr(matrix, "axes", ())
    if len(axes) != 2:
        return matrix
    rows, columns = ([*map(cell_text, axis)] for axis in axes)
    unlabelled = [*map(str, range(len(rows)))] in (rows, columns) and {*rows} != {*columns}
    if rows == columns or unlabelled or not {*rows} & {*columns}:
        return matrix
    if sorted(rows) != sorted(columns) or len({*rows}) < len(rows):
        raise InputError("the rows and columns differ in IDs: use read_scores(frame, matrix=True)")
    return unmasked(matrix)[:, np.argsort(columns)[np.argsort(np.argsort(rows))]]


def build_labelled(
    labels: ArrayLike,
    scores: ArrayLike,
    reference: ArrayLike | None,
    probe: ArrayLike | None,
    columns: Mapping[str, ArrayLike] | None,
    **options: Any,
) -> Fields:
    """Return the fields of ``Scores.from_labels``."""
    _check_order(labels, scores, reference, probe, *(columns or {}).values())
    given = {"mated": np.asarray(labels), "score": unmasked(scores)}
    if reference is not None or probe is not None:
        given |= {"reference_subject": np.asarray(reference), "probe_subject": np.asarray(probe)}
    further = {name: np.asarray(values) for name, values in (columns or {}).items()}
    given = {role: x[:, 0] if x.shape[1:] == (1,) else x for role, x in given.items()}
    size = given["mated"].size
    for name, values in [*given.items(), *further.items()]:
        if values.shape != (size,):
            raise InputError(f"{name} must have one value for each of the {size:,} labels")
    seen = [*dict.fromkeys(map(cell_text, given["mated"][:1000].tolist()))]
    if None in map(label, seen):
        raise InputError(
            f"labels must be 1 and 0, 1 and -1, or genuine, impostor and attack, not "
            f"{', '.join(seen):.60}. They come first, before the scores. For other labels use "
            "Scores.from_frame(frame, labels=...)"
        )
    say = Remarks(listed(options.get("as_is")) + listed(SETTLED))
    rows = {"row": np.arange(size)} if further else {}  # further columns stay as they were given
    stated = dict.fromkeys(ROLES, "") | {role: role for role in given}
    fields = build_frame(given | rows, say, columns=stated, keep=rows, **options)
    for kind in ("genuine", "impostor", "attack") if further else ():
        part = fields[kind]
        kept = {name: values[part.columns["row"]] for name, values in further.items()}
        fields[kind] = replace(part, columns=kept)
    return _without_reading(fields)


def _check_order(*columns: object) -> None:
    """Stop if pandas Series hold the same rows in different orders."""
    indexes = [axes[0] for x in columns if (axes := getattr(x, "axes", None))]
    for index in indexes[1:]:
        if not index.equals(indexes[0]) and index.symmetric_difference(indexes[0]).empty:
            raise InputError(
                "the Series have one index in different orders. To pair them by it, put them in "
                "one DataFrame; to pair them by position, pass arrays"
            )


def _without_reading(fields: Fields) -> Fields:
    """Leave out the notes on which column was taken for what, since the caller gave no table."""
    return fields | {"notes": tuple(note for note in fields["notes"] if note.kind != "read")}
