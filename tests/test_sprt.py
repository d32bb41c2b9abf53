import tracemalloc
from math import ceil, log

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import expit

from biolit import InputError, fixed_sample_size, simulate_sprt, sprt
from biolit.datasets.tables import published
from biolit.plots.sequential import plot_paths, plot_stopping_times
from biolit.sequential import profile
from biolit.sequential.paper import rerun_tables
from biolit.sequential.ratio import log_ratio
from biolit.sequential.simulation import SharedRho
from biolit.sequential.wald import wald_boundaries
from tests.plain_sprt import LOWER, UPPER, dense_grid, draw, ends, inside, plain_loop
from tests.replay import sprt_many

RATES = {"delta0": 0.05, "delta1": 0.025}
DESIGN = RATES | {"true_rate": 0.05, "true_rho": 0.1, "attempts": 10, "rng": 0}
PRINTED = published("early_stopping_tables_1_to_3")


def global_maximum(x, m, delta):
    def height(odds):
        return inside(x, m, delta, expit(odds)).sum(axis=-1)

    odds = np.arange(-14, 14, 0.25)
    peak = odds[height(odds[:, None]).argmax()]
    found = optimize.minimize_scalar(lambda t: -height(t), bounds=(peak - 0.3, peak + 0.3))
    return max(-found.fun, *(end.sum() for end in ends(x, m, delta)))


def agree(a, b):
    """Two sets of runs have the same sizes and pass rate, within Monte Carlo error."""
    (p, p_error), (q, q_error) = a.share("pass"), b.share("pass")
    same_sizes = stats.ks_2samp(a.n_pairs, b.n_pairs, method="asymp").pvalue > 0.001
    return same_sizes and abs(p - q) <= 3.5 * np.hypot(p_error, q_error)


def test_fixed_size_matches_all_36_printed_values():
    for row in PRINTED.itertuples():
        size = fixed_sample_size(row.delta0, row.delta1, attempts=row.attempts, rho=row.rho)
        assert size == row.n_fixed


def test_at_rho_one_attempts_add_nothing_to_the_fixed_size():
    one = fixed_sample_size(0.05, 0.025, attempts=1, rho=0)
    assert fixed_sample_size(0.05, 0.025, attempts=50, rho=1) == one


def test_boundaries_match_walds_formula():
    assert wald_boundaries() == pytest.approx((log(1 / 18), log(9.5)))


@pytest.mark.parametrize(("rho", "trials"), [("profile", 1), (1, 1), (0, 10)])
def test_no_errors_pass_when_the_closed_form_says(rho, trials):
    step = trials * log(0.95 / 0.975)
    test = sprt(np.zeros(500), 10, **RATES, rho=rho)
    assert (test.decision, test.n_pairs) == ("pass", ceil(LOWER / step))
    assert test.log_ratio == pytest.approx(step * np.arange(1, test.n_pairs + 1))
    assert set(simulate_sprt(**DESIGN | {"true_rate": 0}, rho=rho).n_pairs) == {test.n_pairs}


def test_a_million_error_free_pairs_match_the_closed_form():
    test = sprt(np.zeros(10**6), 5, delta0=2e-6, delta1=1e-6)
    assert (test.decision, test.n_pairs) == ("continue", 10**6)
    assert test.log_ratio[-1] == pytest.approx(1e6 * (np.log1p(-2e-6) - np.log1p(-1e-6)))


def test_a_ratio_exactly_on_the_boundary_stops():
    test = sprt([1, 1, 0], 1, delta0=0.2, delta1=0.1, alpha=0.2, beta=0.2)
    assert (test.decision, test.n_pairs) == ("fail", 2)


@settings(max_examples=60)
@given(
    st.integers(0, 10**6),
    st.sampled_from([2, 5, 50, 1000]),
    st.sampled_from([0.002, 0.05, 0.4, 0.95]),
    st.sampled_from([0, 0.02, 0.3, 0.95]),
)
def test_ratio_matches_scipys_maxima_with_unequal_attempts(seed, most, delta0, rho):
    rng = np.random.default_rng(seed)
    m = rng.integers(1, most + 1, 150)
    x = draw(rng, 0.85 * delta0, rho, m, 150)
    test = sprt(x, m, delta0=delta0, delta1=0.7 * delta0)
    x, m = x[: test.n_pairs], m[: test.n_pairs]
    expected = global_maximum(x, m, delta0) - global_maximum(x, m, 0.7 * delta0)
    assert test.log_ratio[-1] == pytest.approx(expected, abs=2e-5)
    assert ((test.log_ratio[:-1] > LOWER) & (test.log_ratio[:-1] < UPPER)).all()


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from([2, 10, 1000]),
    st.sampled_from([1e-4, 0.05, 0.1, 0.9]),
    st.sampled_from([0, 0.04, 0.3]),
)
def test_a_limit_on_rho_matches_scipys_bounded_maxima(seed, m, max_rho, rho):
    x = draw(np.random.default_rng(seed), 0.035, rho, m, 60)
    test = sprt(x, m, **RATES, max_rho=max_rho)
    x = x[: test.n_pairs]

    def best(delta):
        rhos = np.geomspace(1e-7, max_rho, 2000)[:, None]
        kinds, pairs = np.unique_counts(x)
        return max((inside(kinds, m, delta, rhos) @ pairs).max(), ends(x, m, delta)[0].sum())

    assert test.log_ratio[-1] == pytest.approx(best(0.05) - best(0.025), abs=3e-4)


