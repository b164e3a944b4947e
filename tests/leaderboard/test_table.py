import csv
import io
import json
import math
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from kernelwright.cli import app
from kernelwright.leaderboard.results import read_results
from kernelwright.leaderboard.scores import geometric_mean, interval


def table(*words):
    return CliRunner().invoke(app, ["leaderboard", *words], catch_exceptions=False)


def entries(*words):
    return {entry["name"]: entry for entry in json.loads(table(*words, "--json").stdout)["entries"]}


@pytest.fixture(autouse=True)
def two_entries(evaluate):
    """On the two spaces, `near` scores 1/2 and 1/2, and `far` scores 1/10 and 1/2."""
    evaluate(lambda env: env.step({"X": 2, "Y": 4}), out="near.csv")
    evaluate(lambda env: env.step({"X": 2, "Y": 2}), out="far.csv")


def edited(change):
    Path("edited.csv").write_text(change(Path("far.csv").read_text()))
    return "edited.csv"


def test_entries_are_ranked_by_geometric_mean_and_ties_share_a_rank():
    found = entries("far.csv", "near.csv", edited(str))
    assert [(name, entry["rank"]) for name, entry in found.items()] == [("near", 1), ("far", 2), ("edited", 2)]
    assert found["far"]["geometric_mean"] == pytest.approx(math.sqrt(0.05))
    assert found["far"]["benchmarks"] == pytest.approx({"bowl": 0.1, "dish": 0.5})
    assert "| 1 | near | 0.500 | 0.500 to 0.500 |" in table(".", "--markdown").stdout
    assert "0.224 to 0.224" in table(".").stdout


def test_other_terms_and_missing_runs_are_marked_and_not_ranked(evaluate, random_policy, spaces):
    evaluate(random_policy, "--budget=60", out="budget.csv")
    evaluate(random_policy, "--max_benchmarks=1", out="partial.csv")
    evaluate(random_policy, "--n=1", out="short.csv")
    evaluate(random_policy, f"--test_dataset={spaces / 'bowl.json'}", out="dataset.csv")
    Path("empty.csv").write_text("benchmark,reward,walltime,commandline\n")
    found = entries(".")
    assert {name: entry["status"] for name, entry in found.items() if entry["rank"] is None} == {
        **dict.fromkeys(["budget", "dataset"], "other_terms"),
        **dict.fromkeys(["empty", "partial", "short"], "incomplete"),
    }
    assert "budget-60, not budget-20" in found["budget"]["note"]
    assert "Not ranked: partial. It has 2 of 4 runs." in table(".").stdout
    assert [name for name, entry in entries(".", "--budget=60").items() if entry["rank"]] == ["budget"]


def test_a_dataset_is_known_by_its_contents(spaces):
    moved = spaces.rename("moved")
    assert "--test_dataset" in table("near.csv").stderr
    assert entries("near.csv", f"--test_dataset={moved}")["near"]["rank"] == 1
    (moved / "bowl.json").write_text((moved / "bowl.json").read_text().replace("[1.0]", "[0.5]"))
    assert entries("near.csv", f"--test_dataset={moved}")["near"]["status"] == "other_terms"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace(",0.1,", ",0.9,", 1), "The reward is 0.9, but its actions give 0.1."),
        (lambda text: text.replace("--actions=17", "--actions=99"), "99 is not an action"),
        (lambda text: text + text.splitlines()[1] + "\n", "Run 1 of bowl is there 2 times"),
        (lambda text: text.replace("seed=0", "seed=1", 1), "more than one evaluation"),
        (lambda text: text.replace("spaces/dish,", "spaces/cup,"), "no run 1 of cup"),
    ],
)
def test_an_edited_entry_is_invalid(change, message):
    done = table("near.csv", edited(change))
    assert done.exit_code == 1
    assert message in done.stdout
    assert entries("near.csv", "edited.csv")["edited"]["geometric_mean"] is None


def test_an_entry_cannot_claim_a_smaller_budget_than_it_used(evaluate, random_policy):
    evaluate(random_policy, "--budget=21", out="far.csv")
    assert "tries 21 configurations" in table(edited(lambda text: text.replace("budget-21", "budget-20"))).stdout


def rewritten(delimiter=",", header=str, number=str, order=slice(None), before="", after=""):
    names, *rows = csv.reader(io.StringIO(Path("far.csv").read_text()))
    lines = [list(map(header, names)), *([name, number(a), number(b), command] for name, a, b, command in rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\r\n" + after).writerows(line[order] for line in lines)
    return before + text.getvalue()


@pytest.mark.parametrize(
    ("options", "encoding"),
    [
        ({}, "utf-8-sig"),
        ({"delimiter": "\t"}, "utf-16"),
        ({"delimiter": ";", "number": lambda text: text.replace(".", ","), "before": "sep=;\r\n"}, "cp1252"),
        ({"header": str.upper, "order": slice(None, None, -1)}, "utf-8"),
        ({"before": "My entry\n\n", "after": ",,,\r\n\r\nTotal,1.2,0.1,\r\n"}, "utf-8"),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(options, encoding):
    Path("saved.csv").write_bytes(rewritten(**options).encode(encoding))
    assert read_results(Path("saved.csv")) == read_results(Path("far.csv"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", "has no header"),
        (lambda text: text.replace(",0.1,", ",nan,", 1), "line 2: the reward 'nan' is not a number"),
        (lambda text: text.replace(",0.1,", ",,", 1), "line 2: the reward is missing"),
        (lambda text: text.replace("kernelwright-v1", "kernelwright-v2"), "format version '2'"),
        (lambda text: text.replace("# kernelwright", "#"), "does not end with the comment"),
        (lambda text: text.replace("kernel_tuning", "chess"), "no leaderboard chess"),
    ],
)
def test_a_file_that_cannot_be_read_is_explained(change, message):
    done = table(edited(change), "--json")
    assert done.exit_code == 2
    assert message in json.loads(done.stdout)["error"]


def test_a_name_never_becomes_markup():
    name = "*a* | [b](c) <i> `d` _e_ &amp; ~~f~~ [bold]\\"
    Path("near.csv").rename(f"{name}.csv")
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(table(".", "--markdown").stdout)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert name in [child.content for child in inline]
    assert name in table(".").stdout


def test_the_interval_covers_the_true_mean_as_often_as_it_says():
    generator = np.random.default_rng(0)
    trials = np.exp(generator.normal([[-1], [0], [1]], [[0.1], [0.5], [0.2]], (1000, 3, 5)))
    covered = np.mean([low < 1 < high for low, high in map(interval, trials.tolist())])
    assert 0.92 < covered < 0.98
    assert interval([[1.0], [2.0]]) is None
    assert geometric_mean([2, -1]) == 0
