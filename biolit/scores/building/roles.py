"""Say what each column of a table is for, from its name and the user's options."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import polars as pl

from biolit import checks
from biolit.errors import InputError
from biolit.scores.arrays import ATTACK, BY_IDS, FAILURE, GENUINE, IMPOSTOR, SKIP
from biolit.scores.building.cells import among, as_text
from biolit.scores.building.frames import Piece
from biolit.scores.building.words import code_text, column, listed, option, plain

Chosen = str | int | Sequence[str | int] | None
SIDES = {
    "reference": "(bio)?ref(erence)?|enroll?(ment|ed)?|gallery|claimed|model",
    "probe": "probe|query|test|verif(ication)?|com|real|true",
}
SUBJECT = "(subject|speaker|spk|person|user|participant)(id)?|identity"
SAMPLE = "(sample|templ(ate)?|image|img|utt|utterance|segment)(id)?|file(name)?|path|key"
# The usual names for each role, as ``plain`` leaves them. A bare side may be a subject or a sample.
USUAL = {
    side + kind: f"({start})({end})|({end})[{marks}]"
    for (side, start), marks in zip(SIDES.items(), ("1a", "2b"), strict=True)
    for kind, end in (("_subject", SUBJECT), ("_sample", SAMPLE), ("", "id|name"))
} | {
    "subject": f"{SUBJECT}|voxceleb1id",
    "mated": f"(is)?(mated|genuine|target|same({SUBJECT}|id)?)|lab(els?)?|targettype|(ground)?truth"
    "|ytrue|class",
    "decision": "decision|accepted|(is)?match(ed)?|result|outcome|ypred",
    "attack_type": "(probe)?attacktype",
    "transaction": "transaction(id)?",
    "time": "time(stamp)?",
    "fold": "fold",
    "errors": "n?errors",
    "attempts": "n?attempts",
    "score": "(?!.*(quality|threshold))(sc|sim|dist|llr|.*(score|similarity|distance).*)",
}
USUAL |= {side: f"{USUAL[side]}|{start}" for side, start in SIDES.items()}
USUAL["probe_sample"] += "|segment(id)?"
ROLES = [*USUAL, "failure", "acquired"]  # a flag's name does not say which way it runs
CLASSES = {"genuine": GENUINE, "impostor": IMPOSTOR, "attack": ATTACK}
CLASSES |= {"failure": FAILURE, "scored": BY_IDS, "skip": SKIP}
CLASS_WORDS = "(?i)^(genuine|impost[oe]r|(non.?)?(target|mated)|spoof|attack)$"


@dataclass(frozen=True)
class Options:
    """What the user said about a table. ``read_systems`` describes each."""

    higher_is_match: bool | None = None
    missing: float | str | Sequence[float | str] | None = None
    score: Chosen = None
    columns: Mapping[str, str | int] | None = None
    subject_pattern: str | None = None
    where: Mapping[str, object] | None = None
    labels: Mapping[object, str] | None = None
    keep: Chosen = None
    as_is: str | Sequence[str] | None = None
    decimal: str | None = None

    @property
    def stated(self) -> dict[str, object]:
        """The column that was given for each role."""
        if not isinstance(self.columns, Mapping | None):
            raise InputError("columns must be {role: name}; for further columns, give keep")
        given: dict[str, object] = {**(self.columns or {})}
        for role in given:
            checks.choice("each role in columns (--column)", role, ROLES)
        return ({"score": self.score} if listed(self.score) else {}) | given

    @property
    def classes(self) -> dict[str, int]:
        """The class of each label that was given."""
        if not isinstance(self.labels, Mapping | None):
            raise InputError(f"labels must be {{value: class}}, not {self.labels!r}")
        return {
            code_text(cell): CLASSES[checks.choice("each class in labels (--label)", name, CLASSES)]
            for cell, name in (self.labels or {}).items()
        }

    @property
    def titles(self) -> list[object]:
        """The names of all the columns that were given, by which a header can be known."""
        stated = [name for names in self.stated.values() for name in listed(names)]
        return [*stated, *listed(self.keep), *(self.where or {})]


class Roles(dict[str, str]):
    """The title of the column in each role, with ``systems`` for the columns of scores.

    A column's role is the one ``stated``, or else the one ``implied`` for its title by the
    file's format, or else the one for which its name is usual.
    """

    def __init__(self, piece: Piece, stated: Mapping[str, object]) -> None:
        self.head, self.source, implied = piece.frame.head(50), piece.source, piece.implied
        self.systems = [self.find(name) for name in listed(stated.get("score") or None)]
        given = {role: x for role, x in stated.items() if role != "score" and x not in ("", None)}
        super().__init__({role: self.find(name) for role, name in given.items()})
        for role in (x for x in [*ROLES, "key_label"] if x not in stated):
            free = [x for x in self.unused() if x not in implied]
            found = [x for x in self.unused() if implied.get(x) == role]
            found += [x for x in free if plain(x) == plain(role) != "score" and role in USUAL] or [
                x for x in free if re.fullmatch(USUAL.get(role, "(?!)"), plain(x))
            ]
            if role == "mated" and not found:
                others = (x for x in free if not re.fullmatch(USUAL["attack_type"], plain(x)))
                words = (as_text(self.head[x]).fill_null("") for x in others)
                found = [x.name for x in words if x.str.contains(CLASS_WORDS).all()]
            if role == "score":
                self.systems = found
            elif len(found) > 1 and not role.endswith("_sample"):
                both = " and ".join(map(repr, found))
                raise self.error(f"{both} could both be {role}: choose with {column(role)}")
            elif found:
                self[role] = found[0]

    def unused(self) -> list[str]:
        """Return the titles of the columns that have no role."""
        used = {*self.values(), *self.systems}
        return [title for title in self.head.columns if title not in used]

    def first(self, *roles: str) -> str | None:
        """Return the first of some roles that has a column."""
        return next((role for role in roles if role in self), None)

    def find(self, name: object) -> str:
        """Return the title of a column, given its name or its number from 1."""
        titles, name = self.head.columns, str(name)
        for fold in (str, plain):
            if len(found := [title for title in titles if fold(title) == fold(name)]) == 1:
                return found[0]
        if name.isdecimal() and 1 <= int(name) <= len(titles):
            return titles[int(name) - 1]
        close = "".join(f" Did you mean {x!r}?" for x in get_close_matches(name, titles, 1))
        raise self.error(f"no one column is called {name!r}.{close} Give a name or a number")

    def error(self, problem: str) -> InputError:
        """Return an error that also lists the columns."""
        return InputError(f"{self.source}: {problem} (its columns are {self.head.columns!s:.400})")


class Selection:
    """Keeps the rows that ``where`` asks for, and notices a value that no row has."""

    def __init__(self, where: Mapping[str, object] | None) -> None:
        if not isinstance(where, Mapping | None):
            raise InputError(f"where must be {{column: value or values}}, not {where!r}")
        self.wanted = {name: listed(values) for name, values in (where or {}).items()}
        self.unseen = [(name, value) for name in self.wanted for value in self.wanted[name]]

    def __call__(self, piece: Piece, roles: Roles) -> Piece:
        cells = {name: piece.frame[roles.find(name)] for name in self.wanted}
        self.unseen = [(name, x) for name, x in self.unseen if not among(cells[name], [x]).any()]
        marks = [among(cells[name], values) for name, values in self.wanted.items()]
        return piece.kept(pl.select(pl.all_horizontal(marks)).to_series()) if marks else piece

    def close(self) -> None:
        """Stop if a value was never seen, since it may be misspelt."""
        for name, value in self.unseen:
            raise InputError(f"no row has {value!r} under {name!r}: correct {option('where')}")
