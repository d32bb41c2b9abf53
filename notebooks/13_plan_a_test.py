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
# # 13. Plan a test
#
# *How many people must I recruit, how often should each of them try, and can I show this claim
# at all with the people I have?* The early-stopping paper answers the first question with its
# equation 6, which [chapter 4](04_stopping_times.ipynb) derives. This chapter starts there, and
# adds what a lab needs before it books anyone.
#
# **After this chapter you can**
#
# - work out by hand the size below which a claim cannot be shown;
# - find the subjects needed for one look at the end, and for a test that may stop early;
# - choose the cheapest mix of subjects and attempts;
# - use a pilot, and write down a plan that a reviewer can check.

# %% tags=["parameters"]
fmr_bound = 0.0001  # the false match rate to be shown
fnmr_bound = 0.05  # the false non-match rate to be shown
alpha = 0.1  # the chance of passing a matcher at the bound; 0.1 is a two-sided 80%
beta = 0.1  # the chance of not passing an acceptable matcher
max_subject_rate = None  # the ceiling on one subject's own FMR; by default the root of the bound
attempts = 10  # genuine attempts by each subject
rho = 0.2  # the correlation between two attempts by one subject
subjects_at_hand = 250  # the subjects you can recruit
subject_cost = 100.0  # the cost of recruiting one subject
attempt_cost = 2.0  # the cost of one attempt
scores_file = ""  # a pilot's scores, with subject IDs; "" for a simulated pilot
distance = False  # True if lower scores in that file mean a better match
n_runs = 200  # simulated tests behind each figure
seed = 0  # seeds every simulation

# %%
import hashlib
from dataclasses import replace
from math import ceil, exp, log, sqrt
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sympy as sp
from scipy.special import bdtr, ndtri

import biolit
from biolit.datasets.simulated import example_frame
from biolit.display import figure, say, table
from biolit.plots.theme import BLUE, GREY, ORANGE, use_theme
from biolit.reading.plans import write_plan
from biolit.result import counted
from biolit.teaching.exercises import check
from biolit.teaching.sliders import explore
from biolit.verdicts.pilot import pilot_rho, pilot_subject_variance

# %% tags=["hide-input"]
use_theme()
common = {"alpha": alpha, "beta": beta, "n_runs": n_runs, "rng": seed}

# %% [markdown]
# ## The claim
#
# The Common Criteria are an international scheme for certifying the security of products. One of
# their sets of requirements, a *protection profile* module, covers unlocking a device with
# biometrics. Its requirement FIA_MBV_EXT.1.2 lets the vendor choose the figures, within limits
# ([source](https://github.com/biometricITC/cPP-biometrics/blob/04b6c7368dca8a47d2caa02f84f1a8c4d54abc29/Protection%20Profile/BiocPP.adoc)).
# The weakest claim it allows is our default:
#
# - a false match rate (FMR) of at most 0.0001,
# - a false non-match rate (FNMR) of at most 0.05,
# - each as the upper bound of a confidence interval of 80%.
#
# The requirement does not say whether that interval has one side or two. We take the stricter reading,
# two sides, which leaves 10% on each: $\alpha$ is 0.1, not 0.2. Ask your evaluator which they mean, since
# it moves the bound. Here it is for a test with, say, 5 errors among 174 subjects.

# %%
seen = 5 / 174
upper = {tail: seen - ndtri(tail) * sqrt(seen * (1 - seen) / 173) for tail in (0.1, 0.2)}
say(f"The normal bound is {upper[0.1]:.3f} at α = 0.1, and {upper[0.2]:.3f} at α = 0.2.")

