"""Planned sizes, against exact results and against whole tests judged one at a time."""

import hashlib
import re
from math import sqrt

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from biolit import ErrorCounts, InputError, decide, judge, plan_test, read_scores
from biolit.cli import main
from biolit.reading.plans import read_plan
from biolit.verdicts import pilot, populations
from biolit.verdicts.claims import Claim

QUICK = {"n_runs": 100, "rng": 0}


def genuine_test(n, rng, rate, rho, attempts):
    """Beta-binomial subjects, drawn by SciPy."""
    a, b = rate * (1 / rho - 1), (1 - rate) * (1 / rho - 1)
    errors = stats.betabinom.rvs(attempts, a, b, size=n, random_state=rng)
    return ErrorCounts.from_arrays(errors, attempts, reference=np.arange(n), time=np.arange(n))


def impostor_test(n, rng, rate, variance, pair_variance=0, attempts=1):
    """Every score of every pair, drawn one by one."""
    (i, j), u = np.tril_indices(n, -1), rng.normal(0, sqrt(variance), n)
    mean = u[i] + u[j] + rng.normal(0, sqrt(pair_variance), i.size)
    scores = rng.normal(mean, sqrt(1 - 2 * variance - pair_variance), (attempts, i.size))
    errors = (scores > stats.norm.isf(rate)).sum(0)
    return ErrorCounts.from_arrays(errors, attempts, reference=i, probe=j, time=i)


def shown(counts, bound, alpha):
    claim = {"bound": bound, "alpha": alpha, "max_attempts": counts.most_attempts}
    return decide(counts, **claim, fixed=counts.n_subjects).decision == "pass"


def first_pass(verdict):
    """The size at which a lab that stops at its first verdict would pass."""
    passed, failed = (verdict.path >= -np.log([verdict.alpha, verdict.beta])).T
    stop = np.argmax(passed | failed)
    return verdict.looks[stop] if passed[stop] else np.inf


def margin(p, *runs):
    return 3 * sqrt(p * (1 - p) * sum(1 / n for n in runs))


@pytest.mark.parametrize(
    ("bound", "rate", "alpha", "beta"),
    [
        (0.05, 0.025, 0.2, 0.1),
        (0.05, 0.025, 0.05, 0.1),
        (0.1, 0.01, 0.01, 0.3),
        (0.4, 0.3, 0.3, 0.2),
    ],
)
def test_one_trial_a_subject_gives_the_exact_binomial_plan(bound, rate, alpha, beta):
    n = np.arange(1, 5000)
    power = stats.binom.cdf(stats.binom.ppf(alpha, n, bound) - 1, n, rate)
    risks = {"bound": bound, "acceptable": rate, "alpha": alpha, "beta": beta}
    for attempts in (1, 7):
        sizes = plan_test(error="fnmr", attempts=attempts, subjects=60, **risks, **QUICK)
        assert sizes.fewest == n[power > 0][0]
        assert sizes.fixed == n[power >= 1 - beta][0]
        assert sizes.steady == n[power < 1 - beta][-1] + 1
        assert sizes.power == pytest.approx(power[sizes.fixed - 1])
        assert sizes.power_at_hand == pytest.approx(power[59])


@pytest.mark.parametrize("attempts", [1, 7])
def test_the_exact_power_is_that_of_rate_interval(attempts):
    sizes = plan_test(error="fnmr", bound=0.05, alpha=0.2, attempts=attempts, **QUICK)
    who = np.arange(sizes.fixed)
    passing = [
        bad
        for bad in range(30)
        if shown(
            ErrorCounts.from_arrays((who < bad) * attempts, attempts, reference=who), 0.05, 0.2
        )
    ]
    assert sizes.power == pytest.approx(stats.binom.pmf(passing, who.size, 0.025).sum())


