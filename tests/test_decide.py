"""``decide`` against plain loops, exact sums over every outcome, and its own invariances."""

import bisect
import itertools
import json
import math
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from biolit import ErrorCounts, InputError, Scores, decide, log_likelihood, rate_interval
from biolit.plots.evidence import plot_evidence
from biolit.scores import pairs
from biolit.verdicts import betting, populations, rehearsal
from biolit.verdicts.rehearsal import simulate_decide
from tests import populations as listed


def genuine(errors, attempts, time=None):
    return ErrorCounts.from_arrays(errors, attempts, reference=np.arange(len(errors)), time=time)


def crowd(n, rate, seed, *, keep=1.0, most=1):
    """A frame of impostor pairs with subject effects; a pair's time is its later subject's."""
    rng = np.random.default_rng(seed)
    i, j = np.triu_indices(n, 1)
    kept, effect = (rng.random(i.size) < keep) | (j == i + 1), rng.gamma(3, 1 / 3, n)
    i, j, m = i[kept], j[kept], rng.integers(1, most + 1, kept.sum())
    x = rng.binomial(m, np.minimum(rate * effect[i] * effect[j], 1))
    columns = {"reference_subject": i, "probe_subject": j, "errors": x, "attempts": m, "time": j}
    return pd.DataFrame(columns)


def people(n, rate, seed):
    x, m = populations.beta_binomial(rate, rho=0.1, attempts=[4, 10]).draw(
        n, np.random.default_rng(seed)
    )
    k = np.arange(n)
    columns = {"reference_subject": k, "probe_subject": k, "errors": x, "attempts": m, "time": k}
    return pd.DataFrame(columns)


def judged(frame, bound, *, timed=True, **options):
    frame = frame if timed else frame.drop(columns="time")
    return decide(ErrorCounts.from_frame(frame), bound=bound, **{"max_attempts": 10} | options)


CASES = {
    "genuine pass": (people(700, 0.015, 1), 0.05, "pass"),
    "genuine fail": (people(700, 0.09, 1), 0.05, "fail"),
    "impostor pass": (crowd(200, 0.005, 1), 0.02, "pass"),
    "impostor fail": (crowd(160, 0.04, 1), 0.02, "fail"),
    "sparse impostor pass": (crowd(260, 0.005, 1, keep=0.2, most=3), 0.02, "pass"),
}
every_case = pytest.mark.parametrize(("frame", "bound", "expected"), CASES.values(), ids=CASES)


@given(
    st.lists(st.tuples(st.integers(0, 6), st.integers(1, 6)), min_size=1, max_size=20),
    st.floats(0.001, 0.9),
    st.floats(0.05, 0.95),
)
def test_evidence_is_the_mean_wealth_of_plain_gamblers(rows, bound, ratio):
    rows, low = [(min(x, m), m) for x, m in rows], bound * ratio
    gains = [(bound * m - x) / (1 - bound) / 6 for x, m in rows]
    losses = [(x - low * m) / low / 6 for x, m in rows]
    expected = [
        sum(w * math.prod(1 + s * g for g in side) for s, w in zip(stakes, weights, strict=True))
        for side, stakes, weights in zip(
            (gains, losses), betting.stakes(bound, low), betting.WEIGHTS, strict=True
        )
    ]
    found = decide(genuine(*zip(*rows, strict=True)), bound=bound, acceptable=low, max_attempts=6)
    assert np.exp(found.log_evidence) == pytest.approx(expected, rel=1e-9, abs=1e-12)


@given(st.lists(st.floats(0.001, 1), min_size=9, max_size=9))
def test_mean_evidence_is_one_for_any_population_at_the_rate_in_question(weights):
    x, m = np.array([(x, m) for m in (1, 2, 3) for x in range(m + 1)]).T
    chance = np.array(weights) / sum(weights)
    rate, mean = chance @ x / (chance @ m), 0
    for two in map(list, itertools.product(range(9), repeat=2)):
        record, bets = betting.Record(x[two], m[two], np.ones(2), 3), betting.stakes(rate, rate / 2)
        mean += chance[two].prod() * np.exp(betting.log_evidence(record, bets, rate, rate))
    assert mean == pytest.approx([1, 1])


