"""The options that say how to read a score file, shared by the commands that take one."""

import argparse
import atexit
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from biolit.errors import InputError

Settings = dict[str, Any]
OPTIONS: dict[str, Settings] = {
    "format": {"metavar": "NAME", "help": "the format of a file with no header, such as bob4"},
    "missing": {
        "metavar": "CODE",
        "action": "append",
        "help": "a score or word that marks a failure to acquire; may be repeated",
    },
    "score": {
        "metavar": "NAME",
        "action": "append",
        "help": "a score column, by name or by number from 1; may be repeated",
    },
    "column": {
        "metavar": "ROLE=NAME",
        "action": "append",
        "help": "the column for reference_subject, probe_subject, reference_sample, probe_sample, "
        "mated, decision, attack_type, failure, transaction, time and so on; ROLE= for none",
    },
    "where": {"metavar": "COLUMN=VALUE", "action": "append", "help": "read only these rows"},
    "label": {
        "metavar": "VALUE=CLASS",
        "action": "append",
        "help": "a label's class: genuine, impostor, attack, failure, scored or skip",
    },
    "keep": {"metavar": "NAME", "action": "append", "help": "a further column to keep"},
    "as_is": {"metavar": "KIND", "action": "append", "help": "the data are right, despite a doubt"},
    "subject_pattern": {
        "metavar": "REGEX",
        "help": "its first group is the subject inside a name, as in '^([^/]+)/'",
    },
    "impostor": {"metavar": "FILE", "help": "impostor scores; the main file is then all genuine"},
    "key": {"metavar": "FILE", "help": "a list of trials with their labels"},
    "matrix": {"action": "store_true", "help": "read a matrix, even if it is not square"},
    "decimal": {"metavar": "MARK", "choices": (".", ","), "help": "the decimal mark, . or ,"},
    "separator": {"metavar": "CHARACTER", "help": "what divides the columns; also tab or space"},
    "encoding": {"metavar": "NAME", "help": "the encoding of text, if not UTF-8"},
    "sheet": {"metavar": "NAME", "help": "the sheet of a workbook"},
    "skip": {"metavar": "N", "type": int, "help": "lines to pass over at the top"},
}


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of ``read_scores`` to a command."""
    group = parser.add_argument_group("reading the scores")
    polarity = group.add_mutually_exclusive_group()
    for flag, higher, end in (("--distance", False, "lower"), ("--similarity", True, "higher")):
        polarity.add_argument(
            flag,
            dest="higher_is_match",
            action="store_const",
            const=higher,
            help=f"a {end} score is a better match",
        )
    for name, settings in OPTIONS.items():
        settings = settings | {"type": input_path} if name in ("impostor", "key") else settings
        group.add_argument("--" + name.replace("_", "-"), **settings)


def reading_options(arguments: argparse.Namespace) -> Settings:
    """Return the options that were given, as keywords for ``read_scores`` that JSON can hold."""
    options = {name: value for name in OPTIONS if (value := getattr(arguments, name))}
    if arguments.higher_is_match is not None:
        options["higher_is_match"] = arguments.higher_is_match
    if len(options.get("missing", ())) == 1:
        options["missing"] = options["missing"][0]
    for flag, name in (("column", "columns"), ("label", "labels"), ("where", "where")):
        for pair in options.pop(flag, []):
            left, equals, right = pair.rpartition("=") if flag == "label" else pair.partition("=")
            if not equals:
                raise InputError(f"--{flag} takes {OPTIONS[flag]['metavar']}, not {pair!r}")
            given = options.setdefault(name, {})
            given[left] = [*given.get(left, []), right] if flag == "where" else right
    return options


def joined(words: Sequence[str]) -> list[str]:
    """Join values such as ``-inf`` to their options, or argparse would take them for options."""
    out: list[str] = []
    for word in words:
        if out and re.fullmatch(r"--[a-z-]+", out[-1]) and re.match(r"(?i)-(\.?\d|inf|nan)", word):
            out[-1] += "=" + word
        else:
            out.append(word)
    return out


def input_path(name: str) -> str:
    """Return a file's whole path. A pipe, or ``-``, is first copied, since it reads only once."""
    path = Path(name).expanduser().absolute()
    if name != "-" and not path.is_fifo():
        return str(path)
    folder = tempfile.mkdtemp(prefix="biolit-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = Path(folder, "input" + "".join(path.suffixes))
    with open(0 if name == "-" else path, "rb") as pipe, copy.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return str(copy)