# %% [markdown]
# A plan needs four numbers for each rate.
# The claim sets the bound $\delta_0$, and the chance $\alpha$ of passing a matcher that sits there. The lab
# picks an acceptable rate $\delta_1$, by default half the bound, and the chance $\beta$ that it does not pass.
#
# ## The smallest test that could succeed
#
# Ten people try once each, and all are recognised. Is an FNMR below 0.05 shown? A matcher at
# exactly 0.05 does as well with probability $0.95^{10} = 0.60$, so this is next to no evidence.
#
# In general, a matcher at the bound gets through $N$ independent trials without an error with
# probability $(1 - \delta_0)^N$. A clean record shows the claim only if that is at most $\alpha$.
# Take logarithms, and divide by $\ln(1 - \delta_0)$, which is negative and so turns the
# inequality round:
#
# $$
# N \ge \frac{\ln \alpha}{\ln(1 - \delta_0)}. \tag{13.1}
# $$
#
# For small $\delta_0$ the denominator is close to $-\delta_0$. At $\alpha = 0.05$ this gives the
# rule of 3, $N \ge 3/\delta_0$, and at $\alpha = 0.1$ it gives $N \ge 2.30/\delta_0$.
#
# What counts as a trial? For FNMR it is a *subject*, however often each one tries: the matcher
# might always fail for one person in twenty and never for the rest, and only meeting more people
# can rule that out. For FMR it is at best a *pair* of subjects, and $n$ subjects make
# $n(n-1)/2$ pairs. Unlike chapter 1, we count A against B and B against A as one, because two people
# who look alike tend to match both ways.
#
# Even that is too hopeful, since all the false matches might come from a few people. So an FMR claim
# has a ceiling $c$ on any one subject's own rate, and [chapter 6](06_safe_stopping.ipynb#A-test-for-impostors)
# (Problem 6.B) finds that it takes $2 \ln\alpha / \ln(1 - \delta_0/c)$ subjects to rule such people out.


# %%
def clean_trials(bound, alpha):
    return ceil(log(alpha) / log(1 - bound))


def subjects_for(pairs):
    return ceil((1 + sqrt(1 + 8 * pairs)) / 2)  # solves n (n - 1) / 2 >= pairs


# %%
ceiling = biolit.Claim("fmr", fmr_bound, max_subject_rate=max_subject_rate).max_subject_rate
fewest_fnmr = clean_trials(fnmr_bound, alpha)
by_pairs = subjects_for(clean_trials(fmr_bound, alpha))
fewest_fmr = max(by_pairs, ceil(2 * log(alpha) / log(1 - fmr_bound / ceiling)))
say(
    f"With no errors at all, the FNMR claim needs {counted(fewest_fnmr, 'subject')}. The FMR claim "
    f"needs {by_pairs:,} to make enough pairs, and {fewest_fmr:,} under a ceiling of {ceiling:.3g}."
)

# %% [markdown]
# Given a `fixed` size, `decide` looks once, at that size. It passes if the upper limit of the interval
# that [chapter 14](14_voxceleb.ipynb) derives is at most the bound. It agrees with our floor.


# %%
def clean_test(n):
    counts = biolit.ErrorCounts.from_arrays(np.zeros(n), attempts, reference=np.arange(n))
    return biolit.decide(counts, bound=fnmr_bound, alpha=alpha, max_attempts=attempts, fixed=n)


assert [clean_test(fewest_fnmr - k).decision for k in (0, 1)] == ["pass", "fail"]

# %% [markdown]
# ## A good matcher makes errors too
#
# It is tempting to stop there and recruit that many. But such a test fails at its first error.
# An acceptable matcher, at $\delta_1 = \delta_0/2$, keeps a clean record with probability
# $(1 - \delta_0/2)^N$, which is close to $\sqrt{(1 - \delta_0)^N} \approx \sqrt{\alpha}$. At
# $\alpha = 0.1$ that is 0.32, so the smallest test turns away a good matcher more often than not.
#
# The chance that a test shows the claim is its **power**, and we want it to be $1 - \beta$ at
# $\delta_1$. With one attempt a subject the errors are binomial, and we can find it exactly:
#
# 1. Find the most errors, $c$, for which a matcher at the bound makes $c$ or fewer with
#    probability at most $\alpha$. The test passes on $c$ errors or fewer.
# 2. The power is the probability of $c$ or fewer at the acceptable rate.
#
# Below, `bdtr(c, n, p)` is the binomial probability of $c$ or fewer errors in $n$ trials.


# %%
def exact_power(n, bound, rate, alpha):
    allowed = np.sum(bdtr(np.arange(n + 1), n, bound) <= alpha) - 1
    return bdtr(allowed, n, rate) if allowed >= 0 else 0.0


# %% [markdown]
# The size we want is the first with enough power. `plan_test` finds it, and also reports on a test
# that may stop early, to which we return below.