def test_no_room_for_rho_is_rho_known_to_be_zero():
    limited, known = simulate_sprt(**DESIGN, max_rho=0), simulate_sprt(**DESIGN, rho=0)
    assert agree(limited, known)
    x = [0, 3, 0, 0, 1]
    assert sprt(x, 10, **RATES, max_rho=0).log_ratio == pytest.approx(
        sprt(x, 10, **RATES, rho=0).log_ratio
    )


def test_one_look_at_a_tally_matches_scipys_maxima():
    x, m, pairs = np.array([0, 1, 0, 4]), np.array([3, 3, 8, 20]), [40, 2, 17, 3]
    every = np.repeat(x, pairs), np.repeat(m, pairs)
    expected = global_maximum(*every, 0.05) - global_maximum(*every, 0.025)
    assert log_ratio(x, m, **RATES, weights=pairs) == pytest.approx(expected, abs=2e-5)


def test_the_higher_of_two_peaks_wins_even_when_it_falls_between_grid_points():
    at = np.arange(60.0)
    curve = np.maximum(-((at - 15) ** 2), 0.1 - (at - 40.45) ** 2)
    assert curve.argmax() == 15
    assert profile.maximum(curve[None]) == pytest.approx([0.1])


def test_stops_match_the_plain_loop():
    for x in draw(np.random.default_rng(0), 0.15, 0.03, 10, (6, 200)):
        test = sprt(x, 10, delta0=0.2, delta1=0.1)
        assert (test.n_pairs, test.decision) == plain_loop(x, 10, 0.2, 0.1)


def test_stops_match_a_dense_grid_on_scipy():
    errors = draw(np.random.default_rng(0), 0.03, 0.1, 5, (300, 250))
    runs = sprt_many(((x, 5) for x in errors), **RATES)
    stops, decisions = dense_grid(errors, 5, 0.05, 0.025)
    assert set(decisions) == {"pass", "fail", "continue"}
    assert (runs.n_pairs == stops).all()
    assert (runs.decision == decisions).all()


@settings(max_examples=60)
@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 3, 10, 300]),
    st.sampled_from([0.001, 0.05, 0.6]),
    st.sampled_from([{}, {"max_rho": 0.05}, {"rho": 0}, {"rho": 0.3}]),
    st.booleans(),
)
def test_leaping_matches_stepping(seed, most, delta0, handling, unequal):
    rng = np.random.default_rng(seed)
    sequences = []
    for n in rng.integers(1, 3000, 5):
        m = rng.choice([1, most], n, p=[0.1, 0.9]) if unequal else most
        sequences.append((draw(rng, 0.7 * delta0, 0.2, m, n), m))
    design = {"delta0": delta0, "delta1": delta0 / 2} | handling
    runs, tests = sprt_many(sequences, **design), [sprt(*each, **design) for each in sequences]
    assert runs.n_pairs.tolist() == [test.n_pairs for test in tests]
    assert runs.decision.tolist() == [test.decision for test in tests]
    assert runs.log_ratio == pytest.approx([test.log_ratio[-1] for test in tests], abs=1e-7)


@pytest.mark.parametrize("quiet", [10, 31, 60, 500])
def test_a_dip_inside_an_error_free_stretch_matches_the_plain_loop(quiet):
    errors = np.array([1] * 5 + [0] * quiet + [30, 30, 30])
    later = errors[:15]  # by now the ratio has risen back above the boundary
    assert global_maximum(later, 50, 0.05) - global_maximum(later, 50, 0.025) > LOWER
    runs = sprt_many([(errors, 50)], **RATES)
    assert (runs.n_pairs[0], runs.decision[0]) == plain_loop(errors, 50, 0.05, 0.025)
    assert 5 < runs.n_pairs[0] < 15


def test_fifty_million_pairs_stop_early_and_are_not_copied():
    errors = np.broadcast_to(np.uint8(0), 50_000_000)
    tracemalloc.start()
    test = sprt(errors, 5, **RATES)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (test.decision, test.n_pairs) == ("pass", ceil(LOWER / log(0.95 / 0.975)))
    assert peak < 2 * errors.size