@pytest.mark.parametrize(
    ("claim", "draw"),
    [
        (
            {"error": "fnmr", "bound": 0.05, "alpha": 0.2, "attempts": 10, "rho": 0.2},
            lambda n, rng: genuine_test(n, rng, 0.025, 0.2, 10),
        ),
        (
            {"error": "fmr", "bound": 0.02, "alpha": 0.05, "subject_variance": 0.05},
            lambda n, rng: impostor_test(n, rng, 0.01, 0.05),
        ),
    ],
    ids=["genuine", "impostor"],
)
def test_tests_of_the_planned_sizes_pass_as_often_as_promised(claim, draw):
    sizes, rng, runs = plan_test(**claim, n_runs=500, rng=0), np.random.default_rng(1), 100
    bound, alpha, most = claim["bound"], claim["alpha"], claim.get("attempts", 1)
    once = np.mean([shown(draw(sizes.fixed, rng), bound, alpha) for _ in range(runs)])
    assert 0.9 - margin(0.9, runs) < once < 0.92 + margin(0.92, runs, sizes.n_runs)
    last = [
        decide(draw(sizes.budget, rng), bound=bound, alpha=alpha, max_attempts=most)
        for _ in range(runs)
    ]
    stops = np.array([first_pass(verdict) for verdict in last])
    assert np.mean(stops <= sizes.budget) > 0.9 - margin(0.9, runs)
    for n in np.quantile(sizes.sequential.n_subjects, [0.25, 0.5, 0.75]):
        assert abs(np.mean(stops <= n) - sizes.passed_by(n)) < margin(0.5, runs, sizes.n_runs)


def test_the_common_criteria_claim_is_out_of_reach_of_458_subjects():
    assert 0.99 ** (458 / 2) > 0.1 >= 0.99 ** (459 / 2)  # no wolf at the ceiling is met
    sizes = plan_test(error="fmr", bound=0.0001, alpha=0.1, subjects=458, **QUICK)
    assert (sizes.fewest, sizes.power_at_hand, sizes.passed_by(458)) == (459, 0, 0)
    assert "458 subjects at hand cannot show the claim, however good" in str(sizes)
    assert sizes.fewest < sizes.equation_6 < sizes.fixed


@pytest.mark.parametrize(
    ("subjects", "words"),
    [
        (31, "cannot show the claim"),
        (32, "too few to rely on"),
        (249, "enough for one look at 249."),
        (10**9, "enough for one look at 249 and for decide."),
    ],
)
def test_the_subjects_at_hand_get_a_plain_answer(subjects, words):
    assert words in str(plan_test(error="fnmr", bound=0.05, alpha=0.2, subjects=subjects, rng=0))


@pytest.mark.parametrize(("alpha", "attempts"), [(0.05, 1), (0.2, 20), (0.5, 1)])
@pytest.mark.parametrize("error", ["fmr", "fnmr"])
def test_neither_analysis_passes_a_clean_record_below_the_fewest(error, alpha, attempts):
    claim = {"bound": 0.002 if error == "fmr" else 0.05, "alpha": alpha}
    n = plan_test(error=error, **claim, true_rate=1e-6, n_runs=50, rng=0).fewest - 1
    i, j = np.nonzero(np.eye(n) == (error == "fnmr"))
    counts = ErrorCounts.from_arrays(0 * i, attempts, reference=i, probe=j)
    assert not shown(counts, **claim)
    assert decide(counts, **claim, max_attempts=attempts).decision == "continue"


def test_the_cheapest_mix_follows_the_costs():
    claim = {"error": "fnmr", "bound": 0.05, "attempts": 4, "rho": 0.1, **QUICK}
    dear_people = plan_test(**claim, subject_cost=1000, attempt_cost=1)
    assert dear_people.mixes[0].attempts >= 20
    assert (4, dear_people.fixed, dear_people.fixed * 1004) in dear_people.mixes
    assert [mix.cost for mix in dear_people.mixes] == sorted(
        n * (1000 + m) for m, n, _ in dear_people.mixes
    )
    assert plan_test(**claim, subject_cost=0, attempt_cost=1).mixes[0].attempts == 1
    alike = plan_test(**claim | {"rho": None}, subject_cost=1000, attempt_cost=1)
    assert alike.mixes[0] == (1, alike.fixed, alike.fixed * 1001)


