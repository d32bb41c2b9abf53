# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["working"]
# # 12. Your scores
#
# You have a matcher's scores. **How good is it, and how sure can you be?** This notebook answers in
# six steps: read, look, choose a threshold, estimate, compare, conclude. It is the template behind
#
# ```sh
# biolit report scores.csv
# ```
#
# which fills in the settings below, runs it, and saves one page. With no file, it runs on a simulated
# example. To make the report your own, change a setting, delete a section or add cells, then give
# `biolit report --template report.ipynb --out NEW_FOLDER`. Code, and cells tagged `working` like
# this one, stay off the page. [The report's manual](../docs/report.md) lists the options.
#
# ## Settings
#
# The first three cells matter only if your data call for them. The last has the usual settings.

# %% tags=["options"]
subjects_file = ""  # if scores_file holds embeddings: the ID of each
pairs_file = ""  # the embeddings to compare, if not all
embedding_metric = ""  # "cosine", the default, or "euclidean"
distance_for = []  # the systems that give distances, if the others give similarities
metric = ""  # what to rank systems by; by default, the FNMR at the FMR
evaluation_file = ""  # a second set, on which the threshold is judged
folds = ""  # a column of folds, for LFW's mean accuracy
shared_subjects = False  # whether those sets or folds may share subject IDs

# %% tags=["options"]
costs = {}  # p_target, cost_miss and cost_false_match, for the detection cost
llr = False  # whether the scores are log-likelihood ratios
search = False  # whether to take each probe as a search of the references
rank = None  # the rank within which a search must find its mate
fpir = None  # the FPIR at which to give an open set's FNIR
detector = ""  # the system that is an attack detector
apcer = None  # the APCER at which to give its BPCER
attack_kind = ""  # the column that names the kinds of attack

# %% tags=["options"]
fnmr = None  # an FNMR at which to give the FMR
group_subject = ""  # the column of IDs in groups_file, if that is not plain
by = []  # the columns of groups_file to use; by default, each that singles no one out
condition = []  # columns of the score file to give rates by
quality = ""  # a column of quality, for the error-against-reject curve
show_ids = False  # whether to name the subjects with the most errors
alpha = None  # accepted chance of passing a matcher whose rate is at its bound; by default 0.05
beta = None  # accepted chance of failing one at half its bound; by default 0.1
max_subject_rate = None  # the ceiling on one subject's own FMR; by default √bound
seed = 0  # seeds the resampling

# %% tags=["parameters"]
scores_file = ""  # a file or folder of scores, decisions or per-pair counts
reading = {}  # options for read_scores, such as {"higher_is_match": False}
compare_file = ""  # another system's scores for the same comparisons, or a list of files
groups_file = ""  # one row a subject, and a column for each way of grouping them
threshold = None  # a threshold that was fixed before the test
fmr = None  # the FMR at which to give the FNMR; by default, as the data allow
bounds = {}  # claims to judge at the threshold, such as {"fnmr": 0.05}
max_attempts = None  # the most genuine attempts that a subject was allowed
plan_file = ""  # a plan, in place of the threshold, the bounds and the attempts
confidence_level = 0.95  # of every interval
independent = False  # true only if there are no IDs, and nobody is in more than one row
results_json = ""  # where to save the results for other programs

# %% [markdown] tags=["working"]
# ## 1. Read
#
# `inputs.systems` gets a `Scores` for each score column, from `biolit.read_systems`. The first is the
# one under test. Check these counts before anything else: most wrong results begin as a misread file.

# %% tags=["working"]
import biolit
from biolit import report

inputs = report.Inputs(
    scores_file, reading, compare=compare_file, evaluation=evaluation_file, plan=plan_file,
    groups=groups_file, group_subject=group_subject,
    subjects=subjects_file, pairs=pairs_file, embedding_metric=embedding_metric,
    distance_for=distance_for, detector=detector or apcer is not None,
    keep=[*condition, quality, folds, attack_kind],
)  # fmt: skip
inputs

# %% [markdown] tags=["working"]
# A `Study` holds the inputs with the settings that the sections share, and checks them once. Each
# section below is a function of it, and shows nothing if your data cannot answer its question.