@pytest.mark.parametrize("kind", [np.uint8, np.int8, np.uint64, float])
def test_the_type_of_the_counts_makes_no_difference(kind):
    x, m = [3, 9, 0, 14, 2, 30], [127, 100, 5, 127, 127, 90]
    test = sprt(np.array(x, kind), np.array(m, kind), **RATES)
    x, m = np.array(x[: test.n_pairs]), np.array(m[: test.n_pairs])
    expected = global_maximum(x, m, 0.05) - global_maximum(x, m, 0.025)
    assert test.log_ratio[-1] == pytest.approx(expected, abs=2e-5)


def test_moment_rule_matches_scipy_at_the_moment_estimate():
    x, m = np.array([0, 3, 1, 0, 0, 6]), np.array([10, 10, 4, 7, 10, 9])
    rate = x.sum() / m.sum()
    rho = (x @ (x - 1) / (m @ (m - 1)) - rate**2) / (rate * (1 - rate))
    test = SharedRho(0.05, 0.025, 10)
    ratios = test(test.terms(x, m).cumsum(axis=0))
    expected = (inside(x, m, 0.05, rho) - inside(x, m, 0.025, rho)).sum()
    assert ratios[[0, -1]] == pytest.approx([0, expected], abs=1e-6)


@pytest.mark.parametrize("rate", [0.025, 0.05])
def test_simulation_matches_the_test_on_numpys_own_draws(rate):
    errors = draw(np.random.default_rng(1), rate, 0.1, 10, (2000, 1000))
    stepped = sprt_many(((x, 10) for x in errors), **RATES)
    assert agree(simulate_sprt(**DESIGN | {"true_rate": rate}, n_runs=10_000), stepped)


def test_resampling_matches_the_test_on_numpys_own_resamples():
    rng = np.random.default_rng(2)
    m = rng.choice([1, 4, 20], 200, p=[0.1, 0.8, 0.1])
    x = draw(rng, 0.03, 0.1, m, 200)
    stepped = sprt_many(((x[i], m[i]) for i in rng.integers(200, size=(2000, 2000))), **RATES)
    assert agree(simulate_sprt(**RATES, resample=(x, m), n_runs=10_000, rng=3), stepped)


def test_one_in_a_million_matches_walds_identity():
    # Under the bound, the mean of 1 / LR over the runs that fail is the chance of a wrong fail.
    design = {"delta0": 1e-6, "delta1": 5e-7, "true_rho": 0, "attempts": 5, "rho": 0}
    bad = simulate_sprt(**design, true_rate=1e-6, n_runs=20_000, rng=0)
    share, error = simulate_sprt(**design, true_rate=5e-7, n_runs=20_000, rng=1).share("fail")
    weighted = np.mean(np.exp(-bad.log_ratio) * (bad.decision == "fail"))
    assert weighted == pytest.approx(share, abs=4 * error)
    without_overshoot = (1 - weighted) / 18
    assert bad.share("pass")[0] == pytest.approx(without_overshoot, abs=0.005)


@pytest.mark.parametrize(
    ("rule", "cut"), [("fail", -1.0), ("sign", 0.0), ("midpoint", 0.5), ("continue", None)]
)
def test_cut_off_rules_match_their_definitions(rule, cut):
    runs = simulate_sprt(**DESIGN, boundaries=(-1, 2), max_pairs=25, at_limit=rule)
    ratio, late = runs.log_ratio, runs.truncated
    assert (late == ((ratio > -1) & (ratio < 2))).all()
    assert set(runs.n_pairs[late]) == {runs.n_pairs.max()} == {25}
    expected = "continue" if cut is None else np.where(ratio[late] < cut, "pass", "fail")
    assert (runs.decision[late] == expected).all()


@pytest.mark.parametrize(
    ("rho", "saving", "type_1", "type_2"),
    [
        ("profile", 0.60, 0.030, 0.063),
        ("moment", 0.47, 0.049, 0.066),
        ("known", 0.45, 0.046, 0.072),
    ],
)
def test_table_means_match_an_independent_simulation(rho, saving, type_1, type_2):
    ours = rerun_tables(PRINTED, rho=rho, rng=0)
    assert (ours.n50 / ours.n_fixed).mean() == pytest.approx(saving, abs=0.015)
    means = ours.incorrect.groupby(PRINTED.correct).mean()
    assert means.tolist() == pytest.approx([type_1, type_2], abs=0.008)  # 3 errors of a difference


