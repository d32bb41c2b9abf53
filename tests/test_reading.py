"""Score files: every layout, untidy forms of it, and the faults that must be named."""

import argparse
import ast
import csv
import gzip
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biolit import InputError, Scores, read_scores
from biolit.cli.options import add_reading_options, reading_options
from biolit.reading import text as text_files
from biolit.reading.scores import file_kind, read_systems
from biolit.reading.tables import read_counts, read_groups, read_vendor_table
from biolit.scores.building import frames
from biolit.scores.building.doubts import KINDS

FORMATS = (Path(__file__).parents[1] / "docs" / "formats.md").read_text(encoding="utf-8")
HEADER = "reference_subject,probe_subject,score\n"
BODY = "007,007,0.9\n007,NA,0.25\nNA,NA,1.5\n7,007,-0.125\n"
CLEAN = [("007", "007", 0.9), ("NA", "NA", 1.5), ("007", "NA", 0.25), ("7", "007", -0.125)]
EUROPEAN = (HEADER + BODY).replace(",", ";").replace(".", ",")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(text, name="x.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def rows(scores):
    """Return the genuine comparisons and then the impostor ones, with their subjects."""
    return [
        row
        for x in (scores.genuine, scores.impostor)
        for row in zip(scores.subjects[x.reference], scores.subjects[x.probe], x.score, strict=True)
    ]


def values(scores):
    return scores.genuine.score.tolist(), scores.impostor.score.tolist()


def test_the_examples_in_the_docs():
    examples = re.findall(r"`([\w.]+)`:\n\n```text\n(.*?)```", FORMATS, re.DOTALL)
    assert len(examples) == FORMATS.count("```text")
    for name, text in examples:
        save(text, name)
    names, found = {}, {}
    for node in ast.parse("".join(re.findall(r"```python\n(.*?)```", FORMATS, re.DOTALL))).body:
        if isinstance(node, ast.Expr):
            code = ast.unparse(node)
            found[re.search(r"'(.*?)'", code)[1], code] = eval(code, names)
        else:
            exec(ast.unparse(node), names)
    assert all(any(name in code for _, code in found) for name, _ in examples)
    for (name, _), result in found.items():
        if name == "counts.csv":
            assert (result.errors.tolist(), result.attempts.tolist()) == ([0, 3], [10, 5])
        elif name == "vendors.csv":
            np.testing.assert_array_equal(result.loc[["A", "B"]], [[0.01, 0.02], [np.nan, 0.04]])
        elif name == "groups.csv":
            assert result.to_numpy().tolist() == [["007", "f", "Oslo"], ["NA", "m", "Lima"]]
        else:
            assert values(result) == ([0.9], [0.2]), name
            assert len(result.subjects) == 2, name


@pytest.mark.parametrize("line", ["a  a p 0.9", "\ufeffa a p 0.9", "\ufeffa  a p 0.9\n"])
def test_double_spaces_or_a_byte_order_mark_leave_one_genuine_score(line):
    assert values(read_scores(save(line))) == ([0.9], [])


@pytest.mark.parametrize(
    "text",
    [
        HEADER + BODY,
        BODY,
        "\ufeff" + (HEADER + BODY).replace("\n", "\r\n"),
        (HEADER + BODY).replace("\n", "\r"),
        (HEADER + BODY).replace("\n", "\r\r\n"),
        (HEADER + BODY).replace(",", "\t"),
        (HEADER + BODY).replace(",", " | "),
        (HEADER + BODY).replace(",", "   "),
        (HEADER + BODY).replace(",", " ").replace(".", ","),
        (HEADER + BODY).replace("\n", ",\n"),
        HEADER + BODY.replace("\n", ",\n"),
        HEADER + BODY.replace("\n", "\n,,\n\n").replace("-", "−").replace("0.25", "25%"),
        EUROPEAN,
        (HEADER + BODY).replace(",", " \t").replace("\n", " \n\n "),
        "sep=;\n" + EUROPEAN,
        "Scores, March 2024\nThreshold:;0,5;\n;;\n" + EUROPEAN,
        "Score type:,similarity,\nReference Subject,PROBE-SUBJECT, Score \n" + BODY,
        "# made today\n# ref probe score\n" + BODY.replace(",", " ") + "# the end\n",
        re.sub(r"[^;\n]+", r'"\g<0>"', EUROPEAN).replace(";", ","),
        '"Reference\nsubject","Probe\nsubject",score\n' + BODY,
        re.sub(r"(?m)^(?=.)", ",", ",,\n" + HEADER + BODY),
        HEADER + "".join(f'"{i}",{x}\n' for i, x in enumerate(BODY.split(), 1)),
        HEADER.replace("\n", ",remark\n") + BODY.replace("\n", ',"two\nlines"\n'),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(text):
    assert rows(read_scores(save(text))) == CLEAN


def test_containers():
    frame = pd.DataFrame(CLEAN, columns=HEADER.strip().split(","))
    with pd.ExcelWriter("x.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="About", header=False, index=False)
        frame.to_excel(book, sheet_name="Run", startrow=2, startcol=1, index=False)
    pl.DataFrame(frame.to_dict("list")).write_parquet("x.parquet")
    for name in ("x.xlsx", "x.parquet", save(HEADER + BODY)):
        assert rows(read_scores(name)) == CLEAN
        assert (
            rows(read_scores(save(gzip.compress(Path(name).read_bytes()), name + ".gz"))) == CLEAN
        )
    assert rows(Scores.from_frame(frame)) == CLEAN
    assert rows(read_scores(save(EUROPEAN.encode("utf-16")), encoding="utf-16")) == CLEAN


def test_a_workbook_with_two_tables_needs_its_sheet_and_keeps_its_row_numbers():
    with pd.ExcelWriter("x.xlsx") as book:
        for name, score in (("A", 0.2), ("B", "oops")):
            frame = pd.DataFrame({"label": [1, 0], "score": [0.9, score]})
            frame.to_excel(book, sheet_name=name, startrow=3, index=False)
    assert values(read_scores("x.xlsx", sheet="A")) == ([0.9], [0.2])
    for options, message in (({}, "--sheet"), ({"sheet": "B"}, "line 6: 'oops'")):
        with pytest.raises(InputError, match=message):
            read_scores("x.xlsx", **options)


def test_a_folder_is_one_table_and_progress_runs_to_one(monkeypatch):
    monkeypatch.setattr(frames, "BLOCK_ROWS", 1)
    Path("all").mkdir()
    save(HEADER + "".join(BODY.splitlines(True)[:2]), "all/0.csv")
    save(HEADER, "all/1.csv")
    save("", "all/_SUCCESS")
    last = {"score": [1.5, -0.125], "probe_subject": ["NA", "007"], "ref_subject": ["NA", "7"]}
    pl.DataFrame(last).write_parquet("all/2.parquet")
    shares = []
    assert rows(read_scores("all", progress=shares.append)) == CLEAN
    assert len(shares) == 3
    assert shares == sorted(shares)
    assert shares[-1] == 1
    save("label,score\n1,0.5\n", "all/3.csv")
    with pytest.raises(InputError, match=r"3\.csv: its columns differ"):
        read_scores("all")
    assert rows(read_scores(["all/0.csv", "all/../all/0.csv"])) == CLEAN[::2]


IDS = st.sampled_from(["007", "7", "NA", "nan", "a b", 'O"Neil', "x,y", "x;y", "é", "1e3", "#1"])


@settings(max_examples=60)
@given(
    table=st.lists(st.tuples(IDS, IDS, st.floats(-1e6, 1e6)), min_size=1, max_size=12),
    separator=st.sampled_from(",;\t| "),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.sampled_from([1, 40, 4000]),
)
def test_what_the_csv_module_writes_is_read_back(
    tmp_path_factory, table, separator, quoting, block
):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "written.csv"
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerows([HEADER.strip().split(","), *table])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_files, "BLOCK_CHARACTERS", block)
        scores = read_scores(save(text.getvalue(), path), higher_is_match=True, as_is=KINDS)
    assert rows(scores) == sorted(table, key=lambda row: row[0] != row[1])


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        ("a,b", "2 cells"),
        ("a,b,0,5", "4 cells"),
        ("a,b,high", "'high' is not a number.*--missing"),
        ("a,b,inf", "'inf' is infinite"),
        (",b,0.5", "the reference ID is blank"),
        ('a,"b,0.5', "close the quotation mark"),
        ('a,b,"0,5"', "'0,5' is among both points and commas"),
        (HEADER.strip(), "'score' repeats the header"),
    ],
)
@pytest.mark.parametrize("before", [2, 90])
def test_a_bad_line_is_named_in_any_block(monkeypatch, bad, problem, before):
    monkeypatch.setattr(text_files, "BLOCK_CHARACTERS", 200)
    text = f"Title\n{HEADER}a,a,0.9\n\n" + "a,b,0.1\n" * before + bad + "\na,b,0.2" * 5
    with pytest.raises(InputError, match=rf"x\.csv, line {before + 5}: {problem}"):
        read_scores(save(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        (HEADER, "no rows"),
        ((HEADER + "é,é,1").encode("cp1252"), "--encoding"),
        (HEADER + "a,a,0,9\na,b,0,12\n", "line 1: .*decimal commas"),
        ("a a p\na a p 0.9\na b p 0.1\n", "line 1: 3 cells"),
        ("a,a,0.9\n" + HEADER + "b,a,0.1\n", "line 1: this could be a row"),
        ('label,score,remark\n1,0.9,"5 inch\n0,0.1,ok\n', "line 2: close the quotation"),
        ("label;score\n1;1,234\n0;1,100\n", "line 2: .*--decimal"),
        ("label;score\n1;1.234\n0;987\n", "line 2: .*--decimal"),
        ("0,9\n0,8\n", "--separator"),
        ("1 0.9\n0 0.1\n-1 0.3\n", "line 3: '-1' .*--label"),
        ("label,score\n1,0.9\n2,0.1\n", "line 3: '2' is not a label"),
        ("label,truth,score\n1,1,0.9\n", "could both be mated"),
        ("label,distance\n1,0.1\n0,0.9\n", "--distance"),
        ("label,score\n1,1\n1,2\n0,3\n0,4\n", "--distance"),
        ("label,score_a,score_b\n1,2,3\n", "several score columns.*--score"),
        ("label,value\n1,0.9\n", "no score column"),
        ("label,score,time\n1,0.9,01/02/2024\n", "line 2: .*not a time"),
        ("subject1,subject2,mated,score\na,b,1,0.9\n", "'a' against 'b' is labelled genuine"),
        ("1_1 1_2 0.9\n1_1 2_1 0.1\n", "names may be samples"),
        ("a/1 a/1 1.5\na/1 a/2 0.9\n", "names are paths"),
        ("img1,img2,score\na1,a1,1\na1,a2,0.9\n", "nothing tells genuine from impostor"),
        (",a,b\na,0.9,0.1\nb,0.2,0.8\nMean,0.5,0.4\n", "'Mean' has a row or a column"),
        ("0.9,0.1,0.2\n0.1,0.8,0.3\n0.2,0.1,0.7\n", "--format bare-matrix"),
        ("errors,attempts\n1,10\n", "read_counts"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read_scores(save(text))


@pytest.mark.parametrize("name", ["x.parquet", "x.xlsx", "x.csv.gz", "absent/x.csv"])
def test_a_broken_container_is_bad_input(name):
    with pytest.raises(InputError, match=re.escape(Path(name).name)):
        read_scores(name if "/" in name else save(HEADER + BODY, name))


@pytest.mark.parametrize(
    ("text", "options", "genuine", "impostor"),
    [
        ("label;score\n1;1,234\n0;1,1\n", {}, 1.234, 1.1),
        ("label;score\n1;1.234,5\n0;987\n", {"decimal": ","}, 1234.5, 987),
        ("label;score\n1;1,234\n0;987\n", {"decimal": "."}, 1234, 987),
        ("1.0e+00 9.0e-01\n0.0e+00 1.0e-01\n", {}, 0.9, 0.1),
        ("1 1 0.9 1\n1 2 0.5 0\n", {}, 0.9, 0.5),
        ("img1,img2,score,kind\nx,y,9,Genuine\nx,z,1,Impostor\n", {}, 9, 1),
        ("Matcher X\na a p 9\na b p 1\n", {"skip": 1}, 9, 1),
        ("a a p FAIL\na b p 0.1\n", {"missing": "fail"}, np.nan, 0.1),
        ("a a p -1.0\na b p 0.1\n", {"missing": "-1"}, np.nan, 0.1),
        ("a,a,\na,b,0.1\n", {}, np.nan, 0.1),
        ("label,decision\n1,\n0,accept\n", {}, np.nan, 1),
        ("Title\nID;a;b\na;0,9;0,1\n", {"matrix": True}, 0.9, 0.1),
    ],
)
def test_layouts_and_options(text, options, genuine, impostor):
    np.testing.assert_equal(values(read_scores(save(text), **options)), ([genuine], [impostor]))


@pytest.mark.parametrize(
    ("scores", "key", "message"),
    [
        ("a x 0.9\na y 0.1\n", "a x 1\n", r"x\.csv, line 2: .*not in the key"),
        ("a x 0.9\n", "a x 1\nx a 0\n", r"key, line 2: .*has no score"),
        ("a x 0.9\na x 0.8\n", "a x target\n", r"x\.csv, line 2: .*has a score already"),
        ("a x 0.9\n", "a x target\na x nontarget\n", r"key, line 2: .*in the key twice"),
        ("a x 0.9 nontarget\n", "a x target\n", "line 1: 'nontarget' contradicts the key"),
        ("a x 0.9\n", "enrol,test\na,x\n", "a key needs"),
    ],
)
def test_scores_and_key_must_hold_the_same_trials(scores, key, message):
    with pytest.raises(InputError, match=message):
        read_scores(save(scores), key=save(key, "key"))


@pytest.mark.parametrize(
    "text",
    [
        "ref,probe,score,label\nsecret1,secret2,0.9,1\nsecret1,x,0.1,0\n",
        "ref,probe,score,label\n/d/secret/1,/d/secret/2,0.9,1\n/d/secret/1,/d/b/2,0.1,0\n",
        "ref,probe,score,label\nd/secret/1,d/secret/2,0.9,1\nd/b/1,d/b/2,0.8,1\n",
        "img1,img2,score,label\nsecret1,b1,0.2,0\nsecret2,b2,0.1,0\n",
        "subject,score,label\nsecret,0.9,1\nsecret,0.1,0\n",
    ],
)
def test_names_that_may_not_be_subjects_are_not_taken_as_subjects(text):
    scores = read_scores(save(text, "secret.csv"))
    assert scores.subjects is None
    assert len(scores.genuine) + len(scores.impostor) == 2
    assert "No subject IDs were taken" in " ".join(scores.notes)
    assert "secret" not in " ".join(scores.notes)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Title\n" + HEADER + BODY, "starts on line 2"),
        (HEADER + BODY + "\n# end\n", "lines among the rows: 2"),
        (HEADER + BODY, "2 subject IDs differ"),
        ("label,score,quality_score\n1,0.9,70\n", "not used: 'quality_score'"),
        ("a a p 0.9\na a p 0.9\na a p 0.8\na b q 0.1\n", "names and score as an earlier row: 1"),
        ("a r a p 0.9\na r a p 0.8\na r b p 0.1\na r b q 0.1\n", "samples as an earlier row: 1"),
        ("a p a p 1.5\na p a q 0.8\n", "with itself were dropped: 1"),
        ("subject1,subject2,mated,score\na,a,1,9\na,a,0,1\n", "of one subject: 1"),
    ],
)
def test_notes(text, note):
    assert note in " ".join(read_scores(save(text)).notes)


@pytest.mark.parametrize(
    ("code", "times", "spread", "noted"),
    [
        (-1, 1, 1, True),
        (-999, 1, 1, True),
        (9999, 2, 1, True),
        (255, 9, 99, True),
        (0, 50, 1, False),
        (0, 50, 100, False),
        (1, 9, 1, False),
        (100, 9, 100, False),
    ],
)
def test_a_likely_failure_code_is_pointed_out(code, times, spread, noted):
    score = np.r_[np.random.default_rng(0).uniform(0.05, 0.95, 200) * spread, [code] * times]
    frame = pd.DataFrame({"mated": np.arange(score.size) % 2, "score": score})
    scores = Scores.from_frame(frame, higher_is_match=True, as_is="extreme")
    assert any(x.kind == "extreme" and f"score {code} " in x for x in scores.notes) == noted
    assert scores.genuine.acquired + scores.impostor.acquired == score.size
    scores = Scores.from_frame(frame, higher_is_match=True, missing=code)
    assert scores.genuine.acquired + scores.impostor.acquired == 200


def test_times_and_transactions():
    text = (
        "ref,probe,score,transaction,time\na,a,0.1,1,1970-01-02\na,a,0.9,1,1970-01-02 00:01\n"
        "b,b,0.1,1,1970-01-01T01:00+01:00\n"
    )
    frame = pd.read_csv(save(text))
    frame["time"] = pd.to_datetime(frame["time"], format="ISO8601", utc=True)
    for scores in (read_scores("x.csv"), Scores.from_frame(frame)):
        assert scores.genuine.time.tolist() == [86_400, 86_460, 0]
        assert scores.at_threshold(0.5).frr == 0.5


def test_a_frame_keeps_its_ids_and_names_its_bad_row():
    frame = pd.DataFrame({"ref": [7.0, 7.0], "probe": [7, "007"], "score": [0.9, 0.1]})
    assert rows(Scores.from_frame(frame)) == [("7", "7", 0.9), ("7", "007", 0.1)]
    with pytest.raises(InputError, match="row 2: the probe ID is blank"):
        Scores.from_frame(frame.assign(probe=["7", None]))
    with pytest.raises(InputError, match="no rows"):
        Scores.from_frame(frame[:0])
    with pytest.raises(InputError, match="one name"):
        Scores.from_frame(frame[["ref", "probe", "score", "score"]])


def test_systems_of_one_file_share_their_rows():
    systems = read_systems(save("ref,probe,score_a,score_b\nb,b,9,90\nb,a,1,10\n"))
    assert rows(systems["score_a"]) == [("b", "b", 9), ("b", "a", 1)]
    assert rows(systems["score_b"]) == [("b", "b", 90), ("b", "a", 10)]


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_counts, "errors,attempts\n1,10\n3,2\n", "line 3: .*more than"),
        (read_counts, "errors,attempts\n0.5,10\n", "line 2: .*whole number"),
        (read_counts, "errors,attempts\n,10\n", "line 2: .*whole number"),
        (read_counts, "errors;attempts\n0;1.000\n", "line 2: .*--decimal"),
        (read_counts, "subject,errors,attempts\na,1,9\nTotal,1,9\n", "line 3: .*summary"),
        (read_counts, "errors,tries\n1,9\n", "--column attempts"),
        (read_counts, "errors,attempts\n", "no rows"),
        (read_vendor_table, ",A,B\nA,0.1,2\n", "line 2: '2' is not a rate"),
        (read_vendor_table, ",A,B\nA,0.1,0.2\nA,0.1,0.2\n", "line 3: .*a row already"),
        (read_vendor_table, ",A,Mean\nA,0.1,0.1\n", "summary"),
        (read_vendor_table, ",A,A\nA,0.1,0.1\n", "name of its own"),
        (read_vendor_table, "A,0.1,0.2\nB,0.3,0.4\n", "add a header"),
        (read_groups, "a,f\nb,m\nc,f\n", "add a header"),
        (read_groups, "subject,site\na,x\na,y\n", "line 3: .*a row already"),
    ],
)
def test_the_smaller_tables_name_their_faults(read, text, message):
    with pytest.raises(InputError, match=message):
        read(save(text))