# %%
once = biolit.plan_test(error="fnmr", bound=fnmr_bound, attempts=1, **common)
exact = exact_power(once.fixed, fnmr_bound, fnmr_bound / 2, alpha)
assert once.fewest == fewest_fnmr
assert np.isclose(once.power, exact)
assert exact >= 1 - beta > exact_power(once.fixed - 1, fnmr_bound, fnmr_bound / 2, alpha)
once

# %% tags=["hide-input"]
sizes = np.unique(np.linspace(1, 1.6 * once.fixed, 500).astype(int))
curve = np.array([exact_power(n, fnmr_bound, fnmr_bound / 2, alpha) for n in sizes])
assert not curve[sizes < fewest_fnmr].any()
at_paper = exact_power(once.equation_6, fnmr_bound, fnmr_bound / 2, alpha)
_, ax = plt.subplots()
ax.plot(sizes, curve, color=BLUE, drawstyle="steps-post")
ax.axhline(1 - beta, color=GREY, linestyle="--")
ax.text(0, 1 - beta + 0.015, f"wanted: {1 - beta:g}", color="0.3")
marks = {"smallest test": fewest_fnmr, "equation 6": once.equation_6, "planned": once.fixed}
for (label, n), height in zip(marks.items(), (0.08, 0.25, 0.42), strict=True):
    power = exact_power(n, fnmr_bound, fnmr_bound / 2, alpha)
    ax.plot([n, n], [0, power], color=ORANGE, marker="o", markevery=[1], linewidth=1)
    side = {"ha": "right", "xytext": (-4, 0)} if n < max(marks.values()) else {"xytext": (4, 0)}
    side = {"xytext": (4, 0)} if n == fewest_fnmr else side
    ax.annotate(f"{label}: {n:,}", (n, height), textcoords="offset points", **side)
ax.set(xlabel="Subjects, one attempt each", ylabel="Chance of showing the claim", ylim=(0, 1.03))
ax.set_title(f"Passing a good matcher takes {once.fixed / fewest_fnmr:.0f} times the smallest test")
figure(
    ax,
    f"Exact power for an FNMR bound of {fnmr_bound:g} when the true rate is half that. It is "
    f"{at_paper:.3f} at the size from equation 6, and {exact:.3f} at the planned size.",
    source="recomputed",
)

# %% [markdown]
# The curve has teeth because errors are whole numbers. It jumps when one more error becomes
# allowed, then sinks as further subjects bring further chances to err. So a size a little above
# the planned one can have less power, and `plan_test` says from which size on that stops.
# Equation 6 smooths all this with a normal curve.
#
# ## What repeated attempts are worth
#
# Subjects are dear and attempts are cheap, so let each subject try $m$ times. Two attempts by one
# person have a correlation $\rho$, and [chapter 1](01_error_rates.ipynb) shows that this multiplies
# the variance by $1 + (m - 1)\rho$. So where $n_1$ subjects would do with one attempt each,
# equation 6 asks for
#
# $$
# n = n_1 \, \frac{1 + (m - 1)\rho}{m}. \tag{13.2}
# $$
#
# As $m$ grows this falls towards $n_1 \rho$, and no further. Unless you give it `rho` or a pilot,
# `plan_test` takes $\rho = 1$, where repeats count for nothing: the plan can then be too large,
# but not too small.
#
# With $\rho$ below 1 there is no exact formula. So `plan_test` simulates whole tests, hands each to
# `rate_interval`, and adjusts the size until the claim is shown often enough. Here we give it the
# chapter's `rho`, and the costs that we shall need later.

# %%
costs = {"subject_cost": subject_cost, "attempt_cost": attempt_cost}
at_hand = {"subjects": subjects_at_hand, **common}
fnmr = biolit.plan_test(
    error="fnmr", bound=fnmr_bound, attempts=attempts, rho=rho, **costs, **at_hand
)
assert abs(fnmr.equation_6 - once.equation_6 * (1 + (attempts - 1) * rho) / attempts) <= 1
say(
    f"With {counted(attempts, 'attempt')} each and ρ = {rho:g}, equation 6 gives {fnmr.equation_6:,} subjects. "
    f"The size that shows the claim with rate_interval is {fnmr.fixed:,}."
)