@pytest.mark.parametrize(("max_rho", "saving"), [(0.1, 0.53), (0.05, 0.495)])
def test_a_narrower_search_for_rho_matches_an_independent_simulation(max_rho, saving):
    ours = rerun_tables(PRINTED, max_rho=max_rho, rng=0)
    assert (ours.n50 / ours.n_fixed).mean() == pytest.approx(saving, abs=0.015)


def test_face_row_quantiles_match_an_independent_simulation():
    row = rerun_tables(PRINTED[:1], n_runs=20_000, rng=0).iloc[0]
    assert [row.n50, row.n75, row.n975] == pytest.approx([21, 36, 85], rel=0.07)


@pytest.mark.parametrize(("true_rho", "passes"), [(0.2, 0.22), (0.5, 0.39), (0.8, 0.52)])
def test_only_the_moment_estimate_breaks_at_high_rho_in_simulation(true_rho, passes):
    design = DESIGN | {"true_rho": true_rho, "n_runs": 2000}
    assert simulate_sprt(**design, rho="moment").share("pass")[0] == pytest.approx(passes, abs=0.05)
    assert simulate_sprt(**design).share("pass")[0] == pytest.approx(0.055, abs=0.02)


@pytest.mark.parametrize(("rho", "close"), [("moment", True), (0, True), ("profile", False)])
def test_the_row_whose_counts_can_be_recovered_against_its_printed_quantiles(rho, close):
    rows = PRINTED.query("error == 'FNMR' and delta0 == 0.02")
    five_singles = ([0, 1], 10, [45, 5])
    runs = simulate_sprt(
        delta0=0.02, delta1=0.01, resample=five_singles, rho=rho, n_runs=10_000, rng=0
    )
    gaps = rows[["n50", "n75"]] - [runs.quantile(0.5)[0], runs.quantile(0.75)[0]]
    assert (gaps.abs() <= 1).all(axis=None) == close


def test_quantile_error_matches_the_scatter_of_repeated_simulations():
    repeats = [simulate_sprt(**DESIGN | {"rng": i}, rho=0.1).quantile(0.75) for i in range(60)]
    values, errors = np.array(repeats).T
    assert errors.mean() == pytest.approx(values.std(), rel=0.3)


def test_a_count_of_one_is_singular():
    text = str(simulate_sprt(**DESIGN, n_runs=1, max_pairs=1))
    assert "1 run," in text
    assert "1 pairs" not in text


def test_plots_draw_the_results_own_numbers():
    test, runs = sprt([0, 3, 4, 5], 10, **RATES), simulate_sprt(**DESIGN)
    assert plot_paths([test]).lines[0].get_ydata()[1:] == pytest.approx(test.log_ratio)
    sizes, shares = plot_stopping_times({"$x^$": runs}, n_fixed=95).lines[0].get_data()
    plt.gcf().canvas.draw()
    plt.close("all")
    assert shares[sizes <= 40][-1] == pytest.approx(np.mean(runs.n_pairs <= 40))


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"delta1": 0.05}, "delta1"),
        ({"delta0": np.nan}, "delta0"),
        ({"delta0": "5%"}, "delta0"),
        ({"alpha": 0.6, "beta": 0.6}, "alpha"),
        ({"rho": "moment"}, "rho"),
        ({"rho": 1}, "rho"),
        ({"rho": -0.1}, "rho"),
        ({"max_rho": 2}, "max_rho"),
        ({"max_rho": 0.1, "rho": 0}, "max_rho"),
        ({"errors": []}, "errors"),
        ({"errors": np.array([0] * 500 + [11])}, "position 500"),
        ({"errors": np.array([-1, 0])}, "errors"),
        ({"errors": np.array([0, 0]), "attempts": np.array([3, 0])}, "attempts"),
        ({"errors": np.array([0, 0]), "attempts": np.array([3])}, "attempts"),
    ],
)
def test_sprt_names_bad_arguments(change, name):
    with pytest.raises(InputError, match=name):
        sprt(**RATES | {"errors": [1, 0], "attempts": 10} | change)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"true_rho": None}, "true_rho"),
        ({"true_rate": 2}, "true_rate"),
        ({"resample": ([0], 1)}, "resample"),
        ({"n_runs": 10**8}, "n_runs"),
        ({"attempts": 10**5}, "attempts"),
        ({"boundaries": (18, 0.105)}, "boundaries"),
        ({"max_pairs": 0}, "max_pairs"),
        ({"at_limit": "pass"}, "at_limit"),
        ({"rho": "moment", "max_rho": 0.1}, "max_rho"),
        ({"rho": "known"}, "rho"),
        ({"delta1": 0.04999}, "steps"),
    ],
)
def test_simulation_names_bad_arguments(change, name):
    with pytest.raises(InputError, match=name):
        simulate_sprt(**DESIGN | change)
