# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 17. Identification
#
# So far a new sample, the **probe**, has met one stored **reference**: a 1:1 comparison, with false
# match and false non-match rates FMR and FNMR (see the [glossary](../docs/glossary.md)). A watch list
# instead **searches** a **gallery** of $N$ people, with $N$ chances of a false match. Going beyond the
# two papers, we ask what a 1:1 test says about a search, and how to test the search itself.
#
# **After this chapter you can**
#
# - find a search's rank, and draw the cumulative match characteristic (CMC);
# - count the two errors of an open set, FPIR and FNIR;
# - derive $1 - (1 - \text{FMR})^N$, and say which way it errs on real people, and why;
# - say how many searches a claim needs, and by how many people.

# %% tags=["parameters"]
dataset = "simulated"  # "simulated", or "bssr1" for NIST's real scores (downloaded once)
matcher = "finger-left"  # of BSSR1: finger-left, finger-right, face-C or face-G
scores_file = ""  # your own scores, with every probe against every subject; replaces the data set
reading = {}  # options for read_scores, such as {"higher_is_match": False}
fmr = 0.002  # the 1:1 false match rate from which searches are predicted
fpir = 0.1  # the false positive identification rate at which the open set is judged
enrolled_share = 0.58  # the share of the gallery that stays in it for the open set
confidence_level = 0.95  # of every interval
seed = 0  # seeds the simulation and the resampling

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import bdtr, betaln

from biolit import Scores, checks, identify, rate_interval, read_scores
from biolit.datasets.real import bssr1
from biolit.datasets.simulated import two_fingers
from biolit.display import figure, say, table
from biolit.plots.scores import plot_cmc
from biolit.plots.theme import BLUE, GREY, ORANGE, use_theme
from biolit.result import counted
from biolit.teaching.exercises import check
from biolit.teaching.sliders import explore

use_theme()
fmr, fpir = checks.probability("fmr", fmr), checks.probability("fpir", fpir)
enrolled_share = checks.probability("enrolled_share", enrolled_share)

# %% [markdown]
# ## Four searches by eye
#
# Four people enrol, and each later gives one probe. Each column below is one search, and the diagonal
# holds the scores of the **mates**, the references of the people who searched.

# %%
people = ["A", "B", "C", "D"]
tiny = np.array([[9, 2, 6, 5], [3, 7, 1, 4], [2, 7, 8, 1], [4, 1, 2, 3]])
shown = pd.DataFrame(tiny, [f"reference {p}" for p in people], [f"probe {p}" for p in people])
table(shown, "Made-up similarities of four probes to a gallery of four.", source="simulated")

# %% [markdown]
# A and C come first in their own searches. D comes third, behind A and B. B ties with C, and we count a
# tie against the mate: otherwise a matcher that gave everyone the same score would be perfect. So a
# search's **rank** is the number of gallery subjects who score at least as well as the mate, the mate
# included. With $s_j$ the score against subject $j$,
#
# $$
# R = \sum_{j=1}^{N} \mathbf{1}[s_j \ge s_\text{mate}].
# \tag{17.1}
# $$
#
# The **CMC** gives, for each $k$, the share of searches with $R \le k$.

# %%
tiny_ranks = (tiny >= tiny.diagonal()).sum(axis=0)
tiny_cmc = [float(np.mean(tiny_ranks <= k)) for k in (1, 2, 3, 4)]
assert identify(Scores.from_matrix(tiny, people)).cmc.tolist() == tiny_cmc
say(f"The ranks are {tiny_ranks.tolist()}, so the CMC is {tiny_cmc}.")

# %% [markdown]
# ## A closed set
#
# Now a whole test: a simulation that resembles NIST's BSSR1 fingerprints, the real scores with
# `dataset = "bssr1"`, or your own with `scores_file`.

# %%
if scores_file:
    scores, source = read_scores(scores_file, **reading), "recomputed"
elif checks.choice("dataset", dataset, ("simulated", "bssr1")) == "bssr1":
    scores, source = bssr1(matcher), "recomputed"
else:
    scores, source = two_fingers(rng=seed)[0], "simulated"
searches = identify(scores, confidence_level=confidence_level)
say(f"{searches} The scores are {'simulated' if source == 'simulated' else 'read from a file'}.")

