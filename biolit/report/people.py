"""Who meets the errors, and when: subjects, groups and conditions. No one is named unasked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from biolit import checks
from biolit.errors import InputError
from biolit.inference.categories import NOT_LISTED
from biolit.inference.conditions import error_against_reject, rates_by_condition
from biolit.inference.groups import group_labels, rates_by_group
from biolit.plots import subjects as plots
from biolit.report.section import Section
from biolit.report.study import Study
from biolit.result import counted
from biolit.scores.subjects import subject_rates

FEWEST = 5  # subjects in a group that is named
CROWD = 10  # a column is used unasked only if most subjects share a value with so many
LARGEST = 10_000  # a larger number is a code, such as a telephone's, and a band would quote it
OTHERS = "(small groups)"


def subjects(study: Study, *, show_ids: bool = False) -> Section:
    """Show how the errors fall on subjects. ``show_ids`` names those with the most."""
    section = study.section("subjects", "Who causes the errors?")
    if show_ids and not study.has_ids:
        raise InputError("omit --show-ids: it needs subject IDs, and the file has none")
    if not (study.counts and study.has_ids):
        return section
    main = [c for e, c in study.counts.items() if e in ("fnmr", "fmr")] or [*study.counts.values()]
    shares = (
        f"the {c.name} come from {np.count_nonzero(c.by_subject()[0]):,} of "
        f"{counted(c.n_subjects, 'subject')}"
        for c in main
    )
    section.say(f"The errors in {', and those in '.join(shares)}.")
    zoo = len(main) == 2 and bool({*np.array(main[0].subjects)} & {*np.array(main[1].subjects)})
    repeated = [c for c in main if c.total_errors and c.total_attempts > c.n_subjects >= 10]
    captions = []
    if zoo:
        captions.append(
            "The zoo plot has a point for each subject, larger where several coincide. High points "
            "are hard to recognise (goats), though one genuine attempt cannot tell that from bad "
            "luck. Points on the right are mistaken for others (wolves)."
        )
    if repeated:
        captions.append("Chance alone bends the curves of shares when errors are few.")
    panels = section.panels(" ".join(captions), len(captions)) if captions else []
    if zoo:
        plots.plot_zoo(*main, ax=panels[0], label=5 if show_ids else 0)
    if repeated:
        plots.plot_concentration(repeated, ax=panels[-1])
    if show_ids:
        eer = pd.Series(dtype=float)
        if study.scores and study.point and study.has_curves:
            eer = subject_rates(study.scores, threshold=study.point.threshold).eer
        for c in main:
            errors, attempts = c.by_subject()
            every = pd.DataFrame({"subject": c.subjects, "errors": errors, "attempts": attempts})
            worst = every[errors > 0].nlargest(10, "errors")
            worst = worst.assign(rate=worst.errors / worst.attempts, EER=worst.subject.map(eer))
            section.table(worst, f"The subjects who add most to the {c.name}.")
    return section


def groups(study: Study, *, by: Sequence[str] = ()) -> Section:
    """Give rates by the columns ``by`` of the groups; by default, each that singles no one out."""
    section, table = study.section("groups", "Do groups of people differ?"), study.inputs.groups
    if table is None:
        if by:
            raise InputError("--by names a column of the groups file: give --groups too")
        return section
    scores = study.scores
    if scores is None or scores.subjects is None or study.point is None:
        raise InputError("--groups needs one row a comparison, subject IDs, and a threshold or FMR")
    columns, found, unused = [str(name) for name in table if name != "subject"], [], []
    options = study.at_point("fnmr")
    del options["independent"]
    for name in [checks.choice("--by", name, columns) for name in by] or columns:
        labels = _anonymous(table, name, scores.subjects, asked=bool(by))
        if labels is not None:
            found.append(rates_by_group(scores, labels.rename(name), rng=study.seed, **options))
        elif by:
            raise InputError(
                f"--by {name} does not give two groups of {FEWEST} or more that hold most "
                "subjects: merge its values, or choose another column"
            )
        else:
            unused.append(name)
    section.results["groups"] = found
    if differing := [result.by for result in found if result.table.differs.any()]:
        section.say(f"Error rates differ by {' and '.join(differing)}.")
        section.cautions.append(section.answer)
    elif found:
        section.say(f"No difference is shown by {' or by '.join(result.by for result in found)}.")
    else:
        section.say("No column divides the subjects into groups that are large enough to name.")
    for result in found:
        section.say("\n• ".join([f"By {result.by}:", *str(result).splitlines()[1:]]))
        section.table(
            result.table.drop(columns="differs"),
            f"Rates by {result.by}. A group's FMR counts pairs with both subjects in it. Each p "
            "tests one group against the rest, and allows for the number of groups.",
        )
        across = result.across.sort_values("rate", ascending=False).head(10)
        across["group"] += " against " + across.pop("other")
        section.table(across, f"The FMR across groups of {result.by}: up to ten, highest first.")
        if result.table.group.nunique() > 2:
            errors = [error for error in result.pvalues if error != "frr"]
            caption = "A diamond differs from the rest. That shows who is affected, not why."
            panels = section.panels(caption, len(errors), height=plots.height(result.table.group))
            for error, ax in zip(errors, panels, strict=True):
                plots.plot_groups(result, error, ax=ax)
    if unused:
        names = ", ".join(unused)
        section.say(f"Not used, since they have one value or could single people out: {names}.")
    return section


def conditions(study: Study, *, by: Sequence[str] = ()) -> Section:
    """Give rates for each value of the scores' columns ``by``, such as a sensor or the lighting."""
    section, found = study.section("conditions", "Do conditions matter?"), []
    for name in by:
        every = rates_by_condition(study.need("--condition"), name, **study.at_point("fnmr"))
        people = every.table.groupby("condition").subjects.transform("min")
        table = every.table[~(people.astype(float) < FEWEST)]
        if table.empty:
            raise InputError(f"no value of --condition {name} is shared by {FEWEST} subjects")
        found.append(result := replace(every, table=table))
        ranges = (
            f"the {str(error).upper()} runs from {rates.min():.3g} to {rates.max():.3g}"
            for error, rates in table.groupby("error", sort=False).rate
        )
        section.say(f"By {name}, {' and '.join(ranges)}.", "finding")
        hidden = f" Values with under {FEWEST} subjects are left out."
        section.table(table, f"Rates by {name}.{hidden if len(table) < len(people) else ''}")
        errors, caption = table.error.unique(), f"The rates by {name}, with their intervals."
        panels = section.panels(caption, len(errors), height=plots.height(table.condition))
        for error, ax in zip(errors, panels, strict=True):
            plots.plot_conditions(result, error, ax=ax)
    section.results["conditions"] = found
    return section


