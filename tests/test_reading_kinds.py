"""One set of comparisons in every format and container, and each kind of doubt on other files."""

import argparse
import gzip
import io
import os
import subprocess
import sys
import tarfile
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from biolit import InputError, Scores, read_counts, read_groups, read_scores, read_systems
from biolit.cli.options import add_reading_options, joined, reading_options
from biolit.reading import text as text_files
from biolit.reading.formats import FORMATS, KEY_FORMATS
from biolit.reading.scores import file_kind
from biolit.scores.building import frames
from tests.test_reading import save, scratch  # noqa: F401
from tests.test_reading_cases import counts

LONG = ["reference_subject", "probe_subject", "score"]


def trials(seed=0, n=6, ids="u{:02}", attempts=2):
    """Every reference against every probe, with scores that are whole thousandths."""
    rng = np.random.default_rng(seed)
    rows = [
        (ids.format(a), ids.format(b), f"u{a}/e.wav", f"u{b}/{k}.wav", int(a == b))
        for a in range(1, n + 1)
        for b in range(1, n + 1)
        for k in range(attempts)
    ]
    t = pd.DataFrame(rows, columns=[*LONG[:2], "reference_sample", "probe_sample", "mated"])
    return t.assign(score=rng.normal(0.35 + 0.3 * t.mated, 0.12).round(3))


def expected(t, threshold=0.5):
    genuine, impostor = t.score[t.mated == 1].dropna(), t.score[t.mated == 0].dropna()
    return (genuine < threshold).sum(), len(genuine), (impostor >= threshold).sum(), len(impostor)


def store(t, name, container, header):
    """Save a table in a container, and return what to read it by."""
    separator = {"csv": ",", "tsv": "\t", "european": ";"}.get(container, " ")
    decimal = "," if container == "european" else "."
    index = container == "indexed"
    text = t.to_csv(sep="," if index else separator, decimal=decimal, header=header, index=index)
    if container == "xlsx":
        t.to_excel(f"{name}.xlsx", header=header, index=False)
        return f"{name}.xlsx"
    if container == "tar":
        with tarfile.open(f"{name}.tar.gz", "w:gz") as archive:
            archive.add(save(text, name))
        return f"{name}.tar.gz"
    if container in ("parquet", "frame") and header:
        t.to_parquet(f"{name}.parquet")
        return t if container == "frame" else f"{name}.parquet"
    if container == "gz":
        return save(gzip.compress(text.encode()), f"{name}.gz")
    return io.StringIO(text) if container == "stream" else save(text, name)


CONTAINERS = "csv tsv european spaces indexed xlsx tar parquet frame gz stream".split()  # noqa: SIM905
COLUMNS = {"reference": "reference_subject", "probe": "probe_subject"}


