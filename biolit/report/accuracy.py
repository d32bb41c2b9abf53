"""How accurate the system under test is: over all thresholds, at one, and against its claims."""

from dataclasses import replace

import numpy as np

from biolit import checks
from biolit.errors import InputError
from biolit.inference.intervals import RateInterval
from biolit.inference.metrics import metric_interval
from biolit.kinds import PAIRED, TRANSACTIONS
from biolit.plots.evidence import plot_evidence
from biolit.plots.scores import MOST_BANDS, plot_det, plot_distributions, plot_roc
from biolit.report.inputs import Options
from biolit.report.section import Section, row
from biolit.report.study import Study
from biolit.scores.counts import ErrorCounts
from biolit.scores.curves import Curve
from biolit.scores.rates import OperatingPoint

MEANING = {
    "fnmr": "FNMR: genuine attempts that did not match",
    "fmr": "FMR: impostor attempts that matched",
    "frr": "FRR: genuine transactions rejected",
    "far": "FAR: impostor transactions accepted",
}
METHODS = {
    "subjects": "Recommended",
    "upper": "Recommended, one-sided",
    "iso": "ISO/IEC 19795-1 variance",
    "bootstrap": "Subject bootstrap",
    "rule-of-3": "Rule of 3, one-sided",
    "binomial": "Binomial (independent attempts)",
}
MOST_PAIRS = 1_000_000  # past this, the bootstrap of impostor pairs would take minutes


def distributions(study: Study) -> Section:
    """Show the scores of the system under test, with the threshold in force."""
    section, scores = study.section("distributions", "What do the scores look like?"), study.scores
    if not scores or scores.decisions:
        return section
    finding = str(scores).removesuffix(".")
    if study.has_curves:
        gap = abs(study.separation[scores.name]["d_prime"])
        finding = f"Genuine and impostor scores are {gap:.2f} standard deviations apart"
    section.say(f"{finding}.")
    ax = section.figure("The log scale shows the tails, where the errors are.")
    plot_distributions(scores, ax=ax, threshold=study.point.threshold if study.point else None)
    ax.figure.suptitle(finding if study.has_curves else "The scores", x=0.01, ha="left")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return section


def trade_off(study: Study, *, fnmr: float | None = None) -> Section:
    """Give the FNMR at each FMR that the data support, the EER, and the FMR at ``fnmr``."""
    section, scores = study.section("trade_off", "How do the two errors trade off?"), study.scores
    if not (scores and study.has_curves):
        if fnmr is not None:
            raise InputError("omit --fnmr: it needs genuine and impostor scores")
        return section
    fmr, limits = study.target, study.at_fmr.get(scores.name, {})
    usual = [t for t in (0.01, 1e-3, 1e-4, 1e-5, 1e-6) if t * scores.impostor.acquired >= 10]
    targets = sorted({fmr, *usual}, reverse=True)
    points = {(name, t): s.at_fmr(t) for name, s in study.systems.items() for t in targets}
    section.results["at_fmr"] = [
        {"system": name, "point": point, "interval": study.at_fmr.get(name, {}).get(target)}
        for (name, target), point in points.items()
    ]
    point = points[scores.name, fmr]
    finding = (
        f"Set to accept at most {100 * fmr:g}% of impostor attempts, the system rejects "
        f"{100 * point.fnmr:.3g}% of genuine attempts{' with a score' if point.fta else ''}."
    )
    section.say(finding if point.supported else point.notes[0])
    if point.supported and limits and limits[fmr].high == 1 > point.fnmr:
        section.cautions += [f"An FMR of {fmr:g} might need a threshold that rejects everyone."]
    aimed: list[tuple[str, OperatingPoint, object]]
    aimed = [(f"FNMR at FMR {t:g}", points[scores.name, t], limits.get(t)) for t in targets]
    if fnmr is not None:
        point, interval = scores.at_fnmr(checks.probability("--fnmr", fnmr)), None
        if study.has_intervals:
            interval = metric_interval(scores, "fmr_at_fnmr", fnmr=fnmr, **study.resampling)
        section.results["at_fnmr"] = {"point": point, "interval": interval}
        aimed.append((f"FMR at FNMR {fnmr:g}", point, interval))
    rows = []
    for label, point, within in aimed:
        rate = point.fnmr if point.aim == "FMR" else point.fmr
        label += "" if point.supported else " (not supported)"
        rows.append(row(label, rate, within, threshold=point.threshold_text))
        section.cautions += point.notes
        if point.supported and (point.aim == "FNMR" or point.target == fmr):
            section.headline.append(rows[-1])
    eer, area = (study.separation[scores.name][name] for name in ("eer", "auc"))
    rows.append(row("Equal error rate", eer.rate, study.eer_interval, threshold=eer.threshold_text))
    section.headline.append(rows[-1])
    section.results["eer"] = study.eer_interval
    included = " Each interval includes the uncertainty in it." if limits else ""
    section.table(rows, f"A match is a score {_rule(study)} the threshold.{included}")

    curves, shaded = study.curves, ""
    if limits and len(curves) <= MOST_BANDS:
        curves = [_banded(curve, study) for curve in curves]
        shaded = " Shaded: its intervals."
    ax = section.figure(f"The DET curve.{shaded}", height=4.3, first_screen=not study.scope)
    plot_det(curves, ax=ax).set_title("Fewer false matches cost more false non-matches")
    if not study.scope:
        ax = section.figure("The area is the chance that a genuine score beats an impostor's.")
        plot_roc(curves, ax=ax).set_title(f"The area under the ROC curve is {area:.4f}")
    return section


