"""Signs that a table may not mean what it seems to. Each stops the reading, unless answered."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from biolit import checks
from biolit.errors import InputError
from biolit.result import counted
from biolit.scores.arrays import ATTACK, GENUINE, IMPOSTOR
from biolit.scores.building.roles import USUAL
from biolit.scores.building.words import (
    LABELS,
    code_text,
    column,
    is_number,
    label,
    listed,
    option,
    plain,
)
from biolit.scores.comparisons import Array, Comparisons
from biolit.scores.notes import Note, Severity
from biolit.scores.selection import chunks, sketch

KINDS = ("binary", "identical", "extreme", "unused", "spelling", "rounded", "self", "filler")
CHANCE = 1e-3  # a pattern that chance gives more often than this is no evidence
FEW = 12  # a column with more distinct values than this is no label and no flag
FINE = {"", "0", "ok", "success", "successful", "none", "false", "no", "na", "nan", "-"}
FLAG = ".*(return|ret|error|err|exit|result)code|.*status|result|outcome|rc|code|err(or)?|ft[aex]"
FLAG += "|.*fail.*|(is)?(valid|success|acquired|ok)"
SCORE = "cos(ine)?|euclidean|hamming|l2|conf(idence)?|prob(ability)?|logit|likelihood"
SYSTEM = "(algorithm|algo|system|matcher|engine)(name|id)?"
CLASS = ".*(attack|spoof|forge|morph|fake|bonafide|genuine|impost[oe]r).*|pai|tts"
CLASS += "|replay|print(ed)?|skilled|silicone"


class Remarks(list[Note]):
    """The notes on a table. A question that ``as_is`` has answered becomes one of them."""

    def __init__(self, as_is: object = None) -> None:
        self.answered = [checks.choice("as_is (--as-is)", kind, KINDS) for kind in listed(as_is)]

    def say(self, text: str, kind: str = "read", severity: Severity = "info") -> None:
        """Add a note, once. It must name no path and no subject."""
        if text not in self:
            self.append(Note(text, kind, severity))

    def ask(self, kind: str, finding: str, remedy: str) -> None:
        """Stop with a finding and its remedy, unless that kind of finding was accepted."""
        if kind not in self.answered:
            stands = f"If the data are right as they stand, give {option('as_is', kind)}"
            raise InputError(f"{finding}. {remedy}. {stands}")
        self.say(finding + ".", kind, "caution")


def check_scores(
    classes: Sequence[Comparisons], title: str, higher: bool | None, remarks: Remarks
) -> None:
    """Ask about scores that look like labels, like samples against themselves, or like codes."""
    parts = [rows.score[part] for rows in classes for part in chunks(len(rows))]
    if not (sample := np.unique(np.concatenate([sketch(x.score, 1, 2000) for x in classes]))).size:
        return
    low, high = (float(end.reduce([end.reduce(x) for x in parts])) for end in (np.fmin, np.fmax))
    genuine, impostor = classes[:2]
    codes = [-1, 0, 1, 2]
    if (
        {low, high, *sample} <= {*codes}
        and sum(map(len, classes)) > 2
        and all((np.isin(x, codes) | np.isnan(x)).all() for x in parts)
    ):
        remedy = (
            f"If they are decisions, give {column('decision', title.removeprefix('column '))}; if "
            f"they are labels, give the scores, with this file as {option('key')}"
        )
        return remarks.ask("binary", "The scores are only 0 and 1, or like labels", remedy)
    own, varied = genuine.score, np.unique(sketch(impostor.score, 1, 2000))
    if (
        genuine.acquired > 2
        and varied.size > 2
        and np.nanmax(own) - np.nanmin(own) <= 1e-5 * np.ptp(np.quantile(varied, [0.1, 0.9]))
    ):
        remedy = (
            "If each is a sample against itself, say which samples share a subject with "
            f"{option('subject_pattern')} or {option('key')}"
        )
        return remarks.ask("identical", "All the genuine scores are identical", remedy)
    # With one class and no polarity given, either end may be the one that matches.
    unknown = higher is None and not (len(genuine) and len(impostor))
    for code, other, matching in ((low, high, higher is False), (high, low, higher is not False)):
        if count := _apart(code, other, sample, parts, matching):
            number = int(code) if code.is_integer() and abs(code) < 1e15 else code
            times = counted(count, "time")
            finding = f"The score {number} may be a failure code: it stands apart, {times}"
            remedy = f"To count it as a failure to acquire, give {option('missing', number)}"
            remedy += "; if those rows are samples against themselves, remove them" * matching
            if (matching or unknown) and count > 1 and sample.size > 5:
                remarks.ask("extreme", finding, remedy)
            else:
                remarks.say(f"{finding}. {remedy}.", "extreme", "caution")


def _apart(code: float, other: float, sample: Array, parts: list[Array], matching: bool) -> int:
    """Return how often an extreme score occurs, if it stands well apart from all the rest."""

    def far(rest: Array, count: int) -> bool:
        if np.count_nonzero(fractions := rest % 1) > rest.size / 2:
            rest = rest[fractions > 0]  # the other whole numbers may be codes too
        gap, span = abs(rest.astype(float) - code).min(), float(rest.max()) - float(rest.min())
        if code < 0 <= rest.min() and code.is_integer() and span:
            return True  # among scores that are never negative, however near it lies
        # A matcher may well give many scores of 0 or 1, so those must stand further off.
        factor = 10 if count < 3 or not code.is_integer() else 1 if code in (0, 1) else 0.5
        factor = 0.25 if matching and count > 4 and rest.size > 20 else factor
        return bool(gap > factor * span > 0 and gap != span)

    if not ((rest := sample[sample != code]).size and far(rest, 5)):
        return 0  # the sample shows this, so most tables need no further pass
    count = sum(int(np.count_nonzero(x == code)) for x in parts)
    inward = np.fmin if code < other else np.fmax
    nearest = inward.reduce([inward.reduce(x[x != code], initial=other) for x in parts])
    return count * far(np.r_[rest, nearest, other], count) * (count > 1 or code.is_integer())


def check_unused(
    title: str,
    codes: Array,
    values: pl.Series,
    classes: Array,
    score: Array,
    labelled: bool,
    remarks: Remarks,
) -> None:
    """Ask if an unused column, held as ``codes`` into ``values``, marks failures or a class."""
    if len(values) > FEW:
        return
    groups = (
        pl.LazyFrame({"code": codes, "class": classes, "score": score})
        .filter(pl.col("class") <= GENUINE, pl.col("score").is_not_nan())
        .group_by("code")
        .agg(n=pl.len(), genuine=pl.sum("class"), low=pl.min("score"), high=pl.max("score"))
        .collect(engine="streaming")
    )
    name = plain(title)
    cells = {code_text(x) for x in values.gather(groups["code"])}
    yes_no = all(label(x) in (GENUINE, IMPOSTOR) or not x for x in cells)
    from_score = "rank" in name or (yes_no and re.fullmatch(USUAL["decision"], name))
    if len(cells) < 2 or from_score:
        return
    if re.fullmatch(SYSTEM, name):
        remedy = f"If it does, take one system at a time with {option('where')}"
        remarks.ask("unused", f"The unused column {title!r} could name several systems", remedy)
    flag = re.fullmatch(FLAG, name) and (yes_no or (cells & FINE and cells - FINE))
    if flag or _fixes_the_score(groups, score):
        remedy = (
            f"If anything there but 0, false or ok is a failure to acquire, give "
            f"{column('failure', title)}; if false is one, {column('acquired', title)}; or class "
            f"each value as scored or failure, with {column('mated', title)} and {LABELS}"
        )
        remarks.ask("unused", f"The unused column {title!r} could mark failures", remedy)
    elif ATTACK in map(label, cells) or _divides_a_class(groups, name, cells, yes_no, labelled):
        remedy = (
            f"If it is, give {column('mated', title)} and {LABELS}; if it names kinds of attack, "
            f"{column('attack_type', title)}; to take only some rows, {option('where')}"
        )
        remarks.ask("unused", f"The unused column {title!r} could be the class", remedy)


def _fixes_the_score(groups: pl.DataFrame, score: Array) -> bool:
    """Say whether some value always comes with one score, as a failed comparison's does."""
    flat = groups.filter(pl.col("low") == pl.col("high"), pl.col("n") > 2)
    if flat["genuine"].sum() == groups["genuine"].sum() or np.unique(sketch(score, 1)).size < 10:
        return False
    size = int(groups["n"].sum())
    return any(
        (genuine or 2 * n < size) and ((np.count_nonzero(score == low) - n) / size) ** n < CHANCE
        for n, genuine, low in flat.select("n", "genuine", "low").rows()
    )