def test_a_size_past_the_limit_is_not_given_as_a_number():
    sizes = plan_test(error="fmr", bound=0.5, acceptable=0.47, subjects=5000, n_runs=50, rng=0)
    assert sizes.fixed is sizes.power is sizes.budget is None
    assert f"more than {sizes.limit} subjects" in str(sizes)
    assert "5,000 subjects at hand are more than planning covers" in sizes.outlook


@pytest.mark.parametrize(("rate", "r"), [(0.3, 0.1), (0.01, 0.2), (0.001, 0.6)])
def test_score_correlation_inverts_the_bivariate_normal(rate, r):
    t, normal = stats.norm.ppf(rate), stats.norm()
    both = normal.expect(lambda z: normal.cdf((t - r * z) / sqrt(1 - r * r)), ub=t, epsabs=1e-13)
    rho = (both - rate**2) / (rate * (1 - rate))
    assert pilot.score_correlation(rho, rate) == pytest.approx(r, abs=1e-4)


def test_a_large_pilot_gives_the_true_clustering():
    rng = np.random.default_rng(0)
    assert pilot.pilot_rho(genuine_test(20_000, rng, 0.05, 0.3, 8)) == pytest.approx(0.3, abs=0.03)
    found = pilot.pilot_subject_variance(impostor_test(800, rng, 0.05, 0.12))
    assert found == pytest.approx(0.12, abs=0.025)


@pytest.mark.parametrize("rho", [0.3, 1])
def test_the_rehearsed_impostors_have_the_stated_rate_and_correlation(rho):
    counts = pilot.Design(0.01, (5,), rho, 0.05).population().counts(1500, 0)
    assert counts.rate == pytest.approx(0.01, rel=0.1)
    assert pilot.pilot_rho(counts) == pytest.approx(rho, abs=0.02)


@pytest.mark.parametrize(("errors", "attempts"), [([0] * 20, 10), ([0] * 19 + [1], 1)])
def test_a_pilot_with_no_errors_or_no_repeats_gives_repeats_no_credit(errors, attempts):
    counts = ErrorCounts.from_arrays(errors, attempts, reference=range(20))
    assert pilot.pilot_rho(counts) == pytest.approx(1)


def test_a_pilot_sets_the_rate_and_the_attempts():
    counts = ErrorCounts.from_arrays([0, 1] * 50, [10, 20] * 50, reference=range(100))
    sizes = plan_test(counts, error="fnmr", bound=0.06, **QUICK)
    assert sizes.design.rate == sizes.acceptable == 0.0333
    assert sorted(sizes.design.attempts) == [10] * 50 + [20] * 50
    assert sizes.passed_by(np.inf) > 0.9 - margin(0.9, 100)
    strict = plan_test(counts, error="fnmr", bound=0.06, acceptable=0.02, **QUICK)
    assert (strict.acceptable, strict.design.rate) == (0.02, 0.0333)
    assert "above the acceptable rate, so decide may fail it" in str(strict)


def test_a_plan_from_real_scores_holds_for_subjects_like_them(outside):
    file = outside / "bssr1" / "finger-right.csv"
    scores = read_scores(file)
    threshold = scores.at_fmr(0.01).threshold
    real = populations.real_pairs(pd.read_csv(file, index_col=0).to_numpy() >= threshold)
    counts = scores.errors("fmr", threshold)
    sizes = plan_test(counts, error="fmr", bound=2 * counts.rate, n_runs=300, rng=0)
    assert 0.1 < sizes.design.subject_variance < pilot.CAUTIOUS_VARIANCE
    passes = [shown(real.counts(sizes.fixed, seed), sizes.bound, 0.05) for seed in range(200)]
    assert np.mean(passes) > 0.9 - margin(0.9, 200)