def ways(t, container):
    """Yield each format's name, and the arguments that read the comparisons from it."""

    def put(table, name="x", header=False):
        return store(table, name, container, header)

    samples = ["reference_sample", "probe_sample"]
    yield "table", put(t, header=True), {}
    yield "table", put(t[LONG], header=True), {}
    for name, (roles, shape) in FORMATS.items():
        if shape != "never" and name != "scores":
            words = t.assign(mated=np.where(t.mated, "genuine", "impostor"))
            words["decision"] = np.where(t.score >= 0.5, "accept", "reject")
            columns = [COLUMNS.get(x, x) for x in roles.split()]
            yield name, put((words if "decision" in roles else t)[columns]), {}
    yield "speechbrain", put(t[[*samples, "mated", "score"]]), {}
    genuine, impostor = (t[["score"]][t.mated == x] for x in (1, 0))
    yield "scores", put(genuine), {"impostor": put(impostor, "y")}
    yield "row", put(genuine.T), {"impostor": put(impostor.T, "y")}
    key = t.iloc[::-1].reset_index(drop=True)
    for name, columns in (
        ("kaldi-key", [*samples, "mated"]),
        ("voxceleb-key", ["mated", *samples]),
    ):
        yield name, put(t[[*samples, "score"]]), {"key": put(key[columns], "y")}
        yield name, put(t[["score"]]), {"key": put(t[columns], "y")}
    yield "labels", put(t[["score"]]), {"key": put(t[["mated"]], "y")}
    for name in ("pyeer-cmc", "mated-pairs"):
        yield name, put(t[[*samples, "score"]]), {"key": put(key[key.mated == 1][samples], "y")}
    lfw = [
        f"{a}_\t1\t2" if a == b else f"{a}_\t1\t{b}_\t2"
        for a, b in zip(*t[LONG[:2]].T.values, strict=True)
    ]
    yield "lfw", put(t[["score"]]), {"key": save("\n".join([str(len(t) // 2), *lfw]), "y")}
    wide = t.assign(k=t.groupby(LONG[:2]).cumcount())
    wide = wide.pivot(index=LONG[0], columns=[LONG[1], "k"], values="score").droplevel(1, axis=1)
    if container not in ("parquet", "frame", "indexed"):
        yield "matrix", put(wide.rename_axis("").reset_index(), header=True), {}


def square_ways(t, container):
    """Yield the same for the formats that need one attempt a pair, or whole scores."""
    square = t.pivot(index=LONG[0], columns=LONG[1], values="score").reset_index(drop=True)
    ids = store(pd.DataFrame({"id": sorted({*t[LONG[0]]})}), "y", container, False)
    yield "ids", store(square, "x", container, False), {"key": ids}
    yield "bare-matrix", store(square, "x", container, False), {}
    np.save("x.npy", square.to_numpy())
    yield "bare-matrix", "x.npy", {}
    genuine, impostor = (t.score[t.mated == x] for x in (1, 0))
    histogram = store(pd.DataFrame(np.bincount(impostor)), "y", container, False)
    yield (
        "pyeer-histogram",
        store(genuine.to_frame(), "x", container, False),
        {"impostor": histogram},
    )


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_format_in_every_container_gives_the_same_counts_or_stops(container, monkeypatch):
    monkeypatch.setattr(text_files, "BLOCK_CHARACTERS", 900)
    monkeypatch.setattr(frames, "BLOCK_ROWS", 50)
    seed, read, stopped = CONTAINERS.index(container), [], []

    def attempt(name, path, options, right, threshold, ids):
        try:
            assert counts(read_scores(path, **options), threshold) == right, (name, ids)
            read.append(name)
        except InputError as error:
            stopped.append((name, ids, str(error)))

    for ids in ("u{:02}", "{}"):
        t = trials(seed, 4 + seed % 3, ids)
        t = t.sample(frac=1, random_state=seed).reset_index(drop=True) if seed % 2 else t
        for way in ways(t, container):
            attempt(*way, expected(t), 0.5, ids)
    # Only figures can be several things: numeric IDs, row numbers, or 0,5 alone on a line.
    others = [x for x in stopped if x[1] != "{}" and "one number or two" not in x[2]]
    assert container == "indexed" or others == []
    t = trials(seed, 20, attempts=1)
    t["score"] = (t.score.clip(0) * 100).round().astype(int)
    for way in square_ways(t, container):
        attempt(*way, expected(t, 50), 50, "")
    if container != "indexed":  # naming the format settles what stopped
        for name, path, options in square_ways(t, container):
            assert counts(read_scores(path, format=name, **options), 50) == expected(t, 50)
    assert [message for *_, message in stopped if "--" not in message] == []
    assert len(read) > len(stopped)
    assert {*FORMATS, *KEY_FORMATS} - {*read, *(x[0] for x in stopped)} <= {"matrix"}


def all_pairs(n=6, each=3, whole=False):
    """Return a symmetric matrix whose diagonal varies, as a minutiae matcher's does."""
    rng, who = np.random.default_rng(1), np.arange(n).repeat(each)
    half = np.triu(rng.normal(0.35 + 0.3 * (who[:, None] == who), 0.1), 1)
    matrix = half + half.T + np.diag(rng.uniform(1.1, 1.3, who.size))
    matrix = (matrix * 50).round() / 50 if whole else matrix
    a, b = np.divmod(np.arange(matrix.size), who.size)
    t = {"reference_subject": who[a], "probe_subject": who[b], "score": matrix.ravel()}
    t |= {"reference_sample": a % each, "probe_sample": b % each, "mated": who[a] == who[b]}
    return pd.DataFrame(t), expected(pd.DataFrame(t)[a < b]), matrix


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("n", [6, 60])
def test_self_and_mirrored_comparisons_are_dropped_however_samples_are_named(n, whole):
    t, right, matrix = all_pairs(n, whole=whole)
    scores = read_scores(t)
    assert counts(scores) == right
    assert {"self", "mirrored"} <= {note.kind for note in scores.notes}
    names = {x: t[f"{x}_subject"].astype(str) + "_" + t[f"{x}_sample"].astype(str) for x in COLUMNS}
    named = pd.DataFrame(names | {"score": t.score})
    assert counts(read_scores(named, subject_pattern=r"^(\d+)_")) == right
    assert counts(read_scores(named.assign(label=t.mated))) == right
    assert counts(read_scores(t[LONG])) == right
    with pytest.raises(InputError, match="only in a suffix"):
        read_scores(named)
    sides = named.assign(reference="a/" + named.reference + ".xyt", probe=named.probe + ".png")
    assert counts(read_scores(sides, subject_pattern=r"(\d+)_")) == right
    ids = np.arange(n).repeat(3)
    for cells in (matrix, np.triu(matrix), np.where(np.tri(3 * n, k=-1), matrix, np.nan)):
        np.save("x.npy", cells)
        assert counts(read_scores("x.npy", key=save("\n".join(f"s{x}" for x in ids)))) == right
        assert counts(Scores.from_matrix(cells, ids)) == right


@pytest.mark.parametrize("higher", [True, False])
@pytest.mark.parametrize("constant", [True, False])
def test_all_pairs_given_as_only_labels_and_scores_stop(higher, constant):
    t, *_ = all_pairs(8)
    row, column = np.divmod(t.index, 24)
    t["score"] = t.score.mask(constant & (row == column), 0.95) * (1 if higher else -1)
    for part in (t, t[row <= column]):
        with pytest.raises(InputError, match="--as-is self"):
            read_scores(part[["mated", "score"]], higher_is_match=higher)
        with pytest.raises(InputError, match="as_is='self'"):
            Scores.from_labels(part.mated, part.score, higher_is_match=higher)
    assert (
        len(read_scores(t[row < column][["mated", "score"]], higher_is_match=higher).genuine) == 24
    )


def test_labels_with_subjects_count_a_mirrored_pair_once():
    t, right, _ = all_pairs(8, each=1)
    t = t[~t.mated]
    scores = Scores.from_labels(t.mated, t.score, **t[LONG[:2]])
    assert counts(scores)[2:] == right[2:]


@pytest.mark.parametrize("width", [2, 3, 4, 5, 8])
def test_whole_scores_wrapped_over_lines_stop_but_numbered_samples_do_not(width):
    rng = np.random.default_rng(width)
    genuine, impostor = rng.poisson(60, 120), rng.poisson(20, 240)
    np.savetxt("x", genuine.reshape(-1, width), "%d")
    np.savetxt("y", impostor.reshape(-1, width), "%d")
    with pytest.raises(InputError, match="--format row"):
        read_scores("x", impostor="y")
    assert [*read_scores("x", impostor="y", format="row").genuine.score] == [*genuine]
    for name, score in (("x", genuine), ("y", impostor)):
        first = np.arange(score.size) // 3
        np.savetxt(name, np.c_[first, rng.integers(500, 600, (score.size, width - 2)), score], "%d")
    assert [*read_scores("x", impostor="y").impostor.score] == [*impostor]


def test_ties_by_chance_and_separately_numbered_samples_are_kept():
    t = trials(n=30, attempts=20)
    t["score"] = np.random.default_rng(0).poisson(0.2 + 9 * t.mated)
    assert counts(read_scores(t[LONG])) == expected(t)
    t = trials(n=9, attempts=4)
    t = t.assign(reference_sample=0, probe_sample=np.arange(len(t)) % 4)
    assert counts(read_scores(t)) == expected(t)


def test_two_fingers_of_one_person_are_neither_genuine_nor_two_people():
    names = [f"{who}_{finger}_{k}" for who in "abc" for finger in "LR" for k in (1, 2)]
    pairs = [(a, b) for a in names for b in names if a < b]
    t = pd.DataFrame(pairs, columns=["reference", "probe"])
    t["score"] = np.random.default_rng(0).normal(3 * (t.reference.str[:3] == t.probe.str[:3]))
    scores = read_scores(t, subject_pattern=r"^(.)_(.)_")
    assert (len(scores.genuine), len(scores.impostor), [*scores.subjects]) == (6, 48, [*"abc"])


def every(t, step):
    return np.arange(len(t)) % step == 0


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        (lambda t: t.assign(score=t.mated * 2 - 1), "binary"),
        (lambda t: t.drop(columns="score").assign(is_match=t.mated), "binary"),
        (lambda t: t.assign(score=t.score.mask(t.mated == 1, 0.97)), "identical"),
        (lambda t: t.assign(score=t.score.mask(every(t, 7), 999)), "extreme"),
        (lambda t: t.assign(score=t.score.mask(every(t, 7), 3.4028235e38)), "extreme"),
        (lambda t: t.assign(status=np.where(every(t, 7), "timeout", "OK")), "unused"),
        (lambda t: t.assign(result=np.where(every(t, 7), "error", "ok")), "unused"),
        (lambda t: t.assign(z=every(t, 5) * 7, score=t.score.mask(every(t, 5), 0.1)), "unused"),
        (lambda t: t.assign(faked=every(t, 2) & (t.mated == 1)), "unused"),
        (lambda t: t.assign(z=np.where(t.index > 60, "spoof", None)), "unused"),
        (lambda t: t.assign(probe_subject=t.probe_subject.str.upper()), "spelling"),
        (lambda t: t.assign(probe_subject=t.probe_subject.str.replace("0", "-")), "spelling"),
        (lambda t: t.assign(probe_subject=t.probe_subject.str[1:]), "spelling"),
        (
            lambda t: t.assign(score=t.score.mask(every(t, 5), 998).mask(every(t, 7), 999)),
            "extreme",
        ),
        (lambda t: t.rename(columns={"score": "cosine"}).assign(pad_score=t.score * 7), "unused"),
        (lambda t: t.replace({"u01": "1.23457E+11"}), "rounded"),
        (lambda t: t.replace({"u01": "1.152921504606847e+18"}), "rounded"),
        (lambda t: t.assign(score=t.mated + 1), "binary"),
        (lambda t: t.assign(score=(t.score * 0.8).mask(every(t, 7), 1)), "extreme"),
        (lambda t: t.assign(probe_subject=t.probe_subject + "p"), "spelling"),
        (
            lambda t: t.replace({LONG[0]: {"u01": "\xe9"}, LONG[1]: {"u01": "e\u0301"}}),
            "spelling",
        ),
        (lambda t: t.assign(z=np.where(every(t, 2) & t.mated, "replay", "live")), "unused"),
        (lambda t: t.assign(trial_class=t.mated * (1 + every(t, 2))), "unused"),
        (
            lambda t: t.assign(z=t.index.isin([3, 5, 7]), score=lambda t: t.score.mask(t.z, 0.1)),
            "unused",
        ),
        (lambda t: t.assign(score=t.score.mask(t[LONG[0]] > t[LONG[1]], 0.1)), "filler"),
    ],
)
def test_a_doubt_stops_until_it_is_answered(change, kind):
    t = change(trials()).filter(regex="^(?!mated|.*sample)")
    with pytest.raises(InputError, match=f"--as-is {kind}"):
        read_scores(save(t.to_csv(index=False)))
    scores = read_scores("x.csv", as_is=kind)
    assert len(scores.genuine) + len(scores.impostor) == len(t)
    assert (kind, "caution") in [(note.kind, note.severity) for note in scores.notes]


def test_ordinary_further_columns_raise_no_question_and_can_be_kept():
    t, rng = trials(), np.random.default_rng(0)
    t = t.assign(gender=rng.choice([*"fm"], len(t)), indoor=rng.random(len(t)) < 0.5, rc=0)
    t = t.assign(attempt=np.where(t.mated, t.index % 2 + 1, 1), quality=rng.random(len(t)))
    t = t.assign(decision=t.score > 0.5, sensor_type=t.index % 3, status="ok", site="007")
    t = t.assign(age_class=np.where(every(t, 2), "A", "B"), error=np.where(every(t, 3), "", "none"))
    path = save(t.drop(columns="mated").to_csv())
    scores = read_scores(path, keep=["quality", "Gender", "site"])
    assert counts(scores) == expected(t)
    assert all(note.severity == "info" for note in scores.notes)
    kept, genuine = scores.genuine.columns, t[t.mated == 1]
    assert [[*kept[x]] for x in kept] == [[*genuine[x]] for x in ("quality", "gender", "site")]
    assert [*read_scores(path, keep="quality").impostor.columns] == ["quality"]
    some = read_scores(path, where={"gender": "f", "sensor_type": [0, 2.0], "indoor": True})
    assert counts(some) == expected(t[(t.gender == "f") & (t.sensor_type != 1) & t.indoor])
    with pytest.raises(InputError, match="no row has 'x' under 'gender'"):
        read_scores(path, where={"gender": ["f", "x"]})


def test_labels_for_failures_and_rows_to_skip():
    text = "ref,probe,kind,score\na,a,G,0.9\na,b,I,0.1\na,a,FTA,junk\na,b,FTA,0\nb,b,practice,?\n"
    labels = {"G": "genuine", "I": "impostor", "FTA": "failure", "practice": "skip"}
    scores = read_scores(save(text), labels=labels)
    np.testing.assert_equal(
        [scores.genuine.score, scores.impostor.score], [[0.9, np.nan], [0.1, np.nan]]
    )
    with pytest.raises(InputError, match="failure to acquire has no class"):
        read_scores("x.csv", labels=labels, columns={"reference": "", "probe": ""})


def test_scores_come_back_from_their_own_frame():
    t = trials().assign(attack_type=lambda t: np.where(every(t, 7), "mask", ""), fold=1)
    scores = read_scores(t.astype({"score": np.float32}))
    again = Scores.from_frame(scores.to_frame())
    assert again.genuine.score.dtype == np.float32
    assert counts(again) == counts(scores) == expected(t[~every(t, 7)])
    assert [*again.attack.columns["attack_type"]] == ["mask"] * 11


def test_a_key_with_a_header_lends_its_columns():
    head = "modelid\tsegmentid\tside\t"
    key = head + "targettype\tgender\nm1\tx\ta\ttarget\tf\nm1\tx\tb\tnontarget\tm\n"
    save(head + "LLR\nm1\tx\tb\t-2\nm1\tx\ta\t3\n")
    scores = read_scores("x.csv", key=save(key, "key"), keep="gender")
    assert (scores.genuine.score, scores.genuine.columns["gender"]) == (3, "f")
    assert not len(read_scores("x.csv", key="key", where={"gender": "m"}).genuine)
    with pytest.raises(InputError, match="key, line 3: 'odd'"):
        read_scores("x.csv", key=save(key.replace("nontarget", "odd"), "key"))


def test_lfws_pairs_give_subjects_and_folds():
    save("2\t1\nAnn_A\t1\t2\nAnn_A\t1\tBo_B\t3\nCy_C\t2\t4\nCy_C\t1\tDi_D\t1\n", "pairs.txt")
    np.save("x.npy", np.float32([0.9, 0.1, 0.8, 0.2]))
    scores = read_scores("x.npy", key="pairs.txt")
    assert [*scores.subjects[scores.impostor.probe]] == ["Bo_B", "Di_D"]
    assert [*scores.genuine.columns["fold"]] == [1, 2]
    assert [*scores.genuine.score] == [*np.float32([0.9, 0.8])]
    for size, message in ((3, "4 trials for 3 scores"), (5, "only 4 trials")):
        with pytest.raises(InputError, match=message):
            read_scores(np.linspace(0.1, 0.9, size), key="pairs.txt")


def test_a_file_that_fits_several_formats_lists_them():
    save("1 1 1 0.9\n1 2 1 0.2\n")
    with pytest.raises(InputError, match=r"--format speechbrain.*--format bob4"):
        read_scores("x.csv")
    assert counts(read_scores("x.csv", format="bob4")) == (0, 1, 0, 1)
    with pytest.raises(InputError, match="but the file has 4"):
        read_scores("x.csv", format="bob5")
    manual = (Path(__file__).parents[1] / "docs" / "formats.md").read_text(encoding="utf-8")
    assert [name for name in FORMATS | KEY_FORMATS if f"`{name}`" not in manual] == []


@pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")
def test_links_are_followed_once_and_a_pipe_is_read():
    t = trials()
    for folder, part in (("all", t[:30]), ("elsewhere", t[30:])):
        Path(folder).mkdir()
        part.to_csv(f"{folder}/part.csv")
    for name, target in (("more", "../elsewhere"), ("again", "../elsewhere"), ("loop", ".")):
        Path("all", name).symlink_to(target)
    assert counts(read_scores("all")) == expected(t)
    os.mkfifo("pipe")
    threading.Thread(target=t.to_csv, args=["pipe"], daemon=True).start()
    assert counts(read_scores("pipe")) == expected(t)
    words = "-m biolit decide - --error fmr --bound 0.9 --threshold 0.5 --missing -inf"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    done = subprocess.run(
        [sys.executable, *words.split()],
        input=t.to_csv(),
        text=True,
        capture_output=True,
        env=environment,
    )
    assert "{2} of {3}".format(*expected(t)) in done.stdout, done.stderr


def test_binary_files_and_archives_of_several_files_are_named_as_such():
    np.savez("x.npz", np.arange(9.0))
    with pytest.raises(InputError, match="is a binary file") as error:
        read_scores("x.npz")
    assert "encoding" not in str(error.value)
    np.save("x.npy", np.array([{}]))
    with pytest.raises(InputError, match="cannot be read"):
        read_scores("x.npy")
    with tarfile.open("x.tar", "w") as archive:
        archive.add("x.npy"), archive.add("x.npz")
    with pytest.raises(InputError, match="holds 2 files"):
        read_scores("x.tar")
    with pytest.raises(InputError, match="up to 200,000,000"):
        read_scores(save("3\n4\n"), impostor=save("9999999999\n", "y"), format="pyeer-histogram")


@pytest.mark.parametrize("code", ["-inf", "-1.8e308", "-1.7976931348623157e308"])
@pytest.mark.parametrize("cell", ["-inf", "-1.8e308", "-1.7976931348623157e308"])
def test_every_spelling_of_infinity_is_one_failure_code(code, cell):
    with pytest.raises(InputError, match=r"line 3: .*--missing"):
        read_scores(save(f"label,score\n1,0.9\n1,{cell}\n0,0.1\n"))
    add_reading_options(parser := argparse.ArgumentParser())
    options = reading_options(parser.parse_args(joined(["--missing", code])))
    assert counts(read_scores("x.csv", **options)) == (0, 1, 0, 1)


def test_keys_groups_and_counts_honour_the_options_for_text():
    options = {"encoding": "cp1252", "separator": "!"}
    groups = read_groups(save("who!site\né!Oslo\nb!oslo.\nc!Oslo\n".encode("cp1252")), **options)
    assert groups.to_numpy().tolist() == [["é", "Oslo"], ["b", "Oslo"], ["c", "Oslo"]]
    key = save("é!b!target\n".encode("cp1252"), "key")
    assert len(read_scores(save("é!b!0.5\n".encode("cp1252")), key=key, **options).genuine) == 1
    with pytest.raises(InputError, match="--group-subject"):
        read_groups(save("name,code,site\nAnn,u1,x\nBo,u2,x\n"))
    assert [*read_groups("x.csv", subject="code")["subject"]] == ["u1", "u2"]
    save("subject,site,errors,attempts\na,x,1,9\nb,y,2,9\n")
    assert read_counts("x.csv", where={"site": "y"}).total_errors == 2


def test_several_systems_and_polars_frames():
    t = pl.DataFrame(trials().to_dict("list")).with_columns(other_score=pl.col("score") + 1)
    systems = read_systems(t.lazy())
    assert counts(systems["score"]) == counts(systems["other_score"], 1.4999) == expected(trials())


@pytest.mark.parametrize("name", [None, "score", "own"])
@pytest.mark.parametrize("index", [False, True])
def test_a_saved_series_is_read_or_stops(name, index):
    t = trials()
    for file, mated in (("x", 1), ("y", 0)):
        t.score[t.mated == mated].rename(name and name + file).to_csv(file, index=index)
    if name is None and not index:
        with pytest.raises(InputError, match="--skip 1"):
            read_scores("x", impostor="y")
    else:
        assert counts(read_scores("x", impostor="y")) == expected(t)


def test_decisions_are_not_taken_for_labels_nor_a_list_of_trials_for_mated_pairs():
    t = trials()
    with pytest.raises(InputError, match="--column decision"):
        read_scores(save(t[LONG].assign(d=(t.score > 0.5) * 1).to_csv(header=False, index=False)))
    names = ["reference_sample", "probe_sample"]
    with pytest.raises(InputError, match="lists every trial"):
        read_scores(t[[*names, "score"]], key=store(t[names], "key", "csv", header=False))


def test_scores_with_unrecognised_names_are_not_joined_by_position():
    key = save("a/1 b/1 nontarget\na/1 a/2 target\n", "key")
    with pytest.raises(InputError, match="--column probe"):
        read_scores(save("left,right,score\na/1,a/2,0.9\na/1,b/1,0.2\n"), key=key)
    scores = read_scores("x.csv", key=key, columns={"reference": "left", "probe": "right"})
    assert counts(scores) == (0, 1, 0, 1)


@pytest.mark.parametrize("higher", [True, False])
def test_unnamed_samples_against_themselves_are_found_though_no_pair_is_mirrored(higher):
    t, *_ = all_pairs(6, 3)
    row, column = np.divmod(t.index, 18)
    t["score"] = (t.score + (row > column) * 0.01) * (1 if higher else -1)
    for part, size in ((t[row <= column], 18), (t, 36)):
        assert len(read_scores(part[LONG], higher_is_match=higher).genuine) == size
    t, *_ = all_pairs(6, 1)
    t = t[t[LONG[0]] <= t[LONG[1]]].assign(score=lambda t: t.score * (1 if higher else -1))
    with pytest.raises(InputError, match="--as-is self"):
        read_scores(t[LONG], higher_is_match=higher)


@pytest.mark.parametrize("attempts", [1, 3, 4])
def test_ordinary_tables_raise_no_question_by_chance(attempts):
    for seed in range(12):
        t = trials(seed, 4 + seed % 4, attempts=attempts)
        for score in (t.score, (t.score * 100).round(), t.score.clip(0.2, 0.75)):
            if score[t.mated == 1].nunique() > 1:
                more = {"verified": score > score.quantile(0.9), "retaken": t.index == 0}
                scores = read_scores(t[LONG].assign(score=score, **more))
                assert len(scores.genuine) == t.mated.sum()


def headless(t, name="x"):
    return store(t, name, "spaces", header=False)


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ((0, 1), {}),
        (("nontarget", "target"), {"format": "labels"}),
        (("I", "G"), {"labels": {"G": "genuine", "I": "impostor"}}),
        ((2, 1), {"labels": {1: "genuine", 2: "impostor"}}),
    ],
)
def test_labels_alone_are_a_key_by_position(words, options):
    t = trials().assign(label=lambda t: np.take(words, t.mated))
    key = headless(t[["label"]], "key")
    for scores in (t.score.to_numpy(), headless(t[["reference_sample", "probe_sample", "score"]])):
        assert counts(read_scores(scores, key=key, **options)) == expected(t)
    with pytest.raises(InputError, match="72 trials for 71 scores"):
        read_scores(t.score.to_numpy()[1:], key=key, **options)
    together = read_scores(headless(t[["label", "score"]]), labels=options.get("labels"))
    assert counts(together) == expected(t)


def test_labels_beside_decisions_are_told_apart_by_their_words_or_by_the_format():
    t = trials().assign(accepted=lambda t: t.score >= 0.5)
    t["label"] = np.where(t.mated, "genuine", "impostor")
    t["decision"] = np.where(t.accepted, "accept", "reject")
    for columns in (["label", "decision"], ["decision", "label"]):
        scores = read_scores(headless(t[columns]))
        assert (scores.decisions, file_kind("x"), counts(scores)) == (
            True,
            "decisions",
            expected(t),
        )
    with pytest.raises(InputError, match=r"--format label-decision.*--format decision-label"):
        read_scores(headless(t[["mated", "accepted"]].astype(bool)))
    assert counts(read_scores("x", format="label-decision")) == expected(t)
    assert file_kind(headless(t[["mated", "accepted"]] * 1), format="label-decision") == "decisions"


def test_whole_numbers_that_could_be_other_things_stop():
    t = trials(n=7, ids="{}", attempts=3).assign(score=lambda t: (t.score * 200).astype(int))
    with pytest.raises(InputError, match="--format score-first"):
        read_scores(headless(t[["score", *LONG[:2]]]))
    genuine, impostor = (t.score[t.mated == x] for x in (1, 0))
    np.savetxt("y", impostor, "%d")
    genuine.rename(None).to_csv("x", index=False)
    with pytest.raises(InputError, match="--skip 1"):
        read_scores("x", impostor="y")
    np.savetxt("x", genuine.to_numpy().reshape(3, 7), "%d")
    with pytest.raises(InputError, match="--format row"):
        read_scores("x", impostor="y")
    np.savetxt("x", genuine, "%d")
    np.savetxt("y", np.bincount(np.random.default_rng(0).normal(60, 15, 300).astype(int)), "%d")
    with pytest.raises(InputError, match="--format pyeer-histogram"):
        read_scores("x", impostor="y")


def test_a_column_of_groups_is_not_taken_for_the_subjects():
    for text in ("who,age\na,30\na,41\nb,22\n", "id,pid,sex\n0,5,f\n1,7,m\n2,9,m\n"):
        with pytest.raises(InputError, match="--group-subject"):
            read_groups(save(text))
    groups = read_groups(save(",pid,sex\n0,5,f\n2,7,m\n5,9,m\n"))
    assert groups.to_dict("list") == {"subject": [*"579"], "sex": [*"fmm"]}


def test_single_and_double_precision_in_one_table_and_more_names_than_one_block(monkeypatch):
    scores = read_scores(np.float32([0.5, 0.75]), impostor=save("0.1\n0.2\n"))
    assert ([*scores.genuine.score], [*scores.impostor.score]) == ([0.5, 0.75], [0.1, 0.2])
    monkeypatch.setattr(frames, "BLOCK_ROWS", 30_000)
    a, b = np.random.default_rng(0).integers(100_000, size=(2, 100_000))
    t = pl.DataFrame([a, b, np.linspace(0, 1, a.size)], LONG).filter(a != b)
    scores = read_scores(t)
    assert [*scores.subjects[scores.impostor.probe]] == [*t[LONG[1]].cast(str)]


@pytest.mark.parametrize(
    ("header", "right"),
    [("result,bozorth", True), ("outcome,points", True), ("accepted,confidence", False)],
)
def test_whole_scores_beside_what_seem_decisions_are_asked_about(tmp_path, header, right):
    rows = [
        f"s{i},s{j},{int(i == j and (right or i > 1))},{40 * (i == j) + 3 * i + j}"
        for i in range(6)
        for j in range(6)
    ]
    (path := tmp_path / "a.csv").write_text(
        "\n".join([f"reference_subject,probe_subject,{header}", *rows])
    )
    with pytest.raises(InputError, match="could be the"):
        read_scores(path)
    assert read_scores(path, score=header.split(",")[1], as_is="unused").eer().rate == 0
