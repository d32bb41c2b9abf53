"""The plan file: what a lab fixes before it sees the data that will be judged."""

import json
import sys
import tomllib
from collections.abc import Sequence
from difflib import get_close_matches
from hashlib import sha256
from pathlib import Path
from typing import Any

from biolit import checks
from biolit.errors import InputError
from biolit.sequential.wald import error_rates
from biolit.verdicts.claims import Claim, Plan
from biolit.writing import staged

VERSION = 2
NUMBER, TEXT = ("a number", (int, float)), ("text", (str,))
PLAN_KEYS = dict.fromkeys(["version", "alpha", "beta", "threshold"], NUMBER) | {
    "higher_is_match": ("true or false", (bool,)),
    "claim": ("a [[claim]] table", (list,)),
}
CLAIM_KEYS = {"error": TEXT, "bound": NUMBER, "acceptable": NUMBER, "attempts": NUMBER}
SINCE_2 = {"max_subject_rate": NUMBER, "fixed": NUMBER, "interval": TEXT}
OPTIONAL = {"threshold", "higher_is_match", *SINCE_2}
Table = dict[str, Any]


def read_plan(path: str | Path) -> Plan:
    """Read and check a plan file, as ``biolit plan --out`` writes it."""
    try:
        return _parse(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot open the plan {path}: {error.strerror}") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(
            f"{path} is not TOML in UTF-8 ({error}): mend it, or write one with biolit plan --out"
        ) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def write_plan(
    path: str | Path,
    claims: Sequence[Claim],
    *,
    threshold: float | None = None,
    higher_is_match: bool | None = None,
) -> Plan:
    """Write a plan file and return it. A different file at ``path`` is never replaced.

    The same plan always gives the same bytes, and so the same hash.
    """
    if len(risks := {(claim.alpha, claim.beta) for claim in claims}) != 1:
        raise InputError("a plan needs at least one claim, and the same alpha and beta for all")
    alpha, beta = risks.pop()
    top: Table = {"version": VERSION, "alpha": alpha, "beta": beta}
    top |= {"higher_is_match": higher_is_match, "threshold": _finite(threshold)}
    text = f"# A biolit test plan. Any edit changes its hash.\n{_lines(top)}"
    for claim in claims:
        table = {key: getattr(claim, key) for key in CLAIM_KEYS | SINCE_2}
        if not claim.fixed:
            del table["interval"]
        text += f"\n[[claim]]\n{_lines(table)}"
    plan, file = _parse(text.encode()), Path(path)
    with staged(file.parent, remedy="choose another name for the plan, or delete it") as scratch:
        (scratch / file.name).write_bytes(text.encode())
    return plan


def _lines(table: Table) -> str:
    """JSON's numbers, strings and truth values are TOML's too."""
    return "".join(f"{key} = {json.dumps(v)}\n" for key, v in table.items() if v is not None)


def _parse(content: bytes) -> Plan:
    top = tomllib.loads(content.decode("utf-8-sig"))
    if type(version := top.get("version")) is int and version > VERSION:
        raise InputError(f"this plan is of version {version}; upgrade biolit to read it")
    _check_keys(top, PLAN_KEYS, "the top of the plan")
    checks.whole("version", top["version"], most=VERSION)
    alpha, beta = error_rates(top["alpha"], top["beta"])
    claims = tuple(_claim(table, top, f"claim {i}") for i, table in enumerate(top["claim"], 1))
    if not claims or len({claim.error for claim in claims}) < len(claims):
        raise InputError("a plan needs at least one [[claim]], and at most one for each error")
    threshold, digest = _finite(top.get("threshold")), sha256(content).hexdigest()
    return Plan(threshold, top.get("higher_is_match"), alpha, beta, claims, digest)


def _finite(threshold: float | None) -> float | None:
    if threshold is not None and not abs(threshold) <= sys.float_info.max:
        raise InputError(f"threshold must be a finite number, not {threshold}")
    return None if threshold is None else float(threshold)


def _claim(table: object, top: Table, place: str) -> Claim:
    if not isinstance(table, dict):
        raise InputError(f"{place} must be a table that starts with the line [[claim]]")
    _check_keys(table, CLAIM_KEYS | SINCE_2, place)
    if top["version"] == 1 and (later := sorted(table.keys() & SINCE_2)):
        raise InputError(f"{later[0]} in {place} needs version = 2")
    try:
        return Claim(table.pop("error").lower(), **table, alpha=top["alpha"], beta=top["beta"])
    except InputError as error:
        raise InputError(f"in {place}, {error}") from None


def _check_keys(table: Table, kinds: Table, place: str) -> None:
    for key, value in table.items():
        if key not in kinds:
            close = get_close_matches(key.lower(), kinds, 1)
            remedy = f"did you mean {close[0]}?" if close else f"it takes {', '.join(kinds)}"
            if key in PLAN_KEYS:
                remedy = "move it above the first [[claim]]"
            raise InputError(f"{place} has an unknown key {key!r}: {remedy}")
        if type(value) not in kinds[key][1]:
            raise InputError(f"{key} in {place} must be {kinds[key][0]}, not {value!r}")
    if absent := [key for key in kinds if key not in table and key not in OPTIONAL]:
        raise InputError(f"{place} lacks {', '.join(absent)}: biolit plan --out writes every key")