BAD = ErrorCounts.from_arrays([1, 0], 5, reference=["a", "b"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bound": 5}, "5% is 0.05"),
        ({"alpha": 0.8}, "alpha up to 0.5"),
        ({"beta": 1e-6}, "beta from 0.001"),
        ({"acceptable": 0.05}, "below the bound"),
        ({"true_rate": 0.06}, "below the bound"),
        ({"attempts": 0}, "attempts must be"),
        ({"attempts": 1001}, "limit of 1,000"),
        ({"error": "fmr", "attempts": 101}, "limit of 100"),
        ({"rho": 2}, "rho must be"),
        ({"subjects": 0}, "subjects must be"),
        ({"subject_cost": 1}, "give both"),
        ({"subject_cost": np.nan, "attempt_cost": 1}, "give both"),
        ({"subject_variance": 0.1}, "for FMR and FAR"),
        ({"error": "fmr", "subject_variance": 0.45}, "from 0 to 0.4"),
        ({"n_runs": 10}, "at least 50"),
        ({"n_runs": 10**6}, "past the limit"),
        ({"bound": 1e-6}, "2,995,731 subjects even with no errors.* stops at 50,000"),
        ({"error": "fmr", "bound": 1e-10}, "stops at 50,000"),
        ({"acceptable": 0.0499}, "further below it"),
        ({"pilot": BAD}, "pilot's FNMR is 0.1, so no number of subjects"),
        ({"pilot": BAD, "error": "fmr"}, "pilot must be"),
        ({"pilot": ErrorCounts.from_arrays([0, 0], 5)}, "needs subject IDs"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, message):
    with pytest.raises(InputError, match=message):
        plan_test(**{"error": "fnmr", "bound": 0.05} | change)


def command(capsys, *words):
    status = main(" ".join(map(str, words)).split())
    return status, "".join(capsys.readouterr())


def write_scores(path, n, seed, sign=1):
    """All against all, with three genuine attempts each; 2.33 is the threshold for FMR 0.01."""
    i, j = np.hstack([np.tril_indices(n, -1), [np.arange(n).repeat(3)] * 2])
    score = sign * np.random.default_rng(seed).normal(6.0 * (i == j))
    pd.DataFrame({"reference_subject": i, "probe_subject": j, "score": score}).to_csv(
        path, index=False
    )
    return path


@pytest.mark.parametrize(("sign", "flag"), [(1, ""), (-1, "--distance")])
def test_a_lab_plans_from_a_pilot_and_decide_keeps_to_the_plan(tmp_path, capsys, sign, flag):
    out, first = tmp_path / "plan.toml", write_scores(tmp_path / "pilot.csv", 100, 0, sign)
    claims = "--error fmr --bound 0.02 --error fnmr --bound 0.05 --n-runs 100"
    status, text = command(capsys, "plan", first, flag, claims, "--out", out)
    plan, digest = read_plan(out), hashlib.sha256(out.read_bytes()).hexdigest()
    assert status == 0
    assert digest in text
    assert plan.claims == (Claim("fmr", 0.02, 0.01, 1), Claim("fnmr", 0.05, 0.025, 3))
    assert plan.higher_is_match == (sign == 1)
    impostor = sign * pd.read_csv(first).query("reference_subject != probe_subject").score
    assert (impostor >= sign * plan.threshold).sum() == int(0.01 * impostor.size)
    for n, expected in ((20, 4), (200, 0)):
        judged = write_scores(tmp_path / "test.csv", n, 1, sign)
        status, text = command(capsys, "decide", judged, "--plan", out)
        assert status == expected
        assert digest in text


def test_a_fixed_plan_gives_all_claims_one_size_and_decide_judges_there(tmp_path, capsys):
    claims = "--error fmr --bound 0.02 --max-subject-rate 0.2 --error fnmr --bound 0.1 --attempts 3"
    out = tmp_path / "plan.toml"
    command(capsys, "plan", claims, "--interval iso --fixed --n-runs 50 --threshold 2.6 --out", out)
    fmr, fnmr = read_plan(out).claims
    assert (fmr.max_subject_rate, fmr.interval, fnmr.interval) == (0.2, "subjects", "iso")
    assert fmr.fixed == fnmr.fixed >= plan_test(error="fnmr", bound=0.1, **QUICK).fixed
    for n, expected in ((fmr.fixed - 1, 4), (fmr.fixed, 0)):
        judged = write_scores(tmp_path / "test.csv", n, 1)
        assert command(capsys, "decide", judged, "--plan", out)[0] == expected


def test_a_claim_that_one_subject_can_show_is_planned_and_judged_at_that_size(tmp_path, capsys):
    out, claim = tmp_path / "plan.toml", "--error fnmr --bound 0.97 --true-rate 0.01 --n-runs 50"
    assert command(capsys, "plan", claim, "--fixed --out", out)[0] == 0
    one = ErrorCounts.from_arrays([0], 1, reference=["a"])
    (found,) = judge(one, read_plan(out))
    assert (found.fixed, found.decision, found.upper) == (1, "pass", pytest.approx(0.95))


def test_a_pilot_of_decisions_needs_no_threshold(tmp_path, capsys):
    who, out = np.arange(50).repeat(4), tmp_path / "plan.toml"
    decision = np.where(np.arange(200) < 3, "reject", "accept")
    frame = pd.DataFrame({"reference_subject": who, "probe_subject": who, "decision": decision})
    frame.to_csv(tmp_path / "pilot.csv", index=False)
    claim = "--error frr --bound 0.1 --n-runs 50 --out"
    status, text = command(capsys, "plan", tmp_path / "pilot.csv", claim, out)
    assert (status, read_plan(out).threshold, read_plan(out).claims[0].attempts) == (0, None, 4)
    assert "3 of 200" in text


def test_the_command_prints_what_the_function_returns(capsys):
    options = "--error FNMR --bound 0.1 --attempts 5 --rho 0.3 --subjects 80 --n-runs 100 --seed 3"
    sizes = plan_test(error="fnmr", bound=0.1, attempts=5, rho=0.3, subjects=80, n_runs=100, rng=3)
    assert command(capsys, "plan", options) == (0, f"{sizes}\n")


def test_the_command_never_replaces_another_plan(tmp_path, capsys):
    out, start = tmp_path / "plan.toml", "plan --error fnmr --bound 0.2 --n-runs 50 --threshold"
    assert command(capsys, start, 0.5, "--out", out)[0] == 0
    before = out.read_bytes()
    assert command(capsys, start, 0.5, "--out", out)[0] == 0
    status, text = command(capsys, start, 0.6, "--out", out)
    assert status == 2
    assert "another name for the plan" in text
    assert out.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--error fmr", "its --bound"),
        ("--error fmr --bound 0.1 --interval iso", "give fixed too"),
        ("--error fmr --bound 0.1 --fixed 0", "fixed must be"),
        ("--error fmr --bound 0.1 --error fmr --bound 0.2", "each --error once"),
        ("--error fmr --bound 0.1 --missing 0", "only to a pilot"),
        ("PILOT --error fnmr --bound 0.05", "give --threshold"),
        ("PILOT --error fmr --bound 0.0001", "give --threshold.* 3 errors"),
        ("PILOT --error fmr --bound 5", "bound must be a fraction"),
        ("PILOT --error fnmr --bound 0.05 --threshold 7", "no number of subjects"),
    ],
)
def test_the_command_refuses_and_writes_nothing(tmp_path, capsys, options, message):
    options = options.replace("PILOT", str(write_scores(tmp_path / "pilot.csv", 30, 0)))
    status, text = command(capsys, "plan", options, "--out", tmp_path / "plan.toml")
    assert status == 2
    assert re.search(message, text)
    assert not (tmp_path / "plan.toml").exists()


def test_an_option_is_never_given_to_the_wrong_claim(capsys):
    with pytest.raises(SystemExit):
        command(capsys, "plan --bound 0.01 --error fmr --bound 0.05 --error fnmr")
    assert "twice for one claim" in capsys.readouterr().err
