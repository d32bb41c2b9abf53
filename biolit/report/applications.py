"""Questions beyond one set of 1:1 scores: new subjects, costs, searches and attacks."""

from biolit.errors import InputError
from biolit.inference.attacks import attack_rates, detect_attacks
from biolit.inference.fusion import fit_calibration
from biolit.inference.identification import identify
from biolit.inference.metrics import metric_interval
from biolit.inference.transfer import expected_performance, fold_accuracy
from biolit.plots.scores import plot_cmc, plot_det
from biolit.report.inputs import Options
from biolit.report.section import Section, first_sentence, row
from biolit.report.study import Study
from biolit.result import counted
from biolit.scores.curves import det_curve


def evaluation(study: Study) -> Section:
    """Judge the threshold on the evaluation set, and draw the expected performance curve."""
    section = study.section("evaluation", "Does the threshold hold on new data?", scoped=False)
    if not (study.scores and (moved := study.transferred)):
        return section
    later, point, first = study.inputs.evaluation[study.scores.name], moved.point, moved.development
    section.say(
        f"On the evaluation set, the FMR is {point.fmr:.3g} and the FNMR {point.fnmr:.3g}. The "
        f"threshold, {point.threshold_text}, was chosen {study.scope}, where they are "
        f"{first.fmr:.3g} and {first.fnmr:.3g}."
    )
    errors = ["fnmr", "fmr", "frr"] if point.genuine_failures else ["fnmr", "fmr"]
    intervals = {e: study.interval(later.errors(e, moved.threshold)) for e in errors}
    rows = [row(f"Evaluation {e.upper()}", getattr(point, e), intervals[e]) for e in errors]
    section.headline = [*rows, row("Evaluation HTER", moved.hter, moved)]
    section.table(section.headline, "The half total error rate (HTER) is the mean of FMR and FNMR.")
    section.cautions += moved.notes
    options = study.resampling | {"shared_subjects": study.shared_subjects}
    curve = expected_performance(study.scores, later, **options).to_frame()
    section.results["evaluation"] = {"transfer": moved, "intervals": intervals, "curve": curve}
    ax = section.figure("The expected performance curve, with thresholds from the development set.")
    ax.plot(curve.weight, curve.hter)
    ax.fill_between(curve.weight, curve.low, curve.high, alpha=0.2)
    ax.set(xlabel="weight on the FMR in choosing the threshold", ylabel="evaluation HTER")
    ax.set_title(f"The HTER runs from {curve.hter.min():.3g} to {curve.hter.max():.3g}")
    return section


def folds(study: Study, *, column: str = "") -> Section:
    """Give the mean accuracy over the folds of a column, as LFW does."""
    section = study.section("folds", "How accurate is it over the folds?")
    if column:
        scores, shared = study.need("--folds"), study.shared_subjects
        found = fold_accuracy(scores, column, shared_subjects=shared, **study.resampling)
        section.results["folds"] = found
        section.say(found)
        section.headline = [row("Mean accuracy over folds", found.accuracy, found)]
    elif study.shared_subjects and not study.inputs.evaluation:
        raise InputError("omit --shared-subjects: it is for --evaluation or --folds")
    return section


def costs(study: Study, *, llr: bool = False, **weights: float) -> Section:
    """Give the minimum DCF for the ``weights`` of ``min_dcf``, if any are given.

    With ``llr`` the scores are log-likelihood ratios, which also have an actual DCF and a Cllr.
    An evaluation set gets the same, after a calibration that is fitted on the first set.
    """
    section = study.section("costs", "What do the errors cost?")
    if not (llr or weights):
        return section
    scores = study.need("a cost")
    least, loss = scores.min_dcf(**weights), scores.cllr() if llr else None
    section.say(first_sentence(str(least)))
    metrics = ["min_dcf", "cllr", "min_cllr"] if llr else ["min_dcf"]
    options: Options = study.resampling | weights
    intervals = {m: metric_interval(scores, m, **options) for m in metrics if study.has_intervals}
    section.results["costs"] = {"dcf": least, "cllr": loss, "intervals": intervals}
    rows = [row("Minimum DCF", least.cost, intervals.get("min_dcf"))]
    caption = (
        "The detection cost (DCF) is 1 for deciding without the scores. A minimum is at the best "
        "threshold for these data."
    )
    if loss:
        rows.append(row("Actual DCF", least.actual))
        rows.append(row("Cllr", loss.cost, intervals.get("cllr")))
        rows.append(row("Minimum Cllr", loss.minimum, intervals.get("min_cllr")))
        caption += " What lies above it is due to poor calibration. Cllr is in bits."
    section.table(rows, caption)
    section.headline = [each for each in rows if each["label"] in ("Minimum DCF", "Cllr")]
    if later := study.inputs.evaluation:
        fitted = fit_calibration([study.systems[name] for name in later])
        ratios = fitted.apply(list(later.values()))
        cost, loss = ratios.min_dcf(**weights), ratios.cllr()
        section.say(f"{fitted}\nSo calibrated, on the evaluation set:\n• {cost}\n• {loss}")
        section.results["calibration"] = {"fit": fitted, "dcf": cost, "cllr": loss}
    return section


