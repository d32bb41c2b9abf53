"""Turn the rows of one table into arrays, each under what it holds and its name."""

import re

import numpy as np
import polars as pl

from biolit.scores.arrays import ATTACK, BY_IDS, FAILURE, GENUINE, SKIP
from biolit.scores.building import doubts
from biolit.scores.building.buffers import Arrays
from biolit.scores.building.cells import Cells, among, as_text, names
from biolit.scores.building.frames import Piece
from biolit.scores.building.identities import NAME_SUBJECTS
from biolit.scores.building.repeats import hashed
from biolit.scores.building.roles import SIDES, Options, Roles
from biolit.scores.building.words import ABSENT, LABELS, column, is_number, listed, option, plain
from biolit.scores.comparisons import Array

NO_ATTACK = [*ABSENT, "-", "0", "false", "no", "real", "live", "genuine", "bonafide", "bona fide"]
ACQUIRED = ["1", "true", "t", "yes", "y", "ok", "success", "valid"]


class Columns:
    """What each column of a table is for, as its ``first`` piece shows.

    ``earlier`` is the first of the tables that are read as one.
    """

    def __init__(
        self, first: Piece, options: Options, say: doubts.Remarks, earlier: "Columns | None"
    ) -> None:
        self.options, self.known = options, first.known
        self.roles = roles = Roles(first, options.stated)
        self.decisions = not roles.systems
        if not self.decisions:
            roles.pop("decision", None)
        self.labels = self._labels(first)
        self.label_columns = [roles[x] for x in ("key_label", "mated") if x in roles]
        self.labelled = self.known is not None or bool(self.label_columns)
        self.labelled &= BY_IDS not in self.labels.values()
        self.further = {str(name): roles.find(name) for name in listed(options.keep)}
        self.further |= {role: roles[role] for role in ("fold", "attack_type") if role in roles}
        if ATTACK in self.labels.values():
            self.further.setdefault("attack_type", self.label_columns[0])
        taken = {*self.further.values(), *map(roles.find, options.where or {})}
        unused = [title for title in roles.unused() if title not in taken]
        few = [x for x in unused if first.frame[x].head(999).n_unique() <= doubts.FEW]
        self.watched: list[str] = earlier.watched if earlier else few  # could be a flag or a class
        # The role whose column may hold each side's subject, and whether it surely does.
        self.who = {x: roles.first(x + "_subject", x, "subject", x + "_sample") for x in SIDES}
        kinds = {str(role).removeprefix(side) for side, role in self.who.items()}
        subjects = kinds == {"_subject"} or (options.subject_pattern and "subject" not in kinds)
        self.certain = True if subjects else False if "_sample" in kinds else None
        sample = roles.first("probe_sample", "probe")
        self.numbered = bool(sample and all(map(is_number, map(str, roles.head[roles[sample]]))))
        whole = any(as_text(roles.head[x]).str.contains(r"^\d+$").any() for x in roles.systems)
        self.cells = Cells(options.decimal, options.missing, first.wary and whole)
        self.other_cells = Cells(options.decimal)
        self._check()
        self._describe(unused, say)
        # The name of the system in each column.
        self.systems = {x: x for x in roles.systems} or {roles["decision"]: "decision"}
        title, *others = roles.systems or [""]
        unnamed = self.known is not None or re.fullmatch(r"column \d+|0", title)
        if title and unnamed and not others:
            self.systems[title] = "score"

    def _labels(self, first: Piece) -> dict[str, int]:
        """Return the class of each label that the user named, having found their column."""
        roles, labels = self.roles, self.options.classes
        if labels and not roles.first("mated", "key_label"):
            found = [x for x in roles.unused() if among(first.frame[x], [*labels]).any()]
            if len(found) != 1:
                raise roles.error(f"say which column has the labels, with {column('mated')}")
            roles["mated"] = found[0]
        flag = re.fullmatch(doubts.FLAG, plain(roles.get("mated", ""))) or {*labels} & {*ACQUIRED}
        if labels and flag and min(labels.values()) > GENUINE:  # the IDs class the unmarked rows
            return dict.fromkeys(doubts.FINE, BY_IDS) | labels
        return labels

    def _check(self) -> None:
        roles, options = self.roles, self.options
        titles = " ".join(roles.head.columns).lower()
        side_by_side = "genuine" in titles and re.search("impost[oe]r", titles)
        if side_by_side and not any(self.who.values()) and (self.decisions or not self.labelled):
            raise roles.error(
                "if genuine and impostor scores have a column each, save each in a file of its "
                f"own, and give the second as {option('impostor')}"
            )
        if self.decisions and "decision" not in roles:
            if "errors" in roles and "attempts" in roles:
                raise roles.error("these are per-pair counts, not scores: use read_counts")
            raise roles.error(
                f"no score column was recognised: name it with {option('score')}; or give a "
                f"matrix with {option('matrix')}, or a list of trials as {option('key')}"
            )
        ids = self.certain or all(x in (y, y + "_subject") for y, x in self.who.items())
        if not (self.labelled or (ids and all(self.who.values()))):
            raise roles.error(
                f"nothing tells genuine from impostor comparisons. Give {column('mated')} and "
                f"perhaps {LABELS}, a second file as {option('impostor')} or {option('key')}, "
                + NAME_SUBJECTS
            )
        if options.higher_is_match is None and any("dist" in plain(x) for x in roles.systems):
            raise roles.error(
                "scores are similarities unless stated, but a column is called a distance: give "
                "higher_is_match=False (--distance) or higher_is_match=True (--similarity)"
            )
        if self.decisions and options.higher_is_match is False:
            raise roles.error("decisions are not distances: drop higher_is_match (--distance)")

    def _describe(self, unused: list[str], say: doubts.Remarks) -> None:
        """Note what was taken from which column."""
        roles, head = self.roles, self.roles.head
        used = {title: role for role, title in roles.items()}
        used |= dict.fromkeys(roles.systems, "score")
        listing = ", ".join(f"{x!r} as {used[x]}" for x in head.columns if x in used)
        say.say(f"Columns used: {listing}.")
        if unused := [x for x in unused if head[x].null_count() < head.height]:
            say.say(f"Columns not used: {', '.join(map(repr, unused))}.")
        if self.decisions:
            say.say("The rows are decisions, held as 1 for a match and 0 for none.")
        if not {"score", "decision"} & {*self.options.stated}:
            doubts.check_other_scores(head, roles.systems, unused, say)

    def arrays(self, piece: Piece) -> Arrays:
        """Return the columns of the rows that are not skipped."""
        classes, failed = self._classes(piece)
        if not (keep := classes != SKIP).all():
            piece, classes, failed = piece.kept(pl.Series(keep)), classes[keep], failed[keep]
        if not classes.size:
            return {}
        roles, frame, out = self.roles, piece.frame, Arrays({("number", "class"): classes})
        read = self.cells.decisions if self.decisions else self.cells.scores
        for title, name in self.systems.items():
            cells = frame[title].set(pl.Series(failed), None) if failed.any() else frame[title]
            out["score", name] = read(piece, cells).to_numpy()
        for side, role in self.who.items():
            if role and all(self.who.values()):
                out["who", side] = names(piece, frame[roles[role]], f"{side} ID")
            sample = roles.first(side + "_sample", side)
            if sample and (sample != role or ("who", side) not in out):
                out["sample", side] = hashed(frame[roles[sample]])
        if "transaction" in roles:
            out["number", "transaction"] = names(piece, frame[roles["transaction"]], "transaction")
        if "time" in roles:
            out["number", "time"] = self.other_cells.times(piece, frame[roles["time"]]).to_numpy()
        for name, title in self.further.items():
            if frame[title].dtype.is_numeric() and name != "attack_type":
                out["further number", name] = frame[title].to_numpy()
            else:
                out["further text", name] = as_text(frame[title]).fill_null("")
        for title in self.watched:
            cells = frame[title] if title in frame else pl.repeat("", frame.height, eager=True)
            out["unused", title] = as_text(cells).fill_null("")
        return out

    def _classes(self, piece: Piece) -> tuple[Array, Array]:
        """Return each row's class, and whether it is a failure to acquire."""
        roles, frame = self.roles, piece.frame
        classes = np.full(frame.height, BY_IDS if self.known is None else self.known, np.int8)
        failed = np.zeros(frame.height, bool)
        for title in self.label_columns:
            stated = self.other_cells.classes(piece, frame[title], self.labels).to_numpy()
            clash = pl.Series((stated <= GENUINE) & (classes <= GENUINE) & (stated != classes))
            piece.refuse(clash, frame[title], "contradicts the key, or the file that the row is in")
            failed |= stated == FAILURE
            np.copyto(
                classes, stated, where=(stated < BY_IDS) & (classes != ATTACK) & (classes != SKIP)
            )
        if "attack_type" in roles:
            attack = ~among(frame[roles["attack_type"]], NO_ATTACK).to_numpy()
            classes[attack & (classes != SKIP)] = ATTACK
        for role, fine in (("failure", doubts.FINE), ("acquired", ACQUIRED)):
            if role in roles:
                failed |= ~among(frame[roles[role]], fine).to_numpy()
        return classes, failed