# %% [markdown]
# From here on, a *row* is a search and a column is a gallery subject. Someone with several references
# keeps their best score. Distances change sign, so that high is good, and a missing score becomes
# $-\infty$.

# %%
rows = scores.to_frame().query("mated != 'attack'")
rows = rows.assign(score=(scores.sign * rows.score).fillna(-np.inf), mate=rows.mated == "genuine")
search = [name for name in ("probe_subject", "probe_sample") if name in rows]
by_subject = rows.groupby([*search, "reference_subject"], observed=True)
best = by_subject[["score", "mate"]].max().unstack()
score, is_mate = best["score"].to_numpy(), best["mate"].to_numpy(bool)

# %% [markdown]
# Then Eq. (17.1) is one line. A mate with no score is never found.

# %%
mate = np.where(is_mate, score, -np.inf).max(axis=1)
rank = np.where(mate > -np.inf, 1 + ((score >= mate[:, None]) & ~is_mate).sum(axis=1), np.inf)
closed, has_mate = searches.mated_only(), is_mate.any(axis=1)
cmc = [np.mean(rank[has_mate] <= k) for k in range(1, closed.n_gallery + 1)]
assert np.allclose(closed.cmc, cmc)
say(str(closed.at_rank(1)))

# %% tags=["hide-input"]
ax = plot_cmc(closed)
ax.set_title(f"Among {closed.n_gallery:,} people, the mate is first in {cmc[0]:.1%} of searches")
figure(
    ax,
    f"The CMC, with {100 * confidence_level:g}% intervals over people.",
    source=source,
)

# %% [markdown]
# Every CMC climbs towards 1, even a useless matcher's, since the mate must be somewhere in the list. So
# a rank means nothing without the size of the gallery. It also assumes a **closed set**, in which
# everyone who searches is enrolled. Most people at a watch list's camera are not.
#
# ## An open set
#
# To be able to answer "nobody", a search needs a threshold $t$. It can then err in two ways:
#
# - a stranger's search returns someone. The **false positive identification rate**, FPIR, is the share
#   of searches with no mate whose best score is at least $t$;
# - an enrolled person's search does not return them. The **false negative identification rate**, FNIR,
#   is the share of searches with a mate in which the mate scores below $t$, or ranks worse than a limit
#   $k$. "At any rank" means no limit.
#
# We make strangers by taking random people out of the gallery. Then we lower $t$ as far as the target
# `fpir` allows; tied scores can leave the FPIR below it.

# %%
n_kept = max(1, round(enrolled_share * score.shape[1]))
kept = np.random.default_rng(seed).permutation(score.shape[1])[:n_kept]
gallery, stranger = best["score"].columns[kept], ~is_mate[:, kept].any(axis=1)
top = score[stranger][:, kept].max(axis=1)

open_set = identify(scores, gallery=gallery, confidence_level=confidence_level)
point = open_set.at_fpir(fpir, rng=seed)
t = scores.sign * point.threshold
assert (point.false_positives, point.misses) == (np.sum(top >= t), np.sum(mate[~stranger] < t))
say(f"{open_set}\n{point}")

# %% [markdown]
# ## From one comparison to $N$
#
# Could a 1:1 test have told us this? At any rank, a miss is just a false non-match: FNIR = FNMR at the
# same threshold, whatever the size of the gallery. A stranger escapes only if all $N$ comparisons fail
# to match. If each matches with probability FMR, independently of the others, then
#
# $$
# \text{FPIR} = 1 - (1 - \text{FMR})^N \approx N \times \text{FMR},
# \tag{17.2}
# $$
#
# where the approximation holds while $N \times \text{FMR}$ is small.
#
# But the $N$ comparisons share a probe. Let that probe match a randomly chosen person with probability
# $f$. *Given the probe*, comparisons with $N$ people drawn independently are independent, so it escapes
# with probability $(1 - f)^N$. Averaging over probes,
#
# $$
# \text{FPIR} = 1 - \mathrm{E}\left[(1 - f)^N\right], \qquad \text{FMR} = \mathrm{E}[f].
# \tag{17.3}
# $$
#
# Eq. (17.2) is the special case in which all probes have the same $f$. The function $(1 - f)^N$ curves
# upwards, so its mean is at least its value at the mean (Jensen's inequality): **Eq. (17.2) is an upper
# bound**. A probe that matches five people gives five false matches, but spoils only one search.
#
# To measure Eq. (17.3), say that a probe matches $x$ of the $M$ other people in the test. Draw a
# gallery from them one at a time. The first is a non-match with probability $1 - x/M$, then the second
# with $1 - x/(M - 1)$, and so on:
#
# $$
# \Pr(\text{no false positive}) = \prod_{i=0}^{N-1} \left(1 - \frac{x}{M - i}\right).
# \tag{17.4}
# $$