def test_the_smaller_tables_as_people_save_them():
    counts = read_counts(save("Pilot\n\nSubject;Errors;Attempts\r\n007;1;10\r\n7;0;5\r\n"))
    assert (counts.subjects.tolist(), counts.rate) == (["007", "7"], 1 / 15)
    table = read_vendor_table(save("FNMR;;\n;1C;NA\n1C;0,01;2,5 %\nNA;0,03;0,04\n"))
    assert table.to_dict() == {"1C": {"1C": 0.01, "NA": 0.03}, "NA": {"1C": 0.025, "NA": 0.04}}
    groups = read_groups(save("set,Speaker ID\ndev,007\ntest,NA\n,7\n")).fillna("?")
    assert groups.to_dict("list") == {"subject": ["007", "NA", "7"], "set": ["dev", "test", "?"]}


def test_file_kind():
    texts = [HEADER + BODY, "label,decision\n1,1\n", "errors,attempts\n0,1\n"]
    assert [file_kind(save(text)) for text in texts] == ["scores", "decisions", "counts"]


def test_the_command_line_options_reach_the_reader():
    parser = argparse.ArgumentParser()
    add_reading_options(parser)
    assert all(flag in FORMATS for flag in re.findall(r"--(?!help)[a-z-]+", parser.format_help()))
    words = "--distance --missing=-1 --score 3 --column mated=ok --column time= --decimal ,"
    options = reading_options(parser.parse_args(words.split()))
    scores = read_scores(save("ok;time;gap\ny;?;0,1\nn;?;1.000\nn;?;-1\n"), **options)
    np.testing.assert_equal(values(scores), ([0.1], [1000, np.nan]))
    assert not scores.higher_is_match
    assert reading_options(parser.parse_args([])) == {}
    with pytest.raises(InputError, match="ROLE=NAME"):
        reading_options(parser.parse_args(["--column", "mated"]))


@pytest.mark.parametrize("extra", ["a,b,0.1,", 'a,"b,c",0.1'])
def test_a_short_line_is_found_though_another_has_one_separator_more(extra):
    with pytest.raises(InputError, match="line 63: 2 cells"):
        read_scores(save(HEADER + "a,b,0.1\n" * 60 + extra + "\na,b\n"))
