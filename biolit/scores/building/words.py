"""What a cell's text means, and how a message names an option."""

import re
from collections.abc import Iterable
from functools import lru_cache

from biolit.scores.arrays import ATTACK, GENUINE, IMPOSTOR

ABSENT = ["", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none"]
SUMMARIES = ["total", "totals", "grand total", "sum", "mean", "average", "overall", "all"]
NUMBER = re.compile(r"[-+−]?([\d.,]*\d[\d.,]*(e[-+]?\d+)?\s?%?|inf|infinity)", re.IGNORECASE)
_WORDS = {
    GENUINE: "true t yes y genuine gen target tgt mated same match matched accept accepted",
    IMPOSTOR: "false f no n impostor imposter imp nontarget nonmated different nonmatch nomatch "
    "mismatch reject rejected",
    ATTACK: "attack spoof",
}
WORDS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
LABELS = "labels={VALUE: CLASS} (--label VALUE=CLASS)"


def plain(name: str) -> str:
    """Drop a word's case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.lower()))


def cell_text(cell: object) -> str:
    """Return a value as it would be typed: 7.0 gives 7, and None nothing."""
    cell = cell.decode() if isinstance(cell, bytes) else cell
    whole = isinstance(cell, float) and cell.is_integer()
    return "" if cell is None else str(cell).removesuffix(".0" if whole else "").strip()


def code_text(cell: object) -> str:
    """Spell a label or code one way, so that ``1.0`` is ``1`` and ``Forgery`` is ``forgery``."""
    text = cell_text(cell).lower().replace("−", "-")
    whole = re.fullmatch(r"\+?(-?\d+)([.,]0*)?(e[-+]?0+)?", text)
    return whole[1] if whole else text


def is_number(cell: str) -> bool:
    """Say whether a cell looks like a number, with either decimal mark."""
    return bool(NUMBER.fullmatch(cell))


@lru_cache(maxsize=1000)
def label(cell: str) -> int | None:
    """Return the class that a usual label names, such as ``Non-target`` or ``1.0e+00``."""
    text = code_text(cell)
    return {"1": GENUINE, "0": IMPOSTOR, "-1": IMPOSTOR}.get(text, WORDS.get(plain(text)))


def listed(given: object) -> list[object]:
    """Return an option that may be nothing, one value or several, as a list."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def option(name: str, value: object = None) -> str:
    """Name an option as both Python and the command line spell it."""
    flag = "--" + name.replace("_", "-")
    if value is None:
        return f"the option {name} ({flag})"
    bare = re.fullmatch(r"[\w.+-]+", str(value))
    joint = "=" if str(value).startswith("-") else " "
    return f"{name}={value!r} ({flag}{joint}{value if bare else repr(value)})"


def column(role: str, name: str = "") -> str:
    """Say how to name a role's column, in Python and on the command line."""
    pair = f"{role}={name or 'NAME'}"
    pair = pair if re.fullmatch(r"[\w=]+", pair) else repr(pair)
    return f"columns={{{role!r}: {repr(name) if name else 'NAME'}}} (--column {pair})"
