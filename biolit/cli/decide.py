"""``biolit decide``."""

import argparse
import json
from dataclasses import replace

from biolit.cli import Commands
from biolit.cli.options import add_reading_options, input_path, reading_options
from biolit.errors import InputError
from biolit.kinds import ERRORS

STATUS = {"pass": 0, "fail": 3, "continue": 4}
CLAIM_OPTIONS = {
    "threshold": (float, "fixed before the test began; counts and decisions need none"),
    "acceptable": (float, "a rate that should pass (default: half the bound)"),
    "alpha": (float, "the chance of passing a matcher at the bound (default: 0.05)"),
    "beta": (float, "the chance of failing one at the acceptable rate (default: 0.1)"),
    "max_attempts": (int, "the most allowed a subject; required, except for FMR and FAR (a pair)"),
    "max_subject_rate": (float, "FMR, FAR: a ceiling on one subject's rate (default: sqrt(bound))"),
}


def add_commands(commands: Commands) -> None:
    """Add ``decide``."""
    parser = commands.add_parser(
        "decide",
        help="say pass, fail or continue for the subjects tested so far",
        epilog="Exit status: 0 pass, 3 fail, 4 continue, 2 bad input. With several claims in a "
        "plan: 3 if any fails, and 0 only if all pass.",
    )
    parser.add_argument(
        "scores", metavar="SCORES", type=input_path, help="scores, decisions or counts; or a folder"
    )
    parser.add_argument("--error", type=str.lower, choices=ERRORS)
    parser.add_argument("--bound", type=float, help="the rate to get below, as a fraction")
    for name, (kind, text) in CLAIM_OPTIONS.items():
        parser.add_argument("--" + name.replace("_", "-"), type=kind, help=text)
    parser.add_argument("--plan", metavar="FILE", help="take all of these from biolit plan --out")
    parser.add_argument(
        "--independent", action="store_true", help="every row is from different people"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_reading_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    """Print the verdicts, and return their exit status."""
    from biolit.reading.plans import read_plan
    from biolit.reading.scores import read_any
    from biolit.scores.building.builder import only
    from biolit.scores.scores import Scores
    from biolit.verdicts.decide import judge, overall

    error, bound, options = arguments.error, arguments.bound, reading_options(arguments)
    plan = read_plan(arguments.plan) if arguments.plan else None
    if (bound is not None and not error) or (plan is None and bound is None):
        raise InputError("give --error and --bound, as in --error fnmr --bound 0.05, or a --plan")
    if plan and error:
        plan = replace(plan, claims=tuple(claim for claim in plan.claims if claim.error == error))
        if not plan.claims:
            raise InputError(f"the plan makes no claim about {error.upper()}: leave out --error")
    read = read_any(arguments.scores, planned=plan.higher_is_match if plan else None, **options)
    data = only(read) if isinstance(read, dict) else read
    given = {name: getattr(arguments, name) for name in (*CLAIM_OPTIONS, "independent")}
    verdicts = judge(data, plan, bounds=None if bound is None else {error: bound}, **given)
    if plan and len(verdicts) < len(plan.claims):
        raise InputError("counts answer one claim, and the plan has several: choose with --error")

    decision, notes = overall(verdicts), [*getattr(data, "notes", ())]
    doubts = tuple(note.split(". ")[0] for note in notes if note.severity == "caution")
    verdicts = [replace(verdict, cautions=verdict.cautions + doubts) for verdict in verdicts]
    if arguments.threshold is not None and (not isinstance(data, Scores) or data.decisions):
        notes.append("The file has no scores, so --threshold changes nothing.")
    if arguments.json:
        each = [verdict.summary() for verdict in verdicts]
        whole = {"decision": decision, "plan_sha256": plan and plan.sha256, "reading": notes}
        one = each[0] if len(each) == 1 else {}
        print(json.dumps(one | whole | {"verdicts": each}, indent=2))
        return STATUS[decision]
    if plan:
        notes.append(f"The plan has SHA-256 {plan.sha256}.")
    if len(verdicts) > 1:
        notes.append(f"All claims together: {decision}.")
    print(*verdicts, sep="\n\n")
    if notes:
        print(*notes)
    return STATUS[decision]