def test_exact_error_rates_and_median_size_when_all_errors_come_from_goats():
    x, bets = np.arange(220), betting.stakes(0.05, 0.025)
    rates = np.array([[0.05], [0.025]])
    alive, passed, failed = np.tile(x == 0, (2, 1)) * 1.0, [], 0
    for n in range(1, 3001):
        alive = alive * (1 - rates) + np.roll(alive, 1, axis=1) * rates
        record = betting.Record(np.array([0, 10]), np.array([10, 10]), np.array([n - x, x]).T, 10)
        below, above = np.exp(betting.log_evidence(record, bets, 0.05, 0.025).clip(-9, 9)).T
        passed.append(alive @ (below >= 20))
        failed += alive @ ((above >= 10) & (below < 20))
        alive *= (below < 20) & (above < 10)
    passed = np.cumsum(passed, axis=0)
    assert passed[-1, 0] + alive[0].sum() <= 0.05
    assert failed[1] + alive[1].sum() <= 0.10
    assert passed[400 - 1, 1] >= 0.5
    runs = simulate_decide(populations.goats(0.05, share=1), bound=0.05, n_runs=4000, rng=0)
    share, error = runs.share("pass")
    assert abs(share - passed[-1, 0]) < 3 * error


def plain_impostor_evidence(frame, bound, ceiling):
    """The pass side for impostors, from the jackknife's definition and a matrix of pairs."""
    n = frame.probe_subject.max() + 1
    errors, tried = np.zeros((2, n, n))
    errors[frame.reference_subject, frame.probe_subject] = frame.errors
    tried[frame.reference_subject, frame.probe_subject] = frame.attempts
    x, m = (table.sum(0) + table.sum(1) for table in (errors, tried))
    rate, pair = errors.sum() / tried.sum(), np.sum(tried**2) / tried.sum()
    r = x - rate * m
    # Weigh subjects by 1 + t r. The errors above the rate are a parabola, which meets the bound.
    parabola = np.polynomial.Polynomial([-(bound - rate) * tried.sum(), r @ r, r @ errors @ r])
    steeper = abs(parabola.deriv()(parabola.roots()[0])) / (r @ r)
    stretch = max(math.sqrt(bound / rate), steeper) if rate < bound else 1
    gains = ((bound - rate) * m - 2 * stretch * r) / (2 * ((ceiling - bound) * m.max() + pair))
    wealth = [np.maximum(1 + s * gains, 0).prod() for s in betting.stakes(bound, bound / 2)[0]]
    return betting.WEIGHTS[0] @ wealth


@pytest.mark.parametrize("clique", [0, 6])
@pytest.mark.parametrize("keep", [1, 0.3])
def test_impostor_evidence_is_the_mean_wealth_on_pseudo_values(keep, clique):
    frame = crowd(90, 0.004, 3, keep=keep, most=3)
    frame["errors"] = frame.errors.where(frame.time >= clique, frame.attempts)
    found = judged(frame, 0.02, max_subject_rate=0.3)
    assert math.exp(found.log_evidence[0]) == pytest.approx(
        plain_impostor_evidence(frame, 0.02, 0.3)
    )


@pytest.mark.parametrize("attempts", [2, 10, 1000])
def test_no_errors_pass_soon_after_the_fewest_subjects_that_any_test_needs(attempts):
    def clean(n):
        return decide(genuine([0] * n, attempts), bound=0.05, max_attempts=attempts)

    first = next(n for n in range(1, 100) if clean(n).decision == "pass")
    assert math.log(0.05) / math.log(0.95) < first < 65
    assert 0.0950 < clean(30).upper < 0.105  # the exact limit for one look is 0.0950
    assert 30 + clean(30).more_subjects == pytest.approx(first, abs=1)


