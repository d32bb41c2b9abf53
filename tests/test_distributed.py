import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import biolit
from biolit import InputError, Scores, rate_interval
from biolit.kinds import ERRORS
from biolit.scores import pairs
from biolit.scores.distributed import IDS, count_errors_dask
from tests.test_counts import summary


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    options |= {"scheduler_kwargs": {"dashboard": False}, "threads_per_worker": 1}
    options["local_directory"] = tmp_path_factory.mktemp("dask")
    with LocalCluster(n_workers=2, processes=False, **options) as local, Client(local):
        yield


@pytest.fixture(scope="module")
def frame():
    """Rows in random order, so that pairs and transactions span the partitions."""
    rng, size = np.random.default_rng(0), 4000
    ids = np.array(["007", "7", "NA", *map(str, range(20, 60))])
    reference = rng.choice(ids, size)
    probe = np.where(rng.random(size) < 0.3, reference, rng.choice(ids, size))
    score = rng.normal(size=size) + 3 * (reference == probe)
    columns = {"score": np.where(rng.random(size) < 0.05, np.nan, score)}
    columns |= {"transaction": rng.choice(["a", "b"], size), "time": rng.integers(900, size=size)}
    columns["attack_type"] = np.where(rng.random(size) < 0.1, "print", "")
    return pd.DataFrame({"reference_subject": reference, "probe_subject": probe, **columns})


def assert_same(found, expected):
    assert summary(found) == summary(expected)
    for name in ("subjects", "arrival"):
        assert np.array_equal(getattr(found, name), getattr(expected, name))
    assert np.array_equal(found.by_arrival(), expected.by_arrival())
    assert rate_interval(found) == rate_interval(expected)


@pytest.mark.parametrize("error", ERRORS)
def test_cluster_equals_memory(cluster, frame, error):
    found = count_errors_dask(dd.from_pandas(frame, 10), error, 1.5, higher_is_match=True)
    assert_same(found, Scores.from_frame(frame).errors(error, 1.5))


def test_unlisted_pairs_and_verdict_equal_memory(cluster, frame, monkeypatch, tmp_path):
    monkeypatch.setattr(pairs, "MOST_LISTED", 500)
    dd.from_pandas(frame, 5).to_parquet(tmp_path)
    found = count_errors_dask(dd.read_parquet(tmp_path), "far", 1.5, higher_is_match=True)
    expected = Scores.from_frame(frame).errors("far", 1.5)
    with pytest.raises(InputError, match="too many to list"):
        _ = found.errors
    assert_same(found, expected)
    assert str(biolit.decide(found, bound=0.2)) == str(biolit.decide(expected, bound=0.2))


def test_distances_a_failure_code_and_partitions_of_one_class(cluster, frame):
    frame = frame.assign(mated=frame.reference_subject == frame.probe_subject, score=-frame.score)
    frame = frame.drop(columns=["time", "transaction"]).fillna(-99).sort_values("mated")
    options = {"higher_is_match": False, "missing": -99}
    found = count_errors_dask(dd.from_pandas(frame, 4, sort=False), "fnmr", -1.5, **options)
    assert_same(found, Scores.from_frame(frame, **options).errors("fnmr", -1.5))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="score"), "no column 'score'"),
        (lambda t: t.assign(probe_subject=t.probe_subject.mask(t.index == 9)), "ID is blank"),
        (lambda t: t.assign(mated="maybe"), "not a label"),
        (lambda t: t.assign(score=np.inf), "infinite"),
        (lambda t: t[t.reference_subject == t.probe_subject], "there are none"),
        (lambda t: t.assign(mated=True), "its two subjects differ"),
        (lambda t: t.assign(score=t.score.mask(t.index % 9 == 0, 9999)), "--missing 9999"),
    ],
)
def test_bad_frames_are_refused(cluster, frame, change, message):
    with pytest.raises(InputError, match=message):
        count_errors_dask(dd.from_pandas(change(frame), 2), "fmr", 1.5, higher_is_match=True)


def test_a_pair_listed_both_ways_counts_once_across_partitions(cluster, frame):
    once = frame[[*IDS, "score"]].drop_duplicates(IDS).query("reference_subject < probe_subject")
    twice = pd.concat([once, once.rename(columns=dict(zip(IDS, IDS[::-1], strict=True)))])
    found = count_errors_dask(dd.from_pandas(twice, 3, sort=False), "fmr", 1, higher_is_match=True)
    assert (found.total_errors, found.total_attempts) == (
        (once.score >= 1).sum(),
        once.score.count(),
    )
