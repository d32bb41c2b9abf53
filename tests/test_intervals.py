from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from biolit import ErrorCounts, InputError, Scores, rate_interval
from biolit.inference.intervals import METHODS, _iso_variance
from tests import populations
from tests.validation.coverage import INTERVALS, coverage, width_ratio

Z = stats.norm.ppf(0.975)


def genuine(errors, attempts):
    return ErrorCounts.from_arrays(errors, attempts, reference=np.arange(len(errors)))


def impostor(table, attempts=1):
    i, j = np.nonzero(~np.eye(len(table), dtype=bool))
    return ErrorCounts.from_arrays(table[i, j], attempts, reference=i, probe=j)


def ends(counts, **options):
    interval = rate_interval(counts, **options)
    return interval.low, interval.high


@pytest.mark.parametrize("method", ["subjects", "iso", "bootstrap", "binomial"])
def test_no_errors_in_30_subjects(method):
    found = ends(genuine([0] * 30, 1), alternative="less", method=method)
    assert found == pytest.approx((0, 0.0950), abs=5e-5)


def test_one_subject_in_ten_always_fails():
    counts = genuine([10] + [0] * 9, 10)
    assert ends(counts) == pytest.approx(stats.binomtest(1, 10).proportion_ci())
    assert ends(counts)[1] == pytest.approx(0.445, abs=0.001)
    assert ends(counts, independent=True) == pytest.approx(stats.binomtest(10, 100).proportion_ci())


def test_retries_estimate_the_pooled_rate():
    counts = populations.genuine(0.05)["up to three tries"].counts(100_000, 0)
    assert rate_interval(counts, max_attempts=3).estimate == pytest.approx(0.05, abs=0.002)
    assert np.mean(counts.errors / counts.attempts) == pytest.approx(0.026, abs=0.001)


def test_retrying_needs_its_limit_and_other_counts_say_what_was_assumed():
    retried = genuine([0] * 97 + [1, 2, 3], [1] * 97 + [2, 3, 3])
    with pytest.raises(InputError, match="max_attempts"):
        rate_interval(retried)
    assert "would fail in more than 3 attempts" in str(rate_interval(retried, max_attempts=3))
    clean = genuine([0] * 100, 1)
    assert "would fail in more than 1 attempt " in str(rate_interval(clean))
    # Goats who use all of ten tries, if 3.6% of people, go unseen among 100 with chance 0.025.
    goats = 1 - 0.025 ** (1 / 100)
    assert ends(clean, max_attempts=10)[1] >= 0.99 * 10 * goats / (1 + 9 * goats)


@pytest.mark.parametrize(("n", "ceiling"), [(100, None), (400, None), (400, 1), (400, 0.05)])
def test_a_clean_record_leaves_room_for_every_wolf_that_it_could_have_missed(n, ceiling):
    counts = impostor(np.zeros((n, n), int))
    found = rate_interval(counts, alternative="less", max_subject_rate=ceiling)
    wolves = 1 - 0.05 ** (1 / n)  # the share that goes unseen one time in twenty
    rate = (ceiling or found.high**0.5) * (1 - (1 - wolves) ** 2)
    assert rate <= found.high <= 1.3 * rate
    assert ("own rate is above" in str(found)) == (ceiling != 1)


def test_the_default_ceiling_passes_just_the_bounds_that_their_own_root_would():
    counts = impostor(np.random.default_rng(0).binomial(1, 0.002, (200, 200)))
    high = ends(counts)[1]
    for bound in (0.99 * high, 1.01 * high):
        assert (ends(counts, max_subject_rate=bound**0.5)[1] < bound) == (high < bound)


def test_the_lower_limit_has_the_variance_of_recounting_without_each_subject():
    table = np.random.default_rng(1).binomial(1, 0.3, (9, 9)) * ~np.eye(9, dtype=bool)
    x, m = table.sum(), 72 + 16  # with a pseudo-subject who makes no errors in 16 attempts
    without = [np.delete(np.delete(table, i, 0), i, 1).sum() / 72 for i in range(9)] + [x / 72]
    trials = min(x / m * (1 - x / m) / (9 * np.var(without)) + 1, 73)
    expected = stats.beta.ppf(0.025, trials * x / m, trials * (1 - x / m))
    assert ends(impostor(table))[0] == pytest.approx(expected)