# %% [markdown]
# Equation 6 takes $\rho$ as known when the data are judged. `rate_interval` does not: it has to
# allow for a rare subject who always fails, whether or not it met one. That caution costs
# subjects, and most of all where equation 6 promises a very small test.
#
# ## False matches: pairs share subjects
#
# Comparing everyone with everyone gives $N = n(n-1)/2$ pairs, so an FMR test grows quickly. But
# some people resemble many others, and all of one person's pairs share that luck.
#
# Give each pair one attempt, and let $\omega$ be the correlation between two pairs with one subject in
# common. Dividing [Eq. (6.1)](06_safe_stopping.ipynb#Impostor-pairs-that-share-a-subject) by $N^2$ gives
#
# $$
# \operatorname{Var} \hat\delta = \frac{\delta(1 - \delta)}{N} \bigl[1 + 2(n - 2)\omega\bigr].
# \tag{13.3}
# $$
#
# SymPy shows what happens in a large test.

# %%
n, delta, omega = sp.symbols("n delta omega", positive=True)
variance = delta * (1 - delta) / (n * (n - 1) / 2) * (1 + 2 * (n - 2) * omega)
sp.factor(sp.limit(n * variance, n, sp.oo))

# %% [markdown]
# So $n \operatorname{Var} \hat\delta$ tends to $4\omega\,\delta(1 - \delta)$. However small $\omega$
# is, in the end the variance falls as $1/n$, with the subjects, and not as $1/n^2$, with the pairs.
# Equation 6 has no $\omega$, because the paper's model takes pairs as uncorrelated.
#
# To simulate this, `plan_test` draws each impostor score as $u_i + u_j + \text{noise}$, where $u_i$
# says how much subject $i$ resembles other people. The three parts are normal, and their variances
# add up to 1. The variance of $u$ is the **subject variance**. Its default is 0.2; the four matchers
# of NIST's Biometric Scores Set (BSSR1) give 0.14 to 0.26.

# %%
fmr = biolit.plan_test(error="fmr", bound=fmr_bound, max_subject_rate=ceiling, **at_hand)
assert fmr.fewest == fewest_fmr
fmr

# %% [markdown]
# ## Why the evaluators' own example is smaller
#
# The [supporting document](https://github.com/biometricITC/cPP-biometrics/blob/1cbaa161fcb5530b5a45eca24d76a7c2760bc2fb/Supporting%20Documents/BS_SD.adoc)
# of the protection profile, in the version linked, shows an FMR of 0.0001 with only 78 subjects. It
# asks for 30,000 comparisons without an error, by the rule of 3, but counts trials in its own way:
#
# | A trial is | Subjects for 30,000 | Who counts so |
# |---|---|---|
# | An attempt, with five for each ordered pair | 78 | The profile, for FMR |
# | An ordered pair | 174 | The profile, for FAR, unless the matcher is symmetric |
# | An unordered pair | 246 | `rate_interval(method="rule-of-3")` |
#
# The document says itself that the rule would need each subject to be used only once, and accepts the
# loss from comparing all with all. The five attempts are a further loss. How large is that one?
#
# Take a matcher exactly at 0.0001, and allow only for $\rho$ among a pair's five attempts. The
# likelihood of [chapter 2](02_likelihood.ipynb) gives the chance of a clean record.

# %%
clean = np.zeros(78 * 77)
chance = {r: exp(biolit.log_likelihood(clean, 5, delta=0.0001, rho=r)) for r in (0, 0.2, 0.5, 0.8)}
assert np.isclose(chance[0], 0.9999**30_030)
table(
    pd.DataFrame({"ρ": list(chance), "Chance of no errors": list(chance.values())}),
    "How often a matcher at the bound passes the 78-subject test. The rule of 3 intends 0.05.",
    source="recomputed",
    digits=2,
)

# %% [markdown]
# At $\rho = 0.2$ the chance is already above 0.1, let alone the rule's 0.05. Shared subjects make a
# clean record likelier still. Here is a matcher at the bound, with one attempt a pair.

