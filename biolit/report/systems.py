"""Several systems: which is best, which cannot be told from it, and whether fusion helps."""

import numpy as np

from biolit.errors import InputError
from biolit.inference.difference import compare, rank_systems
from biolit.inference.fusion import fuse
from biolit.plots.subjects import height, plot_intervals
from biolit.plots.theme import wrapped
from biolit.report.inputs import Options
from biolit.report.section import Section
from biolit.report.study import Study
from biolit.result import counted

MOST_NAMED = 2  # of the systems level with the best, in a sentence


def ranking(
    study: Study, *, metric: str = "", fnmr: float | None = None, **weights: float
) -> Section:
    """Rank the systems by a metric of ``compare``; by default, the FNMR at the study's FMR.

    ``fnmr`` is the target of ``"fmr_at_fnmr"``, and ``weights`` are those of ``"min_dcf"``.
    """
    section = study.section("ranking", "Which system is best?", scoped=False)
    if len(study.systems) < 2:
        if metric:
            raise InputError("omit --metric: it ranks systems, and there is only one")
        return section
    options: Options = study.resampling | weights
    options |= {"metric": metric or "fnmr_at_fmr", "fmr": study.target, "fnmr": fnmr or 0.01}
    ranked = rank_systems(study.systems, **options)
    table, level, study.best = ranked.to_frame(), ranked.tied[1:], ranked.best
    section.results["ranking"] = {"label": ranked.label, "best": ranked.best, "table": table}
    first, *rest = study.systems.values()
    if study.has_intervals:
        section.results["comparisons"] = [compare(other, first, **options) for other in rest]
    did_best = f"{ranked.best} did best of {len(table)} systems"
    if not study.has_intervals:
        section.say(f"{did_best}, but that may be chance.")
    elif level:
        others = " and ".join(level) if len(level) <= MOST_NAMED else counted(len(level), "other")
        section.say(f"{did_best}, but {others} may be as good.")
    else:
        section.say(f"{ranked.best} is clearly the best of {len(table)} systems.")
    shown = table[["system", "estimate", "low", "high"]]
    shown = shown.rename(columns={"system": "label", "estimate": ranked.label})
    section.headline = shown.to_dict("records")
    standing = table.tied.map({True: "may be as good", False: "worse"}).where(table.pvalue.notna())
    section.table(
        shown.assign(**{"against the best": standing}, pvalue=table.pvalue),
        "Best first. Each system has its own threshold, and a genuine attempt with no score counts "
        "as rejected. The tests are paired, so they can part systems whose intervals overlap, and "
        "they allow for the number of systems.",
    )
    caption = "Filled: not shown worse than the best."
    ax = section.figure(caption, height=max(3.2, height(table.system)), first_screen=True)
    marks = np.where(table.tied, "usual", "worse")
    plot_intervals(table.assign(label=table.system.map(wrapped), mark=marks), ax=ax)
    ax.set(title="The systems, best first", xlabel=ranked.label)
    ax.set_xlim(left=None if metric == "auc" else 0)
    return section


def fusion(study: Study) -> Section:
    """Compare each way of fusing the systems with the best one, which is what it must beat."""
    section = study.section("fusion", "Does fusing the systems help?", scoped=False)
    if len(study.systems) < 2 or not study.has_intervals:
        return section
    best, found, left_out = study.systems[study.best], [], ""
    for rule in ("sum", "maximum", "normalised"):
        try:
            fused = fuse(study.systems, method=rule, rng=study.seed, independent=study.independent)
            found.append(compare(fused, best, fmr=study.target, **study.resampling))
            del fused  # it is as large as a system
        except InputError as reason:  # not every rule suits every set of systems
            left_out += f" The {rule} rule is left out: {str(reason).split(': ')[0]}."
    section.results["fusions"] = found
    if gains := [d for d in found if d.high < 0]:
        most = min(gains, key=lambda d: d.difference)
        section.say(
            f"Yes: the {most.names[0]} lowers the {most.label} from {most.estimates[1]:.3g}, for "
            f"{best.name} alone, to {most.estimates[0]:.3g}."
        )
    else:
        section.say(f"No rule is shown to do better than {best.name} alone.")
    rows = []
    for d in found:
        standing = " (better)" if d.high < 0 else " (worse)" if d.low > 0 else ""
        numbers = {name: getattr(d, name) for name in ("difference", "low", "high", "pvalue")}
        rows.append({"rule": d.names[0] + standing, d.label: d.estimates[0], **numbers})
    section.table(
        rows,
        "Each p is for its own row. The sum and the maximum suit scores on one scale. The "
        f"normalised sum evens the scales, and is fitted on other subjects.{left_out}",
    )
    return section