def _divides_a_class(
    groups: pl.DataFrame, name: str, cells: set[str], yes_no: bool, labelled: bool
) -> bool:
    """Say whether some of a class's rows may be another: a forgery has its victim's ID twice."""
    n, genuine, low, high = groups.select("n", "genuine", "low", "high").to_numpy().T
    among_genuine, among_others = np.count_nonzero(genuine), np.count_nonzero(genuine < n)
    if max(among_genuine, among_others) < 2:
        return False
    if any(re.fullmatch(CLASS, plain(x)) for x in (name, *cells)):
        return True
    # Only the IDs give the classes, and some value goes with equal IDs more than chance allows.
    share = genuine.sum() / n.sum()
    telling = not labelled and share ** n[genuine == n].sum() < CHANCE
    if re.search("label|class|truth", name):
        return telling or (not labelled and share == 1)
    by_threshold = len(groups) == 2 and low.max() >= high.min()
    return telling and yes_no and among_others == 1 and not by_threshold


def check_truth(classes: Sequence[Comparisons], title: str, remarks: Remarks) -> None:
    """Ask about decisions that are never wrong, under a name that also suits the truth."""
    genuine, impostor = (rows.score for rows in classes[:2])
    perfect = genuine.size and impostor.size and genuine.all() and not impostor.any()
    if perfect and re.search("match|result|outcome", plain(title)):
        finding = f"The column {title!r} has no errors, so it could be the truth"
        remedy = f"If it is, give the scores, with this file as {option('key')}"
        remarks.ask("binary", finding, remedy)