# %%
rng, tests = np.random.default_rng(seed), 5 * n_runs
at_bound = fmr.design._replace(rate=fmr_bound).population()  # as planned, but at the bound
for size in sorted({by_pairs, fewest_fmr}):
    lucky = np.mean([at_bound.counts(size, rng).total_errors == 0 for _ in range(tests)])
    say(
        f"With {size:,} subjects it keeps a clean record in {lucky:.1%} ± "
        f"{sqrt(lucky * (1 - lucky) / tests):.1%} of simulated tests; α is {alpha:.0%}."
    )

# %% [markdown]
# A record with no errors cannot reveal how they would have clustered, which is what the ceiling is
# for. If your scheme names its own method, a plan can too, and its verdict then carries a caution.

# %% [markdown]
# ## If the test may stop early
#
# A fixed size buys one look, at the end. A lab that wants to look after every subject uses
# `decide`, from [chapter 6](06_safe_stopping.ipynb), and then the size is random. Its median is
# what you may hope for. A high quantile is what you must be able to recruit.

# %% tags=["hide-input"]
fig, panels = plt.subplots(1, 2, figsize=(8, 3.6), sharey=True)
rows = {}
for ax, plan in zip(panels, (fnmr, fmr), strict=True):
    stops, decision = plan.sequential.n_subjects, plan.sequential.decision
    grid = np.linspace(0, max(np.quantile(stops, 0.97), 1.5 * plan.fixed), 300)
    for outcome, colour in (("pass", BLUE), ("fail", ORANGE)):
        share = ((decision == outcome) & (stops <= grid[:, None])).mean(axis=1)
        ax.plot(grid, share, color=colour)
        ax.text(grid[-1], share[-1] + 0.025, f"{outcome}ed", color=colour, ha="right")
    ax.axvline(plan.fixed, color=GREY, linestyle="--")
    ax.annotate("fixed size", (plan.fixed, 0.3), (4, 0), textcoords="offset points", color="0.3")
    ax.set(xlabel=f"Subjects, {plan.error.upper()} claim", ylim=(0, 1.08))
    passed = plan.passed_by(plan.fixed)
    assert stops[decision == "pass"].min() >= plan.fewest
    rows[plan.error.upper()] = {
        "No errors": plan.fewest,
        "Equation 6": plan.equation_6,
        "Fixed size": plan.fixed,
        "Half of decide's tests have ended": np.quantile(stops, 0.5, method="inverted_cdf"),
        "Nine in ten have ended": np.quantile(stops, 0.9, method="inverted_cdf"),
        f"Recruit, for {1 - beta:.0%} to pass": plan.budget or "not reached",
        "Share that decide passes by the fixed size": f"{passed:.2f} ± {sqrt(passed * (1 - passed) / n_runs):.2f}",
    }
panels[0].set_ylabel("Share of tests")
fig.suptitle("A sequential test has a spread of sizes", x=0.01, ha="left", fontweight="bold")
figure(
    fig,
    f"The share of {n_runs:,} runs of decide that have passed or failed an acceptable matcher by "
    f"each size. The Monte Carlo error is at most {0.5 / sqrt(n_runs):.3f}.",
    source="simulated",
)

# %% tags=["hide-input"]
table(
    pd.DataFrame(rows).rename_axis("Subjects"),
    "The sizes for both claims, when the true rates are half the bounds. The fixed size and the "
    "number to recruit keep one Monte Carlo error in hand. At 200 runs, another seed "
    "can move a simulated size by 10% or more.",
    source="recomputed+simulated",
)

# %% [markdown]
# The fixed size is for one look alone. The freedom to look at any time has a price, so the
# sequential test may still say "continue" there, although it often ends much sooner. Choose one of
# the two analyses beforehand, in the plan. Trying both and keeping the better answer passes a bad matcher more
# often than $\alpha$.
#
# ## The cheapest mix of subjects and attempts
#
# Let a subject cost $c_s$ to recruit and an attempt cost $c_a$. The test costs $n(c_s + m c_a)$.
# Put in $n$ from Eq. (13.2), and multiply out:
#
# $$
# \begin{aligned}
# \frac{\text{cost}}{n_1} &= \Bigl(\frac{1 - \rho}{m} + \rho\Bigr)(c_s + m c_a) \\
# &= \frac{(1 - \rho) c_s}{m} + \rho c_a m + \text{const}.
# \end{aligned}
# $$
#
# The first term falls with $m$ and the second rises. The derivative,
# $-(1 - \rho) c_s / m^2 + \rho c_a$, is zero at
#
# $$
# m^* = \sqrt{\frac{c_s}{c_a} \cdot \frac{1 - \rho}{\rho}}. \tag{13.4}
# $$