@pytest.mark.parametrize(("bound", "ceiling"), [(0.0001, None), (0.01, 0.5), (0.01, 1)])
def test_clean_impostors_pass_only_once_wolves_at_the_ceiling_are_ruled_out(bound, ceiling):
    def passes(n):
        none = np.empty(0, int)
        counts = ErrorCounts.of_meetings(none, none, none, 1, np.full(n, n - 1), np.arange(n))
        return decide(counts, bound=bound, max_subject_rate=ceiling).decision == "pass"

    first = bisect.bisect(range(2000), False, lo=2, key=passes)
    no_wolf = math.sqrt(1 - bound / (ceiling or math.sqrt(bound))) ** first
    assert 0.025 < no_wolf <= 0.05


@pytest.mark.parametrize("error", ["fnmr", "frr", "iapar", "bpcer"])
def test_the_limit_on_attempts_is_never_inferred(error):
    matched = ErrorCounts.from_arrays([0] * 100, 1, reference=range(100), error=error)
    with pytest.raises(InputError, match=r"max_attempts \(--max-attempts\)"):
        decide(matched, bound=0.05)
    assert decide(matched, bound=0.05, max_attempts=10).decision == "continue"
    found = decide(matched, bound=0.05, max_attempts=1)
    assert (found.decision, found.proved) == ("pass", True)
    assert "limited to 1 a subject" in found.headline


def test_counts_without_ids_may_hide_retries_too():
    with pytest.raises(InputError, match="max_attempts"):
        decide(ErrorCounts.from_arrays([0] * 100, 1), bound=0.05, independent=True)


def test_the_ceiling_stands_in_the_first_sentence_and_rises_to_cover_a_wolf():
    frame = crowd(200, 0, 0)
    found = judged(frame, 0.01)
    assert (found.decision, found.max_subject_rate, found.proved) == ("pass", 0.1, False)
    assert "no subject's own FMR is above 0.1." in str(found).splitlines()[0]
    wolf = judged(frame.assign(errors=(frame.time == 199) * (frame.reference_subject < 80)), 0.01)
    assert (wolf.decision, wolf.max_subject_rate) == ("continue", 80 / 199)
    assert "above 0.402; but a subject exceeds the claimed ceiling of 0.1." in wolf.headline