def check_other_scores(
    head: pl.DataFrame, systems: Sequence[str], unused: Sequence[str], remarks: Remarks
) -> None:
    """Ask about unused fractions beside decisions, and unused numbers that are named as scores."""
    for title in [] if "score" in map(plain, systems) else unused:
        cells = [code_text(x) for x in head[title].drop_nulls()]
        whole = all(x.lstrip("-").isdigit() for x in cells)
        named = bool(cells and re.fullmatch(SCORE, plain(title)))
        if all(map(is_number, cells)) and (named or not (systems or whole)):
            finding = f"The unused column {title!r} could be the score"
            remarks.ask("unused", finding, f"If it is, give {option('score', title)}")


def check_spelling(
    ids: pl.Series, code: Array, sides: Sequence[Array], mates: bool, remarks: Remarks
) -> None:
    """Ask about IDs that a spreadsheet or a typist may have split or merged.

    If no row has ``mates``, IDs that have the same digits are suspect too.
    """
    check_rounding(ids, remarks)
    bare = ids.str.normalize("NFKC").str.to_lowercase().str.strip_chars("#' ")
    bare = bare.str.replace(r"[.,]0+$", "").str.replace_all(r"(^|\D)0+(\d)", "${1}${2}")
    bare = bare.str.replace_all(r"(\pL)[\W_]+", "${1}").str.replace_all(r"[\W_]+", "_")
    bare = bare if mates else bare.str.replace(r"^\D*(\d.*?)\D*$", "${1}")
    if not (twins := bare.is_duplicated()).any():
        return
    seen = np.zeros((2, len(ids)), bool)
    for used, codes in zip(seen, sides, strict=True):
        for part in chunks(codes.size):
            used[code[codes[part]]] = True
    table = pl.DataFrame({"id": ids, "bare": bare})
    only = [table.filter(pl.Series(used & ~other)) for used, other in (seen, seen[::-1])]
    pairs = only[0].join(only[1], on="bare").select("id", "id_right").rows()
    floats = ids.filter(ids.str.ends_with(".0") & ids.str.strip_suffix(".0").is_in(ids.implode()))
    for reference, probe in [*pairs[:1], *((x[:-2], x) for x in floats[:1])]:
        finding = "Some IDs on the two sides differ only in spelling"
        remedy = f"If {reference!r} and {probe!r} are one subject, spell them alike, or take the "
        remarks.ask("spelling", finding, remedy + f"common part with {option('subject_pattern')}")
    remarks.say(
        f"{twins.sum():,} subject IDs differ from another only in case, punctuation or zeros. "
        "They were kept apart; if they are the same people, spell them alike.",
        "spelling",
        "caution",
    )


def check_rounding(ids: pl.Series, remarks: Remarks) -> None:
    """Ask about IDs such as 1.23E+11, each of which may stand for many."""
    rounded = r"(?i)^\d(([.,]\d{1,14}e\+?|e\+)[1-9]\d|[.,]\d+e\+?(1[6-9]|[2-9]\d))$"
    for example in ids.filter(ids.str.contains(rounded))[:1]:
        remedy = f"{example!r} may stand for several: save the table again with its IDs as text"
        remarks.ask("rounded", "Some IDs are long numbers that a spreadsheet has rounded", remedy)