@given(st.lists(st.booleans(), min_size=1), st.sampled_from(["two-sided", "less", "greater"]))
def test_one_attempt_each_is_scipys_clopper_pearson(errors, alternative):
    exact = stats.binomtest(sum(errors), len(errors), alternative=alternative).proportion_ci(0.8)
    options = {"alternative": alternative, "confidence_level": 0.8}
    assert ends(genuine(errors, 1), **options) == pytest.approx(exact)
    bare = ErrorCounts.from_arrays(errors, 1)
    assert ends(bare, independent=True, **options) == pytest.approx(exact)


@given(
    st.lists(
        st.tuples(
            st.integers(0, 5), st.integers(1, 5), st.integers(0, 3), st.sampled_from([0, 1, 900])
        ),
        min_size=1,
    ),
    st.booleans(),
    st.sampled_from(["subjects", "iso", "binomial"]),
)
def test_intervals_have_width_hold_the_estimate_and_nest(rows, mated, method):
    i, step, x, extra = np.array(rows).T
    probe = i if mated else (i + step) % 6
    counts = ErrorCounts.from_arrays(x, np.maximum(x + extra, 1), reference=i, probe=probe)
    low, high = ends(counts, method=method, max_attempts=counts.most_attempts)
    wider = ends(counts, method=method, max_attempts=counts.most_attempts, confidence_level=0.99)
    assert 0 <= wider[0] <= low <= counts.rate <= high <= wider[1] <= 1
    assert low < high


def test_iso_genuine_is_the_standard_error_of_the_subjects_rates():
    x = np.random.default_rng(0).binomial(8, 0.3, 40)
    expected = x.mean() / 8 + np.array([-Z, Z]) * stats.sem(x / 8)
    assert ends(genuine(x, 8), method="iso") == pytest.approx(expected)


def test_iso_impostor_variance_is_unbiased_by_enumeration():
    kinds = np.array([[0, 1], [2, 2]])  # errors of a reference of one kind against a probe of one
    every = [impostor(kinds[np.ix_(who, who)], 2) for who in product((0, 1), repeat=5)]
    assert np.mean([_iso_variance(c, "pair") for c in every]) == pytest.approx(
        np.var([c.rate for c in every])
    )
    counts = every[5]
    assert ends(counts, method="iso")[1] == pytest.approx(
        min(1, counts.rate + Z * _iso_variance(counts, "pair") ** 0.5)
    )


def test_genuine_bootstrap_agrees_with_scipy():
    counts = populations.genuine(0.05)["beta-binomial, ρ 0.2, m 1 to 20"].counts(150, 0)
    theirs = stats.bootstrap(
        (counts.errors, counts.attempts),
        lambda x, m, axis: x.sum(axis) / m.sum(axis),
        paired=True,
        method="percentile",
        rng=0,
    )
    found = ends(counts, method="bootstrap", n_resamples=9999, rng=1)
    assert found == pytest.approx(theirs.confidence_interval, abs=0.15 * theirs.standard_error)


def test_impostor_bootstrap_agrees_with_resampling_rows_and_columns():
    rng = np.random.default_rng(0)
    u = rng.normal(size=30)
    table = (u[:, None] + u + rng.normal(size=(30, 30)) > 1.5).astype(int)
    rates = [table[np.ix_(w, w)][w[:, None] != w].mean() for w in rng.integers(30, size=(9999, 30))]
    found = ends(impostor(table), method="bootstrap", n_resamples=9999, rng=1)
    assert found == pytest.approx(np.quantile(rates, [0.025, 0.975]), abs=0.15 * np.std(rates))