# %%
one_to_one = scores.at_fmr(fmr)
matched = (score >= scores.sign * one_to_one.threshold) & ~is_mate
x, M = matched.sum(axis=1), (~is_mate).sum(axis=1)
sizes = np.arange(1, M.min() + 1)
escapes = np.cumprod(np.maximum(1 - x[:, None] / (M[:, None] - sizes + 1), 0), axis=1)
measured = 1 - escapes.mean(axis=0)
predicted = 1 - (1 - measured[0]) ** sizes  # with a gallery of one, the FPIR is the FMR

# %% tags=["hide-input"]
_, ax = plt.subplots()
ax.plot(sizes, predicted, "--", color=ORANGE, label="1 − (1 − FMR)ᴺ, Eq. (17.2)")
ax.plot(sizes, measured, color=BLUE, label="counted, Eq. (17.4)")
ax.set(xlabel="people in the gallery, N", ylabel="FPIR", xlim=(0, None), ylim=(0, None))
ax.legend(loc="upper left")
ax.set_title(
    f"At N = {sizes[-1]:,} the formula gives {predicted[-1]:.2f}, and the count {measured[-1]:.2f}"
)
figure(ax, f"FPIR at a 1:1 FMR of {measured[0]:.3g} (the target was {fmr:g}).", source=source)

