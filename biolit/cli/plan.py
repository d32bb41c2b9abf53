"""``biolit plan``: the subjects that claims need, and the plan file that fixes them."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import biolit  # it loads each name when first used, which keeps --help quick
from biolit.cli import Commands
from biolit.cli.options import add_reading_options, input_path, reading_options
from biolit.errors import InputError
from biolit.kinds import ERRORS
from biolit.result import counted

if TYPE_CHECKING:
    from biolit.verdicts.planning import Sizes

CLAIM_OPTIONS = {
    "bound": (float, "the rate to be shown, as a fraction"),
    "acceptable": (float, "should pass (default: half the bound, or the true rate if higher)"),
    "attempts": (int, "for each subject, or each impostor pair (default: as the pilot, or 1)"),
    "max_subject_rate": (float, "FMR, FAR: a ceiling on one subject's rate (default: sqrt(bound))"),
    "interval": (str, "with --fixed: subjects (default), iso, bootstrap, rule-of-3 or binomial"),
    "true_rate": (float, "the rate to plan for (default: acceptable, or the pilot's if higher)"),
    "rho": (float, "correlation of repeated attempts (default: from the pilot, or 1)"),
    "subject_variance": (float, "impostors' subject effect (default: from the pilot, or 0.2)"),
}
SHARED_OPTIONS = {
    "alpha": (float, 0.05, "chance of passing a matcher at the bound, one-sided (default: 0.05)"),
    "beta": (float, 0.10, "chance of not passing an acceptable matcher (default: 0.10)"),
    "subjects": (int, None, "the subjects at hand"),
    "subject_cost": (float, None, "cost of recruiting one subject"),
    "attempt_cost": (float, None, "cost of one attempt by one subject"),
    "n_runs": (int, None, "simulated tests (default: 1000, or fewer for very large tests)"),
}


class _ForClaim(argparse.Action):
    """File an option under the latest claim. Each ``--error`` after the first starts another."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        value: object,
        option: str | None = None,
    ) -> None:
        claims = namespace.claims = namespace.claims or [{}]
        if self.dest == "error" and "error" in claims[-1]:
            if next(iter(claims[0])) != "error":
                parser.error("with several claims, start each one with its --error")
            claims.append({})
        if self.dest in claims[-1]:
            parser.error(f"{option} is given twice for one claim: start the next with --error")
        claims[-1][self.dest] = value


def add_commands(commands: Commands) -> None:
    """Add ``plan``."""
    parser = commands.add_parser(
        "plan",
        help="say how many subjects a claim needs, and write a plan file",
        epilog="A two-sided 80% interval is an alpha of 0.1: biolit plan --alpha 0.1 "
        "--error fmr --bound 0.0001 --error fnmr --bound 0.05 --attempts 10",
    )
    parser.add_argument(
        "pilot", nargs="?", metavar="PILOT", type=input_path, help="a score file of other subjects"
    )
    group = parser.add_argument_group("a claim (repeat, from --error on, for another)")
    group.add_argument("--error", action=_ForClaim, type=str.lower, choices=ERRORS, required=True)
    for name, (kind, text) in CLAIM_OPTIONS.items():
        group.add_argument("--" + name.replace("_", "-"), action=_ForClaim, type=kind, help=text)
    for name, (kind, default, text) in SHARED_OPTIONS.items():
        parser.add_argument("--" + name.replace("_", "-"), type=kind, default=default, help=text)
    parser.add_argument("--threshold", type=float, help="default: the pilot's, at acceptable FMR")
    text = "plan one look, at N subjects (default: the fixed size that serves every claim)"
    parser.add_argument("--fixed", type=int, nargs="?", const=True, metavar="N", help=text)
    parser.add_argument("--seed", type=int, default=0, help="seeds the simulation (default: 0)")
    parser.add_argument("--out", metavar="FILE", help="write the plan here; never replaces another")
    add_reading_options(parser)
    parser.set_defaults(run=run, claims=None)


