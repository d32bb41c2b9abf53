"""Count errors on Dask, for comparisons that do not fit on one machine."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np
import pandas as pd

from biolit.errors import InputError
from biolit.kinds import PAIRED, class_of
from biolit.scores.building.doubts import Remarks, check_scores
from biolit.scores.building.in_memory import build_frame
from biolit.scores.comparisons import Array, Comparisons
from biolit.scores.counting import check_request, pairs_of, subjects_of, table_of
from biolit.scores.counts import ErrorCounts
from biolit.scores.pairs import Store, first_times, merge, store_pairs
from biolit.scores.selection import sketch

IDS = ["reference_subject", "probe_subject"]
OPTIONAL = ["mated", "transaction", "time", "attack_type", "reference_sample", "probe_sample"]
FAN_IN = 8
Options = dict[str, object]
Total = TypeVar("Total")


def count_errors_dask(
    frame: pd.DataFrame,
    error: str,
    threshold: float,
    *,
    higher_is_match: bool,
    missing: float | None = None,
    as_is: str | list[str] | None = None,
) -> ErrorCounts:
    """Return what ``Scores.errors`` would, from a Dask DataFrame with one row a comparison.

    The columns are ``reference_subject``, ``probe_subject`` and ``score``, and optionally
    ``mated``, ``transaction``, ``time``, ``attack_type``, ``reference_sample`` and
    ``probe_sample``. ``higher_is_match`` must be stated. It, ``missing`` and ``as_is`` are as in
    ``read_scores``.
    """
    from dask.delayed import delayed

    threshold = check_request(error, threshold)
    if higher_is_match not in (True, False):
        raise InputError(f"higher_is_match must be True or False, not {higher_is_match!r}")
    if absent := [name for name in (*IDS, "score") if name not in frame.columns]:
        raise InputError(f"frame has no column {absent[0]!r}; it has {list(frame.columns)}")
    frame = frame[[*IDS, "score", *(name for name in OPTIONAL if name in frame.columns)]]
    options: Options = {"higher_is_match": higher_is_match, "missing": missing, "as_is": as_is}
    seen = [delayed(_survey)(part, options, error) for part in frame.to_delayed()]
    first, *samples = _merged(_surveys, seen)
    check_scores([*map(Comparisons, samples)], "score", higher_is_match, Remarks(as_is))
    subjects, arrival = first.index.to_numpy(object), first.to_numpy() if "time" in frame else None
    # After the shuffle each pair lies in one partition, so the partitions' counts just add up.
    pairs = frame.map_partitions(_with_pair, error in PAIRED).shuffle("pair", ignore_index=True)
    pairs = pairs.drop(columns="pair")
    shared = delayed((subjects.astype(str), arrival), traverse=False)
    parts = [delayed(_count)(x, options, shared, error, threshold) for x in pairs.to_delayed()]
    return table_of(_merged(merge, parts), subjects, error, threshold, arrival)


def _merged(join: Callable[..., Total], parts: list[object]) -> Total:
    """Compute delayed parts, merging a few at a time."""
    from dask.delayed import delayed

    level = [delayed(join)(*parts[i : i + FAN_IN]) for i in range(0, len(parts), FAN_IN)]
    return _merged(join, level) if len(level) > 1 else cast(Total, level[0].compute())


class _Unasked(Remarks):
    """A partition is too little to raise doubts about the whole."""

    def ask(self, kind: str, finding: str, remedy: str) -> None:
        pass


def _built(part: pd.DataFrame, options: Options, error: str) -> tuple[Array, list[Comparisons]]:
    """Return a partition's subjects, and its counted, genuine and impostor rows."""
    if part.empty:
        return np.empty(0, str), [Comparisons(np.empty(0), *np.empty((2, 0), np.int32))] * 3
    x = build_frame(part, _Unasked(options["as_is"]), **options)
    rows = x[class_of(error)]
    return np.asarray(x["subjects"]).astype(str), [rows, x["genuine"], x["impostor"]]


Survey = tuple[pd.Series, Array, Array]  # each subject's first time, and samples of the scores


def _survey(part: pd.DataFrame, options: Options, error: str) -> Survey:
    subjects, (rows, genuine, impostor) = _built(part, options, error)
    time = np.zeros(len(rows)) if rows.time is None else rows.time
    first = pd.Series(first_times(time, subjects.size, *subjects_of(rows, error)), subjects)
    return first, sketch(genuine.score, 1, 1000), sketch(impostor.score, 1, 1000)


def _surveys(*parts: Survey) -> Survey:
    first, genuine, impostor = zip(*parts, strict=True)
    return pd.concat(first).groupby(level=0).min(), np.hstack(genuine), np.hstack(impostor)


def _with_pair(part: pd.DataFrame, paired: bool) -> pd.DataFrame:
    """Add a number that a pair of subjects has in both directions, or else its reference."""
    a, b = (pd.util.hash_pandas_object(part[x].astype(str), index=False).to_numpy() for x in IDS)
    return part.assign(pair=a + b if paired else a)


def _count(
    part: pd.DataFrame,
    options: Options,
    shared: tuple[Array, Array | None],
    error: str,
    threshold: float,
) -> Store:
    (subjects, arrival), higher = shared, bool(options["higher_is_match"])
    own, (rows, *_) = _built(part, options, error)
    place = subjects.searchsorted(own).astype(np.int32)
    rows = replace(rows, reference=place[rows.reference], probe=place[rows.probe])
    pairs = pairs_of(rows, subjects.size, threshold, error=error, higher_is_match=higher)
    return store_pairs(pairs, subjects.size, arrival)