@every_case
@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("a_day", [1, 25])
def test_row_order_and_subject_labels_change_nothing(frame, bound, expected, timed, a_day):
    frame = frame.assign(time=frame.time // a_day)
    labels = np.random.default_rng(0).permutation(1000)
    other = frame.sample(frac=1, random_state=0).sort_values("errors", kind="stable")
    for column in ("reference_subject", "probe_subject"):
        other[column] = labels[other[column]]
    first, second = (judged(table, bound, timed=timed) for table in (frame, other))
    assert first.decision == expected
    assert str(first) == str(second)
    assert first.path == pytest.approx(second.path)


@every_case
def test_times_draw_what_a_lab_would_have_seen_and_change_no_verdict(frame, bound, expected):
    whole = judged(frame, bound)
    assert str(whole) == str(judged(frame, bound, timed=False))
    assert whole.looks[-1] == whole.n_subjects == frame.time.max() + 1
    assert 24 <= whole.looks.size <= 48
    assert tuple(whole.path[-1]) == whole.log_evidence
    if frame.attempts.max() != 3:  # the size of a typical pair is taken from the whole file
        then = judged(frame[frame.time < whole.looks[9]], bound, timed=False)
        assert then.log_evidence == pytest.approx(whole.path[9])


def test_good_early_subjects_do_not_pass_a_file_whose_later_ones_are_bad():
    found = decide(genuine([0] * 70 + [5] * 30, 10, np.arange(100)), bound=0.05, max_attempts=10)
    assert found.path[:, 0].max() > math.log(20)
    assert (found.decision, found.n_subjects) == ("fail", 100)


@every_case
def test_the_upper_limit_is_the_least_bound_that_passes(frame, bound, expected):
    found = judged(frame, bound, timed=False)
    assert (found.upper <= bound) == (expected == "pass")
    assert found.rate < found.upper < 1
    for factor, passes in ((1.001, True), (0.999, False)):
        other = found.upper * factor
        assert (found.evidence_at(other, other / 2)[0] >= math.log(20)) == passes


def test_the_upper_limit_is_the_first_of_several_crossings():
    several = 0
    for seed in range(20):
        found = decide(listed.wolves(0.01, 0.25, 0.1).counts(70, seed), bound=0.01)
        rates = np.geomspace(0.01, found.max_subject_rate, 300)
        passes = np.array([found.evidence_at(r, r)[0] >= math.log(20) for r in rates])
        if passes[-1] and not passes[0]:
            several += np.count_nonzero(np.diff(passes)) > 1
            assert found.upper == pytest.approx(rates[passes.argmax()], rel=0.01)
    assert several


def test_pass_wins_when_both_boundaries_are_crossed():
    found = decide(genuine([0, 0, 1] * 3000, 10), bound=0.05, max_attempts=10)
    assert min(found.log_evidence) > math.log(20)
    assert "Both are reached" in str(found)
    assert found.decision == "pass"


@every_case
def test_the_text_fits_in_five_lines(frame, bound, expected):
    lines = str(judged(frame, bound)).splitlines()
    assert len(lines) == 5
    assert lines[0].lower().startswith(expected)
    assert ("leaves open whether it is above the bound" in lines[0]) == (expected == "fail")


def test_the_papers_test_is_equation_4_on_the_whole_file():
    frame, bound, _ = CASES["genuine pass"]
    best = [
        max(log_likelihood(frame.errors, frame.attempts, delta=d, rho=r / 200) for r in range(100))
        for d in (bound, bound / 2)
    ]
    found = judged(frame, bound).paper
    assert (found.decision, found.log_ratio) == ("pass", pytest.approx(best[0] - best[1], abs=0.02))


def test_the_papers_test_on_impostors_is_the_binomial_ratio_of_the_pairs_so_far():
    frame, bound, _ = CASES["impostor pass"]
    found = judged(frame, bound).paper
    x = frame[frame.time < found.n_subjects].errors
    ratio = x.sum() * math.log(2) + (x.size - x.sum()) * math.log(0.98 / 0.99)
    assert (found.decision, found.log_ratio) == ("pass", pytest.approx(ratio))


@pytest.mark.parametrize("case", ["impostor pass", "impostor fail", "sparse impostor pass"])
@pytest.mark.parametrize("timed", [True, False])
def test_a_table_that_keeps_only_pairs_with_errors_gives_the_same(case, timed, monkeypatch):
    frame, bound, expected = CASES[case]
    frame = frame.assign(attempts=frame.attempts.max())
    whole = judged(frame, bound, timed=timed)
    monkeypatch.setattr(pairs, "MOST_LISTED", 100)
    with pytest.raises(InputError, match="too many to list"):
        ErrorCounts.from_frame(frame).errors  # noqa: B018
    short = judged(frame, bound, timed=timed)
    assert (short.decision, short.n_subjects) == (expected, whole.n_subjects)
    assert (short.errors, short.attempts) == (whole.errors, whole.attempts)
    assert short.log_evidence == pytest.approx(whole.log_evidence)
    assert short.paper.log_ratio == pytest.approx(whole.paper.log_ratio)


def test_many_comparisons_with_a_few_people_or_a_few_pairs_do_not_pass():
    i, j = np.divmod(np.arange(5 * 2000), 2000)
    gallery = ErrorCounts.from_arrays(0 * i, 1, reference=i, probe=j + 5)
    assert decide(gallery, bound=0.01).decision == "continue"
    repeated = crowd(50, 0, 0).assign(attempts=1000)  # 1,225 pairs, of which 1 may always match
    assert judged(repeated, 0.001, max_attempts=1000).decision == "continue"


@pytest.mark.parametrize(
    ("population", "bound", "n"),
    [
        (populations.beta_binomial(0.02, rho=0.1), 0.05, 70),
        (populations.normal_scores(0.0005, subject_variance=0.05), 0.002, 100),
        (listed.impostor(0.001)["normal, var(u) 0.08, m 1, ten earlier"], 0.004, 600),
    ],
)
def test_the_forecast_is_near_the_size_that_tests_go_on_to_need(population, bound, n):
    found = [decide(population.counts(n, s), bound=bound, max_attempts=10) for s in range(25)]
    forecast = np.median([v.n_subjects + (v.more_subjects or 0) for v in found])
    needed = np.median(simulate_decide(population, bound=bound, n_runs=200, rng=0).n_subjects)
    assert forecast == pytest.approx(needed, rel=0.25)


@pytest.mark.parametrize(
    ("population", "bound"),
    [
        (populations.goats(0.03, share=0.5), 0.05),
        (populations.normal_scores(0.04, subject_variance=0.2, attempts=5), 0.05),
        (listed.in_design(listed.clique(0.09, 0.8), "ten earlier"), 0.1),
    ],
)
def test_the_simulation_stops_where_a_lab_that_calls_decide_does(population, bound, monkeypatch):
    n, claim, seen = 32, {"bound": bound, "alpha": 0.4, "beta": 0.4}, set()  # one block of draws
    monkeypatch.setattr(rehearsal, "STEP", 1.01)
    for seed in range(20):
        run = simulate_decide(population, n_runs=1, max_subjects=n, rng=seed, **claim)
        counts = whole_table(population, n, np.random.default_rng(seed))
        found = decide(counts, **claim, max_attempts=10)
        sides = betting.sides(found.path, 0.4, 0.4)
        stop = np.argmax(sides != 0) if sides.any() else -1
        assert run.decision[0] == ["continue", "fail", "pass"][sides[stop]]
        assert run.n_subjects[0] == found.looks[stop]
        seen.add(run.decision[0])
    assert {"pass", "fail"} <= seen


def whole_table(population, n, rng):
    if isinstance(population, populations.Genuine):
        return population.counts(n, rng)
    i, j, x, met = next(population.enrol([n], rng))
    later, earlier = np.tril_indices(n, -1) if met is None else met
    errors = np.zeros((n, n))
    errors[i, j] = x
    rows = errors[later, earlier], population.attempts
    return ErrorCounts.from_arrays(*rows, reference=later, probe=earlier, time=later)


@pytest.mark.parametrize(("errors", "decision"), [(6, "pass"), (7, "fail")])
def test_a_fixed_test_continues_until_its_size_and_then_is_clopper_and_pearson(errors, decision):
    claim = {"bound": 0.05, "max_attempts": 1, "fixed": 250}
    early = decide(genuine([0] * 249, 1), **claim)
    assert (early.decision, early.more_subjects) == ("continue", 1)
    found = decide(genuine([1] * errors + [0] * (250 - errors), 1), **claim)
    assert (found.decision, found.proved) == (decision, True)
    assert found.upper == pytest.approx(stats.beta.isf(0.05, errors + 1, 250 - errors))
    assert ("not shown to be below" in found.headline) == (decision == "fail")
    with pytest.raises(InputError, match="fixed at 250 subjects, but there are 251"):
        decide(genuine([0] * 251, 1), **claim)


def test_a_two_sided_80_percent_normal_interval_is_an_alpha_of_a_tenth():
    claim = {"bound": 0.05, "max_attempts": 1, "fixed": 174, "interval": "iso"}
    found = decide(genuine([1] * 5 + [0] * 169, 1), alpha=0.1, **claim)
    assert (found.decision, round(found.upper, 3)) == ("pass", 0.045)
    assert "can pass a bad matcher too often" in found.headline


def test_a_fixed_test_of_impostors_uses_the_ceiling_and_the_rule_of_3_allows_no_error():
    frame = crowd(150, 0.002, 0)
    counts = ErrorCounts.from_frame(frame)
    for ceiling, decision in ((0.1, "pass"), (1, "fail")):
        found = judged(frame, 0.01, fixed=150, max_subject_rate=ceiling)
        expected = rate_interval(counts, alternative="less", max_subject_rate=ceiling).high
        assert (found.decision, found.upper) == (decision, expected)
    assert judged(frame, 0.01, fixed=150, interval="rule-of-3").decision == "fail"
    assert judged(frame.assign(errors=0), 0.01, fixed=150, interval="rule-of-3").decision == "pass"


def test_independent_rows_and_attempts():
    scores = Scores.from_arrays([1.0] * 99 + [0.0], [0.0] * 400)
    with pytest.raises(InputError, match="independent=True"):
        decide(scores.errors("fnmr", 0.5), bound=0.05)
    found = decide(scores.errors("fmr", 0.5), bound=0.01, independent=True)
    assert (found.decision, found.n_subjects, found.proved) == ("pass", 400, True)
    rows = decide(scores.errors("fnmr", 0.5), bound=0.05, independent=True)
    attempts = decide(genuine([1] + [0] * 9, 10), bound=0.05, independent=True)
    assert attempts.log_evidence == pytest.approx(rows.log_evidence)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bound": 5}, "fraction"),
        ({"bound": math.nan}, "fraction"),
        ({"acceptable": 0.05}, "below the bound"),
        ({"alpha": 0.95}, "alpha"),
        ({"beta": 0}, "beta"),
        ({"max_attempts": 9}, "has 10 attempts"),
        ({"max_attempts": 10.5}, "whole"),
        ({"max_subject_rate": 0.5}, "for FMR and FAR"),
        ({"interval": "iso"}, "give fixed too"),
        ({"fixed": 2, "interval": "wald"}, "interval must be one of"),
        ({"fixed": 2.5}, "fixed must be a whole"),
    ],
)
def test_bad_claims(options, message):
    with pytest.raises(InputError, match=message):
        decide(genuine([0, 1], 10), **{"bound": 0.05, "max_attempts": 10} | options)