# %%
m, r, c_s, c_a = sp.symbols("m rho c_s c_a", positive=True)
cost = (1 + (m - 1) * r) / m * (c_s + m * c_a)
assert sp.simplify(cost.diff(m).subs(m, sp.sqrt(c_s / c_a * (1 - r) / r))) == 0

# %% [markdown]
# The bound, $\alpha$ and $\beta$ have dropped out: only the ratio of the costs and $\rho$ matter.


# %% tags=["hide-input"]
def draw(rho, cost_ratio):
    m = np.geomspace(1, 200, 200)
    cost = (1 + (m - 1) * rho) / m * (cost_ratio + m) / (cost_ratio + 1)
    best = np.clip(sqrt(cost_ratio * (1 - rho) / rho), 1, 200)
    assert np.isclose(m[cost.argmin()], best, rtol=0.03)
    _, ax = plt.subplots(figsize=(7, 3.4), layout="none")
    ax.figure.subplots_adjust(bottom=0.16, right=0.97)
    ax.plot(m, cost, color=BLUE)
    ax.plot(best, cost.min(), "o", color=ORANGE)
    ax.set(xscale="log", ylim=(0, 1.5), xlabel="Attempts a subject", ylabel="Relative cost")
    ax.set_xticks([1, 2, 5, 10, 20, 50, 100, 200], [1, 2, 5, 10, 20, 50, 100, 200])
    ax.minorticks_off()
    ax.set_title(f"At ρ = {rho:g} and a cost ratio of {cost_ratio:g}, the best m is {best:.0f}")
    return ax


figure(
    draw(0.2, 50),
    "The cost of the test by Eq. (13.2), relative to one attempt a subject, when a subject costs "
    "as much as 50 attempts. The minimum is flat.",
    source="recomputed",
)

# %% [markdown]
# Predict, then move the sliders: if subjects become four times as dear, what happens to the best
# number of attempts? And as $\rho$ nears 1?

# %% tags=["slider"]
explore(draw, rho=[0.01, 0.05, 0.1, 0.2, 0.5, 0.8, 0.95], cost_ratio=[1, 5, 20, 50, 200, 800])

# %% [markdown]
# Eq. (13.4) inherits the optimism of equation 6. Repeats cannot rule out a subject who always fails,
# so they save fewer subjects than it expects, and the best $m$ tends to be lower. Given costs,
# `plan_test` finds the fixed size afresh for each number of attempts.

# %% tags=["hide-input"]
mixes = pd.DataFrame(fnmr.mixes).sort_values("attempts")
assert (mixes.cost == mixes.subjects * (subject_cost + mixes.attempts * attempt_cost)).all()
mixes["against the cheapest"] = [f"{ratio - 1:+.0%}" for ratio in mixes.cost / mixes.cost.min()]
table(
    mixes.rename(columns=str.capitalize),
    f"Tests that show the FNMR claim, at {subject_cost:g} a subject and {attempt_cost:g} an "
    "attempt. Each size has a Monte Carlo error of several per cent, so close costs are ties.",
    source="simulated",
)

# %% [markdown]
# ## Can the claim be shown with the subjects at hand?
#
# There are three answers: no, whatever the matcher does; perhaps, but do not count on it; and yes.

# %%
say(f"FNMR: {fnmr.outlook}\nFMR: {fmr.outlook}")

# %% [markdown]
# The same people serve for both claims, so recruit the larger number. Requiring both to pass does
# not raise $\alpha$: a matcher that breaks either bound must still get past that bound's test. It
# does lower the power, since there are two ways to miss. The chance of passing both is at least
# $1 - 2\beta$, so halve $\beta$ if you need $1 - \beta$ for the two together.
#
# With too few, recruit more, claim less, or bring a better matcher and plan with a lower `true_rate`.
#
# ## Learning from a pilot
#
# So far $\rho$ and the subject variance were guesses. A pilot on other people can measure them.
# A small pilot has hardly any false matches at an FMR of 0.0001, so we look where it has some, at
# 0.01, and assume that the clustering carries over. Small samples tend to miss the worst subjects,
# so each estimate adds one bad subject as a margin.

