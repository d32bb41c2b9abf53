"""Hold a table's columns compactly while it is read: text as codes, numbers as they are."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from biolit.scores.comparisons import Array

Arrays = dict[tuple[str, str], Array | pl.Series]  # by what each holds and its name
SLOTS = 1 << 18


class Named(NamedTuple):
    """A column of text, as each row's place among the distinct ``names``."""

    codes: Array
    names: pl.Series


class Dictionary:
    """Polars' categories, behind a table of recent hashes that makes them twice as fast."""

    def __init__(self) -> None:
        self.categories = pl.Categories.random()
        self.empty = pl.Series(dtype=pl.Categorical(self.categories))  # or Polars forgets them
        self.hashes, self.recent = np.zeros(SLOTS, np.uint64), np.zeros(SLOTS, np.int32)

    @cached_property
    def names(self) -> pl.Series:
        """The text of each number, once every cell has one."""
        return self.categories.to_series()

    def codes(self, text: pl.Series) -> Array:
        """Return the number of each cell's text."""
        hashes = text.hash().to_numpy()
        slots = hashes.view(np.int64) & SLOTS - 1
        for step in (101, 1):  # a sorted column's new names come in runs: a few rows show them
            codes = self.recent.take(slots[::step])
            if (new := np.flatnonzero(self.hashes.take(slots[::step]) != hashes[::step])).size:
                at = step * new
                codes[new] = text.gather(at).cast(self.empty.dtype).to_physical().to_numpy()
                self.hashes[slots[at]], self.recent[slots[at]] = hashes[at], codes[new]
        return codes


class Buffers(dict[tuple[str, str], Array]):
    """Columns of ``size`` rows. The two sides, ``"who"``, share their names."""

    def __init__(self) -> None:
        self.size, self.dictionaries = 0, defaultdict[object, Dictionary](Dictionary)

    def extend(self, columns: Arrays, share: float) -> None:
        """Add rows, which bring the ``share`` read. A series is text, and an array is numbers."""
        start = self.size
        for name, values in columns.items():
            if isinstance(values, pl.Series):
                values = self._dictionary(*name).codes(values)
            self.size, held = start + values.size, self.get(name, values[:0])
            if self.size > held.size or not np.can_cast(values.dtype, held.dtype):
                room = int(1.5 * self.size / max(share, 0.001))  # free until it is written
                self[name] = np.empty(room, np.result_type(held, values))
                self[name][:start] = held[:start]
            self[name][start : self.size] = values

    def of(self, kind: str) -> dict[str, Array]:
        """Return the columns of one kind, by name."""
        return {name: held[: self.size] for (x, name), held in self.items() if x == kind}

    def named(self, kind: str) -> dict[str, Named]:
        """Return the columns of text of one kind, by name."""
        return {
            name: Named(codes, self._dictionary(kind, name).names)
            for name, codes in self.of(kind).items()
        }

    def _dictionary(self, kind: str, name: str) -> Dictionary:
        return self.dictionaries[kind if kind == "who" else (kind, name)]