def searches(
    study: Study, *, search: bool = False, fpir: float | None = None, rank: int | None = None
) -> Section:
    """Take each probe as a search: the CMC curve and, in an open set, the FNIR at ``fpir``."""
    section = study.section("searches", "Does a search find the right person?")
    if not search and fpir is None and rank is None:
        return section
    found = identify(study.need("a search"), confidence_level=study.confidence_level)
    closed, point = found.mated_only(), None
    hit = closed.at_rank(1 if rank is None else rank)
    place = f"in the first {hit.rank:,}" if hit.rank > 1 else "first"
    section.say(
        f"Of {counted(found.n_gallery, 'subject')}, the system puts the right one {place} in "
        f"{hit.hits:,} of the {counted(hit.n_searches, 'search', 'searches')} that have a mate."
    )
    section.headline.append(row(f"Found at rank {hit.rank:,}", hit.rate, hit))
    if found.n_non_mated or fpir is not None:
        target, resamples = 0.1 if fpir is None else fpir, study.resampling["n_resamples"]
        point = found.at_fpir(target, rank, n_resamples=resamples, rng=study.seed)
        section.say(f"{counted(point.n_non_mated, 'search has', 'searches have')} no mate. {point}")
        section.cautions += point.notes
        if not point.notes:
            section.headline.append(row(f"FNIR at FPIR {target:g}", point.fnir, point))
    ranks = closed.to_frame()
    section.results["searches"] = {"gallery": found.n_gallery, "ranks": ranks, "open_set": point}
    caption = "A subject's best reference stands for them, and a tie counts against the mate."
    shown = ranks.rename(columns={"rank": "label", "hits": "found"})
    section.table(shown.assign(label=shown.label.map("Rank {:,}".format)), caption)
    ax = plot_cmc(closed, ax=section.figure("The CMC curve, with its intervals."))
    ax.set_title(f"The mate comes {place} in {100 * hit.rate:.3g}% of searches")
    return section


def attacks(study: Study, *, kind: str = "") -> Section:
    """Give the share of attacks that the matcher accepts (IAPAR), by the column ``kind``."""
    section, counts = study.section("attacks", "Do attacks get through?"), study.counts.get("iapar")
    if not (counts and study.scores):
        if kind and not study.inputs.detector:
            raise InputError("omit --attack-kind: it needs rows of attacks")
        return section
    table = attack_rates(study.scores, by=kind or None, **study.at_point("iapar"))
    section.results["attacks"] = table
    section.say(
        f"At its threshold, the system accepts {counts.total_errors:,} of "
        f"{counted(counts.total_attempts, 'attack')}, an IAPAR of {counts.rate:.3g}."
    )
    section.table(table, "Attacks enter neither the FMR nor the FNMR.")
    section.headline = [row("Attacks accepted (IAPAR)", counts.rate, table.iloc[-1])]
    if study.scope and counts.total_errors:  # the first screen's table is about other things
        section.cautions.append(f"{100 * counts.rate:.3g}% of attacks succeed {study.scope}.")
    return section


def detector(study: Study, *, apcer: float | None = None, kind: str = "") -> Section:
    """Give an attack detector's BPCER where no kind of attack has an APCER over ``apcer``."""
    section = study.section("detector", "Does the detector catch attacks?", scoped=False)
    scores = study.inputs.detector
    if scores is None:
        if apcer is not None:
            raise InputError("--apcer needs --detector, with its column's name")
        return section
    found = detect_attacks(scores, by=kind or None)
    fixed = scores.decisions or (study.threshold is not None and not study.scores)
    if fixed and apcer is not None:
        raise InputError("omit --apcer: the detector's threshold is fixed already")
    apcer = 0.05 if apcer is None else apcer
    point = found.at_threshold(study.threshold) if fixed else found.at_apcer(apcer)
    table = point.to_frame(confidence_level=study.confidence_level, independent=study.independent)
    section.results["detector"] = {"point": point, "table": table}
    section.say(
        f"{scores.name} lets through {100 * point.apcer.rate:.3g}% of attacks"
        f"{' of the worst kind' if len(point.by_kind) > 1 else ''}, and refuses "
        f"{100 * point.bpcer.rate:.3g}% of bona fide presentations."
    )
    section.table(table, str(point))
    section.cautions += point.notes
    label = "BPCER" if fixed else f"BPCER at APCER {apcer:g}"
    section.headline.append(row(label, point.bpcer.rate, table.iloc[-1]))
    if fixed:
        section.headline.append(row("APCER", point.apcer.rate, table.iloc[0]))
    if not (study.scores or scores.decisions):
        ax = section.figure("The detector's DET curve.", first_screen=True)
        plot_det(det_curve(found.scores, **study.resampling), ax=ax)
        ax.set(xlabel="APCER, all attacks", ylabel="BPCER", title="Lower is better")
    return section