# %%
if scores_file:
    pilot = biolit.read_scores(scores_file, higher_is_match=False if distance else None)
else:
    frame = example_frame(rng=seed).drop(columns="score_b").rename(columns={"score_a": "score"})
    pilot = biolit.Scores.from_frame(frame)
origin = "Your pilot" if scores_file else "The simulated pilot"

threshold = pilot.at_fmr(0.01).threshold
genuine, impostor = pilot.errors("fnmr", threshold), pilot.errors("fmr", threshold)
say(f"{origin}, at that threshold:\n{genuine}\n{impostor}")

# %%
if pilot.subjects is None:
    say("It has no subject IDs, so it cannot show how errors cluster. Keep the cautious defaults.")
else:
    measured = {"attempts": attempts, "rho": pilot_rho(genuine)}
    informed = biolit.plan_test(error="fnmr", bound=fnmr_bound, **measured, **common)
    say(
        f"It gives ρ = {measured['rho']:.2f}. With {counted(attempts, 'attempt')} each, the FNMR claim "
        f"needs {informed.fixed:,} subjects, against {once.fixed:,} if repeats count for nothing."
    )

# %%
if pilot.subjects is not None and impostor.total_errors >= 30:
    found = pilot_subject_variance(impostor)
    advice = "larger, so pass it as subject_variance" if found > 0.2 else "no larger"
    say(f"Its subject variance is {found:.2f}. Against the default of 0.2, that is {advice}.")
else:
    say("It cannot measure the subject variance, which takes IDs and 30 false matches.")

# %% [markdown]
# A pilot can also warn you that the test is hopeless. Both claims must hold at *one* threshold, so
# look at the FNMR where the FMR is acceptable.

# %%
point = pilot.at_fmr(fmr_bound / 2)
if point.fnmr >= fnmr_bound:
    finding = "That is not below the bound: more subjects will not rescue this matcher."
elif point.fnmr > fnmr_bound / 2:
    finding = "That is above the acceptable rate: plan with it as true_rate."
else:
    finding = "That is acceptable."
if not point.supported:
    finding += " The pilot is too small to place so strict a threshold, so this is only a hint."
say(f"{origin} has an FNMR of {point.fnmr:.3g} at an FMR of {fmr_bound / 2:g}. {finding}")

# %% [markdown]
# When the threshold is already fixed, `plan_test(pilot.errors("fnmr", threshold), ...)` does all
# of this in one call, and so does `biolit plan pilot.csv ...` at the command line.
#
# ## Write the plan down
#
# Every guarantee in this book assumes that the threshold, the bounds, the limit and the ceiling
# were fixed before the data were seen. A plan file records them. Send its SHA-256 hash to your
# evaluator before the first subject arrives: any later edit changes the hash, and `biolit decide`
# and `biolit report` print the hash of the plan they were given. Here is the file for the two
# claims at a fixed size, with the threshold from the last cell. `decide` will say "continue" until
# that size, and then pass or fail. Leave `fixed` out for a test that may stop early.

# %%
claims = [replace(p.claim, fixed=max(fmr.fixed, fnmr.fixed)) for p in (fmr, fnmr)]
settings = {"threshold": point.threshold, "higher_is_match": pilot.higher_is_match}
with TemporaryDirectory() as folder:
    path = Path(folder) / "plan.toml"
    written = write_plan(path, claims, **settings)
    assert written.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    print(path.read_text(), f"SHA-256 {written.sha256[:16]}...", sep="\n")

# %% [markdown]
# At the command line, [`biolit plan --fixed --out plan.toml`](../docs/planning.md) writes such a file.
#
# ## What to take away
#
# - Below the size in Eq. (13.1), or the larger one that a ceiling sets, nothing can be shown. At that
#   size a good matcher often fails. Plan for power.
# - Attempts stand in for subjects only as far as $\rho$ allows, and pairs only as far as $\omega$
#   allows. Equation 6 knows the first limit and not the second.
# - A sequential test has no single size. Budget for a high quantile.
# - Eq. (13.4) is a first guess at the cheapest number of attempts, often on the high side. The minimum
#   is flat, so a miss costs little.
# - The sizes assume that subjects are drawn independently from the people the claim is about, that
#   they make all their attempts, and that the true rate and the clustering are as planned. A wrong
#   guess at these last two costs power. It does not weaken a pass, because neither `rate_interval`
#   nor `decide` uses the guess. But for FMR both hold only below the ceiling.

