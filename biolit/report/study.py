"""The options that a report's sections share, checked once, and the results that they share."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from math import isfinite

from tqdm import tqdm

from biolit import checks
from biolit.errors import InputError
from biolit.inference.intervals import RateInterval, rate_interval
from biolit.inference.metrics import MetricInterval, metric_interval
from biolit.inference.operating_point import OperatingInterval, fnmr_intervals
from biolit.inference.transfer import Transfer, transfer
from biolit.kinds import MATED, PAIRED
from biolit.reading.scores import terminal
from biolit.report.inputs import Inputs, Options
from biolit.report.section import Section
from biolit.scores.counts import ErrorCounts
from biolit.scores.curves import Curve, det_curve
from biolit.scores.rates import OperatingPoint
from biolit.scores.scores import Scores
from biolit.scores.subject_bootstrap import Resampler
from biolit.verdicts.decide import judge, overall
from biolit.verdicts.verdict import Verdict

LEAST_ERRORS = 30  # false matches behind an FMR that is worth quoting
EXAMPLE = 0.44, {"fnmr": 0.1, "fmr": 0.02}, 4  # its threshold, bounds and limit on attempts


@dataclass(eq=False, repr=False)
class Study:
    """The ``inputs`` with the options of ``biolit report``. One that could have no effect stops it.

    ``scores`` is the system under test. ``point`` is its operating point: at ``threshold`` if one
    is given, else where it meets ``fmr``. ``counts`` has its ``ErrorCounts`` there, by rate, and
    ``verdicts`` the verdicts on ``bounds`` or the plan. ``sections`` are those made so far.
    """

    inputs: Inputs
    _: KW_ONLY
    threshold: float | None = None
    fmr: float | None = None
    bounds: dict[str, float] = field(default_factory=dict)
    alpha: float | None = None
    beta: float | None = None
    max_attempts: int | None = None
    max_subject_rate: float | None = None
    confidence_level: float = 0.95
    independent: bool = False
    shared_subjects: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        inputs, plan = self.inputs, self.inputs.plan
        self.sections: dict[str, Section] = {}
        self.systems = inputs.systems
        self.scores = scores = next(iter(self.systems.values()), None)
        self.best = next(iter(self.systems), "")  # until the systems are ranked
        self.kind = "counts" if inputs.counts else "scores"
        if scores and scores.decisions:
            self.kind = "decisions"
        self.subjects = getattr(scores or inputs.counts or inputs.detector, "subjects", None)
        self.has_ids = self.subjects is not None
        self.has_intervals = self.has_ids or self.independent
        n_impostor = scores.impostor.acquired if scores and not scores.decisions else 0
        self.has_curves = bool(n_impostor and scores and scores.genuine.acquired)
        if inputs.simulated and self.threshold is None and not (self.fmr or self.bounds or plan):
            self.threshold, self.bounds, self.max_attempts = EXAMPLE
        if plan and self.kind == "scores" and self.threshold is None:
            self.threshold = plan.threshold
        self.claimed = [*self.bounds] or [claim.error for claim in (plan.claims if plan else ())]
        self._check(n_impostor)
        worth_quoting = (fmr for fmr in (0.001, 0.01) if fmr * n_impostor >= LEAST_ERRORS)
        self.target = self.fmr or next(worth_quoting, 0.1)
        self.resampling: Options = {
            "confidence_level": self.confidence_level,
            "independent": self.independent,
            "n_resamples": max(2000, round(20 / (1 - self.confidence_level))),  # ten in each tail
            "rng": checks.whole("--seed", self.seed, least=0),
        }
        # These are passes over all the scores. NumPy lets two of them run at once. Counting needs
        # the most memory, so only the lightest runs beside it.
        rounds = ["counts", "separation"], ["at_fmr", "curves", "eer_interval"]
        screen = terminal()
        steps = tqdm(rounds, "Counting", leave=False, file=screen, disable=not screen, delay=1)
        with ThreadPoolExecutor(2) as pool:
            for names in steps:
                list(pool.map(partial(getattr, self), names))

    def _check(self, n_impostor: int) -> None:
        inputs, scores, fixed = self.inputs, self.scores, self.threshold is not None
        if checks.probability("--confidence-level", self.confidence_level) > 0.999:
            raise InputError("--confidence-level can be at most 0.999")
        if not isfinite(self.threshold or 0):
            raise InputError("--threshold must be a finite number")
        if self.fmr is not None:
            checks.probability("--fmr", self.fmr)
        for name, s in self.systems.items():
            if not (s.genuine.acquired or s.impostor.acquired or s.attack.acquired):
                raise InputError(f"every score of {name!r} is missing: check it, and --missing")
            if len(self.systems) > 1:
                s.need(f"to be compared, {name!r}")
        if fixed and inputs.unordered:
            raise InputError(f"a threshold suits one of {[*self.systems]}: name it with --score")
        own = [error for error in self.claimed if error in ("apcer", "bpcer") or not scores]
        if own and inputs.detector:
            raise InputError("a report judges only a matcher: for a detector, use biolit decide")
        counts = inputs.counts
        mated = self.has_intervals and (len(scores.genuine) if scores else counts and counts.mated)
        paired = self.has_ids and (len(scores.impostor) if scores else counts and not counts.mated)
        no_claim = "it is for a verdict, so give a bound, such as --fnmr-bound"
        for option, idle, reason in (
            ("threshold", self.kind != "scores", f"a file of {self.kind} has no scores"),
            ("threshold", inputs.evaluation, "with --evaluation, SCORES set the threshold"),
            ("fmr", not n_impostor, "it needs a matcher's impostor scores"),
            ("fmr", fixed and not self.has_curves, "beside --threshold, it needs genuine scores"),
            ("alpha", not self.claimed, no_claim),
            ("beta", not self.claimed, no_claim),
            ("max_attempts", not (self.claimed or mated), "it needs genuine attempts with IDs"),
            ("max_subject_rate", not (self.claimed or paired), "it needs impostors with IDs"),
        ):
            if idle and getattr(self, option) is not None:
                raise InputError(f"omit --{option.replace('_', '-')}: {reason}")
        if self.independent and self.has_ids:
            raise InputError("omit --independent: the IDs show who recurs")

    def section(self, key: str, question: str = "", *, scoped: bool = True) -> Section:
        """Start a section. It replaces any with that key, as when a cell is run again.

        One that is ``scoped`` is about ``scores`` alone, and says so if there are others.
        """
        source = "simulated" if self.inputs.simulated else "recomputed"
        scope = self.scope if scoped else ""
        self.sections[key] = Section(question, scope, source, self.confidence_level)
        return self.sections[key]

    @property
    def scope(self) -> str:
        """Words that tell ``scores`` from other systems and from an evaluation set, if any."""
        words = [f"for {next(iter(self.systems))}"] if len(self.systems) > 1 else []
        return " ".join([*words, "on the development set"] if self.inputs.evaluation else words)

    @cached_property
    def transferred(self) -> Transfer | None:
        """The threshold from ``scores``, judged on the evaluation set."""
        if not (self.scores and self.inputs.evaluation):
            return None
        later, shared = self.inputs.evaluation[self.scores.name], self.shared_subjects
        return transfer(self.scores, later, fmr=self.fmr, shared_subjects=shared, **self.resampling)

    @cached_property
    def point(self) -> OperatingPoint | None:
        """The errors at the threshold in force, if there is one."""
        if not self.scores:
            return None
        if moved := self.transferred:
            return replace(moved.development, threshold_text=moved.point.threshold_text)
        if self.scores.decisions or self.threshold is not None:
            return self.scores.at_threshold(self.threshold)
        return self.scores.at_fmr(self.target) if self.scores.impostor.acquired else None

    @cached_property
    def counts(self) -> dict[str, ErrorCounts]:
        """Errors by subject. FRR and FAR are there if they can differ from FNMR and FMR."""
        if pairs := self.inputs.counts:
            error = self.verdicts[0].name.lower() if self.claimed else pairs.error
            return {error or "error rate": replace(pairs, error=error)}
        if not (self.scores and (point := self.point)):
            return {}
        sizes = {"fnmr": point.n_genuine, "fmr": point.n_impostor}
        transactions = {"frr": point.genuine_transactions, "far": point.impostor_transactions}
        if sum(sizes.values()) != sum(transactions.values()) or point.failures_to_acquire:
            sizes |= transactions
        sizes["iapar"] = point.n_attacks
        return {e: self.scores.errors(e, point.threshold) for e in sizes if sizes[e]}

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """The verdict on each claim; with an evaluation set, they are about that set."""
        data: Scores | ErrorCounts | None = self.scores or self.inputs.counts
        if not self.claimed or data is None:
            return []
        threshold, counted = self.threshold, [*self.counts.values()] if self.scores else []
        if self.scores and self.transferred:
            data, counted = self.inputs.evaluation[self.scores.name], []
            threshold = self.transferred.threshold
        names = ("bounds", "alpha", "beta", "max_attempts", "max_subject_rate", "independent")
        options = {name: getattr(self, name) for name in names}
        return judge(data, self.inputs.plan, threshold=threshold, counted=counted, **options)

    @cached_property
    def separation(self) -> dict[str, Options]:
        """Each system's figures over all thresholds."""
        found: dict[str, Options] = {
            name: {"eer": s.eer(), "auc": s.auc(), "d_prime": s.d_prime()}
            for name, s in self.systems.items()
            if self.has_curves
        }
        backwards = [name for name in found if found[name]["auc"] < 0.4]
        if 0 < len(backwards) < len(found):
            raise InputError(
                f"the scores of {backwards[0]!r} run the wrong way: "
                f"name those of {list(found)} that give distances, each with --distance-for"
            )
        return found

    @cached_property
    def eer_interval(self) -> MetricInterval | None:
        """The EER of the system under test, with its interval."""
        if not (self.scores and self.has_curves and self.has_intervals):
            return None
        return metric_interval(self.scores, "eer", **self.resampling)

    @cached_property
    def at_fmr(self) -> dict[str, dict[float, OperatingInterval]]:
        """Each system's FNMR and interval, at ``target`` and at FMRs about threefold apart."""
        if not (self.scores and self.has_curves and self.has_intervals):
            return {}
        n, most = self.scores.impostor.acquired, self.limit("fnmr")
        steps = [float(f"{digit}e{power}") for power in range(-9, 0) for digit in (1, 3)][:-1]
        # Past a million false matches an interval is slow to find, and too narrow to see.
        fmrs = sorted({self.target, 0.01, *(fmr for fmr in steps if 10 <= fmr * n <= 1e6)})
        found = {}
        for name, scores in self.systems.items():
            resampler = Resampler(scores, max_attempts=most, **self.resampling)
            found[name] = {x.fmr: x for x in fnmr_intervals(scores, fmrs, resampler)}
        return found

    @cached_property
    def curves(self) -> list[Curve]:
        """The DET curve of each system."""
        return [det_curve(s, band=False) for s in self.systems.values() if self.has_curves]

    @property
    def conclusion(self) -> str:
        """The verdicts together, in a sentence."""
        text = self.point and self.point.threshold_text
        words = f"At threshold {text}, the verdict" if text else "The verdict"
        if len(self.systems) > 1:
            words += f" for {next(iter(self.systems))}"
        if self.transferred:
            words += " on the evaluation set"
        return f"{words} is {overall(self.verdicts)}."

    def need(self, what: str) -> Scores:
        """Return the system under test, or stop because ``what`` needs scores."""
        if self.scores is None:
            raise InputError(f"{what} needs a matcher's comparisons, one a row")
        return self.scores

    def at_point(self, error: str) -> Options:
        """Return the keywords for rates that are split up at the threshold in force."""
        return {
            "threshold": self.point and self.point.threshold,
            "confidence_level": self.confidence_level,
            "independent": self.independent,
            "max_attempts": self.limit(error),
        }

    def limit(self, error: str) -> int | None:
        """Return the most genuine attempts allowed a subject, by the plan or the option."""
        claims = self.inputs.plan.claims if self.inputs.plan else ()
        planned = {claim.error: claim.attempts for claim in claims}
        return planned.get(error, self.max_attempts) if error in MATED else None

    def interval(self, counts: ErrorCounts, method: str = "subjects") -> RateInterval | None:
        """Return a rate's interval, if there can be one. ``"upper"`` is the one-sided form."""
        if not self.has_intervals:
            return None
        return rate_interval(
            counts,
            method="subjects" if method == "upper" else method,
            alternative="less" if method == "upper" else None,
            max_attempts=self.limit(counts.error or "fnmr") if counts.mated else None,
            max_subject_rate=self.max_subject_rate if counts.error in PAIRED else None,
            **self.resampling,
        )