@pytest.mark.parametrize("ceiling", [0.01, 0, 5, math.nan])
def test_a_ceiling_lies_between_the_bound_and_one(ceiling):
    with pytest.raises(InputError, match="max_subject_rate"):
        judged(crowd(5, 0, 0), 0.01, max_subject_rate=ceiling)


@pytest.mark.parametrize(
    "counts",
    [
        genuine([0], 1),
        genuine([10] * 50, 10),
        genuine([0, 10**6], 10**6, [1, 2]),
        ErrorCounts.from_frame(crowd(2, 0, 0)),
        ErrorCounts.from_frame(crowd(60, 10**6, 0)),
    ],
)
@pytest.mark.parametrize("bound", [1e-9, 0.05, 0.999])
def test_extremes_give_finite_results_that_can_be_stored(counts, bound):
    found = decide(counts, bound=bound, max_attempts=counts.most_attempts)
    assert json.loads(json.dumps(found.summary(), allow_nan=False))["decision"] == found.decision
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    assert found.rate <= found.upper <= 1
    assert found.decision != "pass" or found.rate < bound


@pytest.mark.parametrize("case", ["genuine pass", "impostor fail"])
def test_the_plot_shows_the_path_or_the_evidence_against_each_rate(case):
    frame, bound, expected = CASES[case]
    timed, once = judged(frame, bound), judged(frame, bound, timed=False)
    ax = plot_evidence(timed)
    x, y = ax.lines[0].get_data()
    assert ax.get_title(plt.rcParams["axes.titlelocation"]).lower().startswith(expected)
    assert x.tolist() == timed.looks.tolist()
    assert y == pytest.approx(np.exp(timed.path[:, 0]).clip(0.01, 600))
    x, y = plot_evidence(once).lines[0].get_data()
    assert x[np.argmax(y >= 20)] == pytest.approx(once.upper, rel=0.01)
    fixed = judged(frame, bound, fixed=timed.n_subjects)
    bar = plot_evidence(fixed).collections[0].get_segments()[0]
    assert bar[:, 0] == pytest.approx([fixed.rate, fixed.upper])
    plt.close("all")