# %% tags=["working"]
study = report.Study(
    inputs, threshold=threshold, fmr=fmr, bounds=bounds, alpha=alpha, beta=beta,
    max_attempts=max_attempts, max_subject_rate=max_subject_rate, seed=seed,
    confidence_level=confidence_level, independent=independent, shared_subjects=shared_subjects,
)  # fmt: skip
scores = study.scores

# %% [markdown] tags=["working"]
# ## 2. Look
#
# A spike at one value, or impostors who outscore genuine users, means a fault in the data.

# %%
report.distributions(study)

# %% [markdown] tags=["working"]
# ## 3. Choose a threshold
#
# A stricter threshold lowers the false match rate (FMR) and raises the false non-match rate (FNMR).
# Each row of the table is `scores.at_fmr(target)`, with `biolit.fnmr_at_fmr_interval`. An FMR is worth
# quoting once some 30 false matches stand behind it, and that picks the default.

# %%
report.trade_off(study, fnmr=fnmr)

# %% [markdown] tags=["working"]
# Your own threshold is used if you gave one. One that is chosen on these data flatters them, so a
# verdict needs it fixed beforehand, or taken from a development set ([chapter 16](16_thresholds_and_costs.ipynb)).

# %% tags=["working"]
study.point

# %%
report.evaluation(study)

# %%
report.folds(study, column=folds)

# %% [markdown] tags=["working"]
# ## 4. Estimate
#
# One person's errors come together, so an interval must count people. It takes two calls: count each
# subject's errors, then bound the rate. Start from this cell to work at a threshold of your own.

# %% tags=["working"]
if study.has_curves and study.has_ids:
    counts = scores.errors("fnmr", study.point.threshold)
    print(biolit.rate_interval(counts, max_attempts=study.limit("fnmr")))

# %%
report.rates(study)

# %% [markdown] tags=["working"]
# A verdict is `biolit.decide` on the same counts. Unlike an interval, it stays valid however often you
# look ([chapter 6](06_safe_stopping.ipynb)).

# %%
report.verdicts(study)

# %% [markdown] tags=["working"]
# The next four are for particular data: `scores.min_dcf` and `scores.cllr` for costs,
# `biolit.identify` for searches, and `biolit.attack_rates` and `biolit.detect_attacks` for attacks.

# %%
report.costs(study, llr=llr, **costs)

# %%
report.searches(study, search=search, rank=rank, fpir=fpir)

# %%
report.attacks(study, kind=attack_kind)

# %%
report.detector(study, apcer=apcer, kind=attack_kind)

# %% [markdown] tags=["working"]
# ## 5. Compare
#
# First systems, by `biolit.rank_systems` and `biolit.fuse`. [Chapter 14](14_voxceleb.ipynb) explains
# the paired tests on real data.

# %%
report.ranking(study, metric=metric, fnmr=fnmr, **costs)

# %%
report.fusion(study)

# %% [markdown] tags=["working"]
# Then people and conditions, which all share the one threshold, as they would in use.
# `biolit.subject_rates(scores)` gives a frame with a row for every subject.

# %%
report.subjects(study, show_ids=show_ids)

# %%
report.groups(study, by=by)

# %%
report.conditions(study, by=condition)

# %%
report.quality(study, column=quality)

# %% [markdown] tags=["working"]
# ## 6. Conclude
#
# The summary draws on the sections above. Its cell is tagged `site-first`, which makes it the page's
# first screen. Add your own conclusion below it, in Markdown.

# %% tags=["site-first"]
report.summary(study)

# %% [markdown]
# ## How was this report made?
#
# With biolit, from what is listed here. Rates are pooled: all errors over all attempts. The false match
# rate (FMR) and the false non-match rate (FNMR) count comparisons that have a score. FAR and FRR count
# transactions, which are accepted if any attempt matches; an attempt with no score never does.
#
# The subject is the unit of evidence, and an impostor comparison belongs to both of its subjects.
# Intervals are about the population that they were drawn from, under the conditions of this test.
#
# The recommended interval takes its variance from leaving out one subject at a time. It adds one bad
# pseudo-subject, because a sample can miss the rare people who cause most errors. Other intervals and
# the paired tests resample the subjects, and find each threshold again.
#
# Where a pair of subjects made several attempts, their correlation ρ says how alike those were: 0 if each
# is a fresh trial, and 1 if the first settles the rest. No interval relies on it.

# %%
report.provenance(study)

# %%
report.write_results(study, results_json)