def rates(study: Study) -> Section:
    """Give the errors at the threshold, with intervals by each method."""
    section, point = study.section("rates", "How many errors were there?"), study.point
    found = {error: _measured(study, counts) for error, counts in study.counts.items()}
    section.results["rates"] = found
    shown = {error: counts for error, counts in study.counts.items() if error != "iapar"}
    if study.scores and not point:
        section.cautions += ["With no impostor scores, an error rate needs --threshold."]
    if not shown:
        return section
    where = "In this test"
    if point and point.threshold_text:
        where = f"Where a match is a score {_rule(study)} {point.threshold_text}"
    main = " and ".join(f"the {c.name} is {c.rate:.3g}" for c in [*shown.values()][:2])
    fitted = point is not None and point.target is not None
    section.say(f"{where}, {main}.{' That threshold was found on these data.' if fitted else ''}")
    section.cautions += point.notes if point else ()
    rows, caption = [], "Rates are fractions."
    for error, counts in shown.items():
        best, rho = found[error]["intervals"].get("subjects"), found[error]["rho"]
        tally = {"errors": counts.total_errors, "attempts": counts.total_attempts}
        label = MEANING.get(error, counts.name)
        rows.append(row(label, counts.rate, best, **tally, correlation=rho))
        if best and best.assumption and error not in TRANSACTIONS:
            caption += f" The {counts.name}'s interval assumes that {best.assumption}."
        if error == "frr" or not (fitted and study.has_curves):  # or else the trade-off has it
            section.headline.append(row(counts.name, counts.rate, best))
    section.table(rows, caption)
    if point and point.failures_to_acquire:
        section.say(
            f"FNMR and FMR leave out the comparisons with no score: {point.genuine_failures:,} "
            f"genuine (failure to acquire {point.fta:.3g}), {point.impostor_failures:,} impostor. "
            "FRR and FAR count them as rejected."
        )
    by_rate = {counts.name: found[error]["intervals"] for error, counts in shown.items()}
    section.table(
        [
            {"method": label} | {name: _cell(each.get(method)) for name, each in by_rate.items()}
            for method, label in METHODS.items()
            if any(method in each for each in by_rate.values())
        ],
        "Other intervals, for checking against other reports. Quote the first, which allows for "
        "errors that cluster in a few people.",
    )
    return section


def verdicts(study: Study) -> Section:
    """Give each verdict in full, with the evidence behind it."""
    section = study.section("verdicts", "Does it meet the claims?", scoped=False)
    section.results["verdicts"] = [verdict.summary() for verdict in study.verdicts]
    if not study.verdicts:
        return section
    section.say(study.conclusion)
    for verdict in study.verdicts:
        section.say(verdict)
        section.cautions += verdict.cautions
    judged = [verdict.name.lower() for verdict in study.verdicts]
    if left := [error.upper() for error in study.claimed if error not in judged]:
        section.cautions += [f"These counts cannot judge the plan's claim about {', '.join(left)}."]
    caption = (
        "The evidence behind each verdict. A pass shows that the rate is below its bound, and a "
        "fail only that it is above the lower, acceptable rate. Both need a threshold that was "
        "fixed beforehand."
    )
    for verdict, ax in zip(study.verdicts, section.panels(caption, len(judged)), strict=True):
        plot_evidence(verdict, ax=ax)
    return section


def _banded(curve: Curve, study: Study) -> Curve:
    """Give a curve a band through the study's intervals, which saves resampling it again."""
    band = [(x.fmr, x.low, x.high) for x in study.at_fmr[curve.name].values() if x.supported]
    fmr, low, high = np.reshape(band, (-1, 3)).T
    return replace(curve, band_fmr=fmr, low=low, high=high)


def _cell(interval: RateInterval | None) -> str:
    if interval is None or interval.method.startswith("in place of"):
        return "does not apply"
    if interval.alternative == "less":
        return f"at most {interval.high:.3g}"
    return f"{interval.low:.3g} to {interval.high:.3g}"


def _rule(study: Study) -> str:
    return "≥" if study.need("a threshold").higher_is_match else "≤"


def _measured(study: Study, counts: ErrorCounts) -> Options:
    """Return a rate as ``results.json`` has it, with an interval by each method that applies."""
    left_out = {"rule-of-3"} if counts.total_errors else {"iso", "bootstrap"}
    if counts.error in PAIRED and counts.n_pairs > MOST_PAIRS:
        left_out.add("bootstrap")
    methods = [m for m in METHODS if m not in left_out and study.has_intervals]
    fit = counts.fit()
    return {
        "errors": counts.total_errors,
        "attempts": counts.total_attempts,
        "rate": counts.rate,
        "rho": fit.rho if fit.identified else None,
        "intervals": {method: study.interval(counts, method) for method in methods},
    }
