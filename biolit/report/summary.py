"""The first screen: the verdicts, the system to choose, one table, one figure, and cautions."""

import pandas as pd

from biolit.plots.subjects import plot_intervals
from biolit.report.section import Row, Section, first_sentence
from biolit.report.study import Study
from biolit.result import counted

MARKS = {"pass": "✔ PASS", "fail": "✖ FAIL", "continue": "▶ CONTINUE"}
# Whose figures come first, if there is not room for all. What was asked for by an option leads.
ORDER = "ranking evaluation searches attacks detector costs folds rates trade_off"
TERMS = " Lower FNMR (genuine attempts rejected) and FMR (impostors accepted) are better."
MOST_ROWS, FEWEST_ROWS = 6, 2
ROOM = 93  # words: with the title, the date, the headings and the figure's caption, under 120
FEW_SUBJECTS = 100  # coverage is measured to hold from here on
MANY_MISSING = 0.01  # the share of genuine attempts with no score that calls for a caution


def summary(study: Study) -> Section:
    """Sum up the sections that have been made, for a reader who will see nothing else."""
    earlier = [study.sections[key] for key in ORDER.split() if key in study.sections]
    leading = [each for each in earlier if each.headline]
    if study.scope:  # figures for one system or set would be taken for those of the others
        leading = leading[:1]
    section, several = study.section("summary"), len(study.systems) > 1
    section.say(_origin(study), "origin")
    if leading and (several or not study.verdicts):
        section.say(leading[0].answer, "finding")
    if study.verdicts:
        section.say(study.conclusion, "finding")
    else:
        section.say("No requirement was set, so there is no pass or fail.")
    for v in study.verdicts:
        text = " ".join([f"{MARKS[v.decision]}\n{v.brief}.", *v.cautions])
        section.say(text, f"verdict {v.decision}")
    caption = "Best first, each at its own threshold." if several else "Rates are fractions."
    if several and any(s.genuine.acquired < len(s.genuine) for s in study.systems.values()):
        caption += " Missing scores count as rejections."
    rows = [row for each in leading for row in each.headline]
    rows, spare = rows[:FEWEST_ROWS], rows[FEWEST_ROWS : MOST_ROWS - len(study.verdicts)]

    # What room is left goes to the cautions, then to the definitions, then to more rows.
    room = ROOM - len(" ".join([str(section), caption, *map(_words, rows)]).split())

    def fits(text: str) -> bool:
        nonlocal room
        room -= len(text.split())
        return room >= 0

    warnings = [caution for caution in cautions(study) if caution not in str(section)]
    shown = [caution for caution in warnings if fits(caution)] or warnings[:1]
    if len(shown) < len(warnings):
        shown.append("More cautions follow.")
    if study.scores and fits(TERMS):
        caption += TERMS
    rows += [row for row in spare if fits(_words(row))]
    section.table(pd.DataFrame(rows).drop(columns="threshold", errors="ignore"), caption)
    if shown:
        section.say("\n".join(shown), "caution")
    if picture := next((each.picture for each in earlier if each.picture), None):
        section.parts.append(picture)
    elif rows:
        ax = plot_intervals(pd.DataFrame(rows), ax=section.figure("Lower is better.", height=2.6))
        ax.set(title="The error rates", xlabel="share of attempts", xlim=(0, None))
    return section


def cautions(study: Study) -> list[str]:
    """Return a short sentence on each thing that could change the conclusion, the gravest first."""
    point, found = study.point, []
    if study.inputs.simulated:
        found.append("This is a simulated example.")
    if any(each["auc"] < 0.4 for each in study.separation.values()):
        found.append("Impostors outscore genuine users: check the labels, and --distance.")
    found += map(first_sentence, study.inputs.doubts)
    if study.verdicts and study.scores and study.best != study.scores.name:
        found.append(f"No verdict here is about {study.best}.")
    said = any(verdict.name == "FNMR" and verdict.cautions for verdict in study.verdicts)
    if point and point.fta >= MANY_MISSING and not said:
        lost = f"{100 * point.fta:.3g}% of genuine attempts have no score {study.scope}"
        found.append(f"{lost.strip()}.")
    found += [caution for section in study.sections.values() for caution in section.cautions]
    if point and not (point.n_genuine and point.n_impostor):
        found.append(f"With no {'FMR' if point.n_genuine else 'FNMR'}, this is half the picture.")
    fewest = min((counts.n_subjects for counts in study.counts.values()), default=FEW_SUBJECTS)
    if not study.has_intervals:
        found.append("There are no subject IDs, so no intervals.")
    elif study.independent and not study.verdicts:  # which say so themselves
        found.append("Rows are taken as independent: if subjects recur, intervals are too narrow.")
    elif study.has_ids and fewest < FEW_SUBJECTS:
        found.append(f"A rate rests on only {counted(fewest, 'subject')}, so intervals are rough.")
    return list(dict.fromkeys(found))


def _words(row: Row) -> str:
    return f"{row['label']} rate" if pd.isna(row["low"]) else f"{row['label']} rate low to high"


def _origin(study: Study) -> str:
    names = [file["name"] for file in study.inputs.files if file["role"] in ("scores", "compare")]
    parts = names if len(names) < 2 else [counted(len(names), "file")]
    if study.subjects is not None:
        parts.append(counted(len(study.subjects), "subject"))
    return ", ".join(parts)