def quality(study: Study, *, column: str = "") -> Section:
    """Draw the error-against-reject curve for a column that is higher for better samples."""
    section = study.section("quality", "Does discarding poor samples help?")
    if column:
        curve = error_against_reject(study.need("--quality"), column, **study.at_point("fnmr"))
        section.results["quality"] = curve
        section.say(curve)
        ax = section.figure("The error-against-reject curve. The threshold stays fixed.")
        plots.plot_error_against_reject(curve, ax=ax)
    return section


def _anonymous(table: pd.DataFrame, name: str, ids: np.ndarray, asked: bool) -> pd.Series | None:
    """Return each subject's group, small ones merged; None if the column singles people out."""
    numbers = pd.to_numeric(table[name], errors="coerce").dropna()
    serial = numbers.is_unique and (numbers % 1 == 0).all() and not asked
    if numbers.nunique() > CROWD and (serial or numbers.abs().max() >= LARGEST):
        table = table.assign(**{name: table[name].map("no. {}".format, na_action="ignore")})
    group_labels(table.assign(**{name: "any"}), name, ids)  # stops if the IDs do not match
    try:
        labels = group_labels(table, name, ids)[0]
    except InputError:  # too many values, or numbers among words
        if asked:
            raise
        return None
    sizes = labels.value_counts().sort_values(kind="stable")
    listed = sizes.drop(NOT_LISTED, errors="ignore")
    if 2 * listed[listed >= (FEWEST if asked else CROWD)].sum() < listed.sum():
        return None
    small = int((sizes < FEWEST).sum())
    if small and sizes.iloc[:small].sum() < FEWEST:  # together they would still stand out
        small += 1
    labels = labels.mask(labels.isin(sizes.index[:small]), OTHERS)
    return labels if labels[labels != NOT_LISTED].nunique() > 1 else None