# %% tags=["hide-input"]
worst = np.sort(x)[::-1][: max(1, x.size // 10)]
if not x.any():
    finding = "No comparison matches falsely at this threshold: raise fmr to see the effect."
else:
    gap = predicted[-1] / measured[-1] - 1
    finding = (
        f"Of {counted(x.sum(), 'false match', 'false matches')}, {worst.sum() / x.sum():.0%} come "
        f"from the worst tenth of the probes, and {np.sum(x == 0):,} of {x.size:,} have none. "
    ) + (
        f"So Eq. (17.2) overstates the FPIR by {gap:.0%} at the largest gallery."
        if gap > 0.05
        else "Here Eq. (17.2) comes close: the probes are alike, or few match more than one person."
    )
say(finding)

# %% [markdown]
# How wrong can the formula be? Let $f$ follow a beta distribution with parameters $a$ and $b$, as error
# rates did in [chapter 2](02_likelihood.ipynb), so that two comparisons of one probe have correlation
# $\rho = 1/(a + b + 1)$. The FMR is $a/(a + b)$, and
# $\mathrm{E}[(1 - f)^N] = B(a, b + N)/B(a, b)$, where $B$ is the beta function.


# %%
def beta_fpir(rate, rho, n):
    a, b = rate * (1 / rho - 1), (1 - rate) * (1 / rho - 1)
    return -np.expm1(betaln(a, b + n) - betaln(a, b))


# %% tags=["hide-input"]
def draw_growth(rate, rho):
    n = np.geomspace(1, 1e7, 200)
    _, ax = plt.subplots(figsize=(7, 3.5))
    ax.plot(n, 1 - (1 - rate) ** n, "--", color=ORANGE, label="all probes alike")
    ax.plot(n, beta_fpir(rate, rho, n), color=BLUE, label=f"probes differ, ρ = {rho:g}")
    ax.axvline(1 / rate, color=GREY, linewidth=1, label="N = 1 / FMR")
    ax.set(xscale="log", yscale="log", xlabel="people in the gallery, N", ylabel="FPIR")
    ax.legend(loc="lower right")
    ax.set_title(f"At N = 1 / FMR, the FPIR is {beta_fpir(rate, rho, 1 / rate):.2f}, against 0.63")
    return ax


figure(draw_growth(1e-4, 1e-3), "Eq. (17.3) for an FMR of 0.0001.", source="recomputed")

# %% [markdown]
# Predict, then move the sliders (in JupyterLab). At which gallery size do the two curves part? Is it set
# by the FMR, or by $\rho$?

# %% tags=["slider"]
explore(draw_growth, rate=[1e-6, 1e-5, 1e-4, 1e-3, 0.01], rho=[1e-5, 1e-4, 1e-3, 0.01, 0.1])

# %% [markdown]
# The upper bound has two catches. The same few strangers raise the alarm *again and again*. And the
# bound needs the FMR of the people who will really meet: if a gallery holds people of the probe's own
# age and origin, or their relatives, an FMR measured on random pairs can be far too low.
#
# A larger gallery also costs misses: to hold the FPIR, the threshold must rise.

# %%
growth = []
for n in sorted({max(1, round(n_kept * share)) for share in (0.01, 0.1, 1)}):
    tops = np.sort(score[stranger][:, kept[:n]].max(axis=1))[::-1]
    refused = tops[int(fpir * tops.size + 1e-9)]  # the best score that must not match
    growth.append((n, np.mean(tops > refused), np.mean(mate[~stranger] <= refused)))
assert growth[-1][1:] == (point.fpir, point.fnir)
growth = pd.DataFrame(growth, columns=["people in the gallery", "FPIR", "FNIR"])
table(growth, f"The same searchers, with the threshold set for an FPIR of {fpir:g}.", source=source)

# %% [markdown]
# ## How many searches does a claim need?
#
# A thousand searches of a gallery of a million make a billion comparisons. They are still a thousand
# searches. Suppose that $n$ different strangers search once each, and none raises an alarm. At an FPIR
# of $\delta_0$, that has probability $(1 - \delta_0)^n$. To rule $\delta_0$ out with confidence
# $1 - \alpha$, this must be at most $\alpha$, so
#
# $$
# n \ge \frac{\log \alpha}{\log(1 - \delta_0)} \approx \frac{3}{\delta_0} \quad \text{for } \alpha = 0.05.
# \tag{17.5}
# $$
#
# This is the rule of 3 of [chapter 1](01_error_rates.ipynb), and $N$ is not in it. A real system makes
# some errors, so plan for one whose FPIR is half the bound: allow more false positives, and more
# strangers, until it passes nine times in ten.


# %%
def searches_needed(bound, alpha=0.05, power=0.9):
    for allowed in range(1000):  # false positives; bdtr is the binomial chance of at most these
        n = np.arange(allowed + 1, int(10 * (allowed + 3) / bound))
        first = n[np.argmax(bdtr(allowed, n, bound) <= alpha)]
        if bdtr(allowed, first, bound / 2) >= power:
            return first, allowed
    raise ValueError("no plan found")


# %% tags=["hide-input"]
plans = [(b, int(np.ceil(np.log(0.05) / np.log1p(-b))), *searches_needed(b)) for b in (0.1, 0.01)]
table(
    pd.DataFrame(plans, columns=["FPIR below", "if none errs", "at half the bound", "allowing"]),
    "Strangers needed for 95% confidence, and the false positives that the larger test allows.",
    source="recomputed",
)

# %% [markdown]
# These are numbers of *people*. A stranger who searches again mostly repeats the first result, since
# the gallery and the finger are the same. So `identify` counts errors by searcher. The
# [bound](../docs/intervals.md) below is for *this* gallery. The open set's interval above also allows
# for drawing another.

# %%
bound = rate_interval(point.fpir_counts, confidence_level=confidence_level, alternative="less")
say(f"{bound} Those searches made {point.n_non_mated * n_kept:,} comparisons.")

# %% [markdown]
# ## What to take away
#
# - A rank or a CMC describes a closed set of one size. For a watch list, report FPIR and FNIR, with the
#   size of the gallery and the rank.
# - $1 - (1 - \text{FMR})^N$ takes all probes as alike. When they differ it is too high, provided that
#   the FMR was measured on the kind of people who will meet.
# - The evidence is the people who searched, not the comparisons.
# - The intervals **assume** that searchers are drawn independently from those who will use the system,
#   and that the gallery is drawn like the real one. None covers a larger gallery.
#
# ## Exercises
#
# The exercises use their own fixed values.
#
# ### Exercise 17.1
#
# In the table of four searches, take C and D out of the gallery and set the threshold at 6. All four
# still search. Set `answer` to the exact `[FPIR, FNIR]`.

# %% tags=["exercise"]
answer = None
check("17.1", answer)

# %% [markdown] tags=["solution"]
# C's best score against A and B is 6, which matches, and D's is 5, which does not: the FPIR is 1/2. A
# and B score 9 and 7 against themselves, so the FNIR is 0.

# %% tags=["solution"]
small = identify(Scores.from_matrix(tiny, people), gallery=["A", "B"]).at_threshold(6)
answer = [small.fpir, small.fnir]
check("17.1", answer)

# %% [markdown]
# ### Exercise 17.2
#
# A matcher has an FMR of one in a million. By Eq. (17.2), what is its FPIR against a gallery of two
# million? Give three decimal places.

# %% tags=["exercise"]
answer = None
check("17.2", answer)

# %% [markdown] tags=["solution"]
# $(1 - 10^{-6})^{2{,}000{,}000}$ is very nearly $e^{-2}$, so the FPIR is 0.865. The shortcut
# $N \times \text{FMR}$ would give 2.

# %% tags=["solution"]
answer = 1 - (1 - 1e-6) ** 2_000_000
check("17.2", answer)

# %% [markdown]
# ### Exercise 17.3
#
# Another matcher has the same FMR, but all its false matches come from one probe in a hundred, each with
# $f = 0.0001$. What is its FPIR against the same gallery? Give three decimal places.

# %% tags=["exercise"]
answer = None
check("17.3", answer)

# %% [markdown] tags=["solution"]
# By Eq. (17.3), those probes nearly always raise an alarm and the others never do: 0.010. No 1:1 rate
# tells these two matchers apart.

# %% tags=["solution"]
answer = 0.01 * (1 - (1 - 1e-4) ** 2_000_000)
check("17.3", answer)

# %% [markdown]
# ### Exercise 17.4
#
# You must show an FPIR below 0.001 with 95% confidence, against a gallery of 50,000. If no search raises
# an alarm, how many strangers do you need? Give the exact whole number.

# %% tags=["exercise"]
answer = None
check("17.4", answer)

# %% [markdown] tags=["solution"]
# Eq. (17.5) gives 2,994.2, so 2,995. The size of the gallery does not enter.

# %% tags=["solution"]
answer = np.ceil(np.log(0.05) / np.log(0.999))
check("17.4", answer)

# %% [markdown]
# **Problem 17.A.** Assume only that each of a search's $N$ comparisons matches falsely with probability
# FMR. Prove that $\text{FMR} \le \text{FPIR} \le \min(1, N \times \text{FMR})$, and that both ends can
# be reached.

# %% [markdown] tags=["solution"]
# Let $X$ be the number of false matches in a search. Expectations add, whether or not the terms are
# independent, so $\mathrm{E}[X] = N \times \text{FMR}$. The FPIR is the mean of $\mathbf{1}[X \ge 1]$.
# Since $X$ is a whole number from 0 to $N$, we have $X/N \le \mathbf{1}[X \ge 1] \le \min(1, X)$, and
# taking means gives both bounds. The lower one is reached if every probe matches everyone or no one. The
# upper one is reached if no probe matches two people or, when $N \times \text{FMR} > 1$, if every probe
# matches someone.

# %% [markdown]
# ## Further reading
#
# - John Daugman's note on
#   [verification and identification](https://www.cl.cam.ac.uk/~jgd1000/veri/veri.html) derives
#   Eq. (17.2), and shows how fast it grows.
# - Manfred Bromba, [*Biometric Failure Rates*](http://www.bromba.com/knowhow/BiometricFailureRates.htm),
#   derives the basic rates when they differ from person to person.
# - Idiap's bob.measure has `cmc`, `false_alarm_rate` (our FPIR) and
#   `detection_identification_rate` (one minus our FNIR).