def run(arguments: argparse.Namespace) -> int:
    """Print the sizes for each claim, and write the plan if asked."""
    from biolit import checks
    from biolit.reading.plans import write_plan

    claims, options = arguments.claims, reading_options(arguments)
    if any("bound" not in c for c in claims) or len({c["error"] for c in claims}) < len(claims):
        raise InputError("give each --error once, and follow it with its --bound")
    seed = checks.whole("seed", arguments.seed, least=0)
    intervals = {claim["error"]: claim.pop("interval", "subjects") for claim in claims}
    for claim in claims:  # refuse before the simulation
        size, error = 2 if arguments.fixed is True else arguments.fixed, claim["error"]
        biolit.Claim(error, claim["bound"], fixed=size, interval=intervals[error])
    pilots: Sequence[biolit.ErrorCounts | None] = [None] * len(claims)
    threshold, higher = arguments.threshold, arguments.higher_is_match
    if arguments.pilot:
        pilots, threshold, higher = _read_pilot(arguments)
    elif options.keys() - {"higher_is_match"}:
        raise InputError("options for reading apply only to a pilot: give one, or leave them out")
    shared = {name: getattr(arguments, name) for name in SHARED_OPTIONS}
    pairs = zip(pilots, claims, strict=True)
    sizes = [biolit.plan_test(pilot, **claim, **shared, rng=seed) for pilot, claim in pairs]
    print(*sizes, sep="\n\n")
    if len(sizes) > 1:
        print(
            "\nThe same people serve for every claim, so recruit the largest number. If each claim "
            f"misses in {100 * arguments.beta:g}% of tests, up to "
            f"{min(100 * len(sizes) * arguments.beta, 100):g}% miss at least one."
        )
    size = _common_size(sizes) if arguments.fixed is True else arguments.fixed
    if size:
        print(f"\nThe test is judged once, at {counted(size, 'subject')}.")
        for short in (s for s in sizes if size < (s.fixed or s.limit)):
            print(f"That is less than the fixed size for the {short.error.upper()} claim.")
    if arguments.out:
        fixed = [replace(s.claim, fixed=size, interval=intervals[s.error]) for s in sizes]
        plan = write_plan(arguments.out, fixed, threshold=threshold, higher_is_match=higher)
        most = ", ".join(f"{claim.attempts} for {claim.error.upper()}" for claim in fixed)
        print(f"\nThe plan is in {arguments.out}, with SHA-256 {plan.sha256}.")
        print(f"The most attempts that it allows: {most}.")
        if threshold is None:
            print("It has no threshold: for scores, fix one with --threshold before you test.")
    return 0


def _common_size(sizes: "list[Sizes]") -> int:
    """Return the least size with enough power for every claim."""
    if any(s.fixed is None for s in sizes):
        raise InputError("the fixed size is past the limit of planning: give --fixed a number")
    size = max(s.fixed or 0 for s in sizes)
    dips = [s for s in sizes if s.fixed != size and size < (s.steady or 0)]
    return max(s.steady or size for s in sizes) if dips else size


def _read_pilot(
    arguments: argparse.Namespace,
) -> "tuple[list[biolit.ErrorCounts], float | None, bool | None]":
    """Return the pilot's counts for each claim, and the threshold and polarity to record."""
    scores = biolit.read_scores(arguments.pilot, **reading_options(arguments))
    claims, threshold = arguments.claims, arguments.threshold
    for note in scores.notes:
        print(note)
    if scores.decisions:  # the system has applied its own threshold
        return [scores.errors(claim["error"], None) for claim in claims], None, None
    fmr = next((claim for claim in claims if claim["error"] == "fmr"), None)
    if fmr and threshold is None:
        point = scores.at_fmr(biolit.Claim("fmr", fmr["bound"], fmr.get("acceptable")).acceptable)
        if point.supported:
            threshold = point.threshold
            print(f"Threshold {threshold!r}, set on the pilot. Judge it on new subjects.\n")
    if threshold is None:
        raise InputError(
            "give --threshold: a pilot can set it only for an FMR claim, and only with enough "
            "impostor comparisons to expect 3 errors at the acceptable rate"
        )
    known = len(scores.genuine) and len(scores.impostor)  # one kind alone does not show polarity
    higher = scores.higher_is_match if known else arguments.higher_is_match
    return [scores.errors(claim["error"], threshold) for claim in claims], threshold, higher