# %% [markdown]
# ## Exercises
#
# The exercises use their own fixed values, whatever the parameters above.
#
# ### Exercise 13.1
# A vendor claims an FMR of at most 0.00002 (1 in 50,000) with 95% confidence. Every two subjects
# are compared once, and no false match occurs. Taking the pairs as independent, put the fewest
# subjects that could show the claim in `answer`, as a whole number.

# %% tags=["exercise"]
answer = None
check("13.1", answer)

# %% [markdown] tags=["solution"]
# Eq. (13.1) asks for $\ln 0.05 / \ln 0.99998$ pairs, or 149,786 after rounding up. Now 547 subjects
# make 149,331 pairs, which is too few, and 548 make 149,878.

# %% tags=["solution"]
answer = subjects_for(clean_trials(0.00002, 0.05))
check("13.1", answer)

# %% [markdown]
# ### Exercise 13.2
# A subject costs 180 to recruit, an attempt costs 5, and $\rho = 0.1$. By Eq. (13.4), how many
# attempts should each subject make? By what factor does the cost rise if each makes only half
# that many? Set `answer` to a list of both numbers: a whole one, and one to two decimal places.

# %% tags=["exercise"]
answer = None
check("13.2", answer)

# %% [markdown] tags=["solution"]
# $m^* = \sqrt{36 \times 9} = 18$. In units of $n_1$ the cost is $(2.7/18) \times 270 = 40.5$ at 18
# attempts, and $(1.8/9) \times 225 = 45$ at 9. Missing the best by a factor of two costs only 11%.

# %% tags=["solution"]
best = sqrt(180 / 5 * 0.9 / 0.1)
price = [(1 + (k - 1) * 0.1) / k * (180 + 5 * k) for k in (best, best / 2)]
answer = [best, price[1] / price[0]]
check("13.2", answer)

# %% [markdown]
# ### Exercise 13.3
# All pairs of 1,000 subjects are compared once, and $\omega = 0.002$. How many independent pairs
# would estimate the FMR just as precisely? Put that number in `answer`, to the nearest hundred.

# %% tags=["exercise"]
answer = None
check("13.3", answer)

# %% [markdown] tags=["solution"]
# There are 499,500 pairs, and the bracket in Eq. (13.3) is $1 + 2 \times 998 \times 0.002 = 4.992$.
# A correlation that looks negligible leaves a fifth of the pairs: about 100,000.

# %% tags=["solution"]
answer = 499_500 / (1 + 2 * 998 * 0.002)
check("13.3", answer)

# %% [markdown]
# ### Exercise 13.4
# A lab can recruit only 100 subjects, for one attempt each, and must show an FNMR of at most 0.05
# with $\alpha = 0.2$. How good must the matcher be? Use `exact_power` to set `answer` to the highest
# true FNMR, to four decimal places, that still passes nine times in ten.

# %% tags=["exercise"]
answer = None
check("13.4", answer)

# %% [markdown] tags=["solution"]
# With 100 subjects the test allows two errors. The chance of two or fewer falls to 0.9 at a rate
# of about 0.011, so the matcher must be more than four times better than the claim.

# %% tags=["solution"]
answer = max(p for p in np.arange(1, 500) / 10_000 if exact_power(100, 0.05, p, 0.2) >= 0.9)
check("13.4", answer)

# %% [markdown]
# ## Further reading
#
# - The Biometrics Security iTC's [supporting document](https://github.com/biometricITC/cPP-biometrics/blob/1cbaa161fcb5530b5a45eca24d76a7c2760bc2fb/Supporting%20Documents/BS_SD.adoc),
#   under "Requirement for the number of test subject, transaction and samples": a scheme's own sizes.
# - [The same committee's discussion](https://github.com/biometricITC/cPP-biometrics/issues/306) of which
#   confidence to ask for, and what each choice costs in subjects.