def test_rule_of_3_counts_subjects_pairs_or_attempts():
    counts, pairs = genuine([0] * 100, 5), impostor(np.zeros((25, 25), int))
    assert ends(counts, method="rule-of-3") == pytest.approx((0, 3 / 100), rel=0.002)
    assert ends(pairs, method="rule-of-3") == pytest.approx((0, 3 / 300), rel=0.002)
    assert ends(counts, method="rule-of-3", independent=True)[1] == pytest.approx(
        3 / 500, rel=0.002
    )
    assert ends(counts, method="rule-of-3", alternative="two-sided")[1] == pytest.approx(
        np.log(40) / 100
    )


def test_rows_without_ids_are_subjects_and_a_stand_in_is_named():
    bare = ErrorCounts.from_arrays([10] + [0] * 9, 10)
    assert ends(bare, independent=True) == ends(genuine([10] + [0] * 9, 10))
    text = str(rate_interval(genuine([0] * 30, 1), method="bootstrap"))
    assert "in place of method 'bootstrap'" in text
    assert METHODS["subjects"] in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "rule-of-3"}, "for no errors"),
        ({"method": "wald"}, "method must be"),
        ({"confidence_level": 95}, "confidence_level"),
        ({"alternative": "upper"}, "alternative"),
        ({"n_resamples": 10**7}, "past the limit"),
        ({"max_attempts": 1}, "a subject has 2 attempts"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        rate_interval(genuine([1, 0], 2), **options)


def test_a_bootstrap_that_is_too_long_is_refused_at_once():
    ring = ErrorCounts.from_arrays([0] * 3000, 1, reference=range(3000), probe=range(1, 3001))
    for counts in (ring, genuine([0] * 3000, range(1, 3001))):
        with pytest.raises(InputError, match="past the limit of 666"):
            rate_interval(counts, method="bootstrap", n_resamples=10**6)


def test_scores_without_ids_need_independent():
    with pytest.raises(InputError, match="independent=True"):
        rate_interval(Scores.from_arrays([2, 3], [0, 1]).errors("fnmr", 2.5))


def check_coverage(cells, runs=100):
    """Each cell reaches 93% within three standard errors, and all together do; binomial fails."""
    rng, kinds = np.random.default_rng(0), {k: INTERVALS[k] for k in ("two-sided 95%", "binomial")}
    ours, binomial = np.transpose([coverage(each, 100, runs, rng, kinds) for each in cells])
    margin = 3 * np.sqrt(0.93 * 0.07 / runs)
    assert ours.min() >= 0.93 - margin
    assert ours.mean() >= 0.93
    assert binomial.min() < 0.93 - 2 * margin


def test_genuine_coverage_and_width_by_simulation():
    cells = list(populations.genuine(0.05).values())
    check_coverage(cells)
    assert max(width_ratio(each, 4, np.random.default_rng(0)) for each in cells[::4]) <= 1.5


@pytest.mark.parametrize("design", ["all earlier", "ten earlier", "3 impostors", "10 impostors"])
def test_impostor_coverage_by_simulation(design):
    check_coverage(list(populations.impostor(0.01, [design]).values())[1::3])


def test_one_sided_bounds_hold_when_a_clique_makes_the_errors():
    rng, kinds = np.random.default_rng(0), {k: INTERVALS[k] for k in ("upper 95%", "upper 80%")}
    found = coverage(populations.clique(0.01, 1), 150, 600, rng, kinds)
    promised = np.array([0.95, 0.8])
    assert (found >= promised - 2 * np.sqrt(promised * (1 - promised) / 600)).all()


@pytest.mark.parametrize("n", range(70, 500, 29))
def test_a_clique_at_the_bound_is_passed_with_an_exact_chance_under_five_percent(n):
    members = int(stats.binom.ppf(0.05, n, 0.1))  # passing this many would exceed the 5%
    i, j = np.tril_indices(members, -1)
    counts = ErrorCounts.of_meetings(i, j, np.ones_like(i), 1, np.full(n, n - 1), np.arange(n))
    assert ends(counts, alternative="less")[1] > 0.01


def test_coverage_and_width_on_real_subjects(outside):
    cells = [
        *populations.voxceleb(0.05).values(),
        *populations.bssr1(0.01, ["all earlier"]).values(),
    ]
    check_coverage(cells)
    assert max(width_ratio(each, 4, np.random.default_rng(0)) for each in cells[::4]) <= 1.5
