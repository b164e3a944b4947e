"""An objective in real sweeps. Each of PASSES repeats the work, so a higher value is slower by far more than noise."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import SCALE, ScriptedModel, fenced, invoke

from kernelwright.config.loading import load_project
from kernelwright.errors import InputError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import Knob
from kernelwright.kernel.metrics import Metrics
from kernelwright.kernel.results import Candidate, Measurement
from kernelwright.kernel.scorer import Scorer
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source
from kernelwright.kernel.test import Test
from kernelwright.sweep.exploration import SweepSettings, explore
from kernelwright.sweep.scoring import scorer_for
from kernelwright.workbench.local import LocalWorkbench
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.scores import goal_lines, with_metrics
from kernelwright.workbench.tournament import Tournament
from kernelwright.workbench.tunable import KernelTest, TunableKernel

SOURCE = """\
#define FLOPS 1
#ifndef PASSES
#define PASSES 40
#endif
#ifndef UNUSED
#define UNUSED 1
#endif
void scale(float *out, const float *x, int n) {
    for (volatile int pass = 0; pass < (n == 5000 ? PASSES : 1); pass++)
        for (int i = 0; i < n; i++) out[i] = 2 * x[i];
}
"""
INPUTS = "n = dim(5000)\ninput = [np.zeros(n, np.float32), rng.standard_normal(n).astype(np.float32), n]\n"


@pytest.fixture
def start(write, tmp_path):
    opened = []

    def start(*metrics, passes=(4, 40, 400), **settings):
        settings = {"knobs": {"PASSES": passes}, "metrics": metrics, **settings}
        opened.append(LocalWorkbench(Problem(write("kernel.c", SOURCE), **settings), tmp_path))
        tournament = Tournament(opened[-1])
        tournament.add_test(Test("user", INPUTS, "user"))
        return tournament

    yield start
    for workbench in opened:
        workbench.close()


@pytest.fixture
def finish(tmp_path):
    def finish(tournament):
        if not tournament.trials:
            tournament.tune_original(listed=True)
        return with_metrics(tournament.finish("scale", tmp_path), tournament.trials)

    return finish


def test_a_rate_picks_the_fastest_and_agrees_with_the_reported_times(start, finish, tmp_path):
    tournament = start("MFLOP/s=FLOPS*n/time/1e3", "moved=bytes_moved", "odd=1/(PASSES-40)", objective="MFLOP/s")
    result = finish(tournament)

    assert (result.status, result.best_params["PASSES"], result.objective_higher_is_better) == ("improved", 4, True)
    assert result.metrics == pytest.approx({"MFLOP/s": 5 / result.best_ms, "moved": 40004, "odd": -1 / 36})
    assert result.baseline_metrics == pytest.approx({"MFLOP/s": 5 / result.baseline_ms, "moved": 40004})
    assert any("'odd' has no value for 1 of" in text and "division by zero" in text for text in result.warnings)
    assert not goal_lines(tournament.trials)
    written = json.loads((tmp_path / "sweeps/t4/original.t4.json").read_text())["results"]
    best = next(row for row in written if row["configuration"]["PASSES"] == 4)
    assert [one["name"] for one in best["measurements"]] == ["time", "MFLOP/s", "moved", "odd"]


@pytest.mark.soak
def test_a_far_slower_winner_is_not_cut_off_and_is_not_called_faster(start, finish):
    tournament = start("work=PASSES**2/time", passes=(4, 40, 40_000), objective="work")
    result = finish(tournament)

    assert (result.status, result.best_params["PASSES"]) == ("improved", 40_000)
    assert result.speedup_interval[1] < 1
    assert result.metrics["work"] > result.baseline_metrics["work"]
    assert any("times as long" in text for text in result.warnings)
    assert "highest work" in goal_lines(tournament.trials)[0]


def test_a_faster_configuration_that_is_worse_in_the_objective_is_not_confirmed(start, finish):
    tournament = start("work=PASSES**3/time", passes=(4,), objective="work")
    result = finish(tournament)

    assert (result.status, result.speedup, result.best_params["PASSES"]) == ("unchanged", 1, 40)
    assert "Nothing was better in work" in result.unchanged_detail


def test_a_binary_stands_for_the_best_of_its_configurations(start):
    tournament = start("loss=abs(UNUSED-3)", objective="loss", knobs={"PASSES": (40,), "UNUSED": (1, 2, 3, 4, 5)})
    sweep = tournament.workbench.sweep(tournament.original(listed=True))

    assert (sweep.winner.values["UNUSED"], sweep.winner.metrics) == (3, {"loss": 0})


@pytest.mark.parametrize("search", ["guided", "genetic_algorithm"])
def test_the_search_follows_the_objective_where_time_leads_the_other_way(search):
    knobs = tuple(Knob(name, 1, tuple(range(1, 31))) for name in "AB")
    kernel, tried = Kernel(Source("", "c", "k.c"), Signature("k", ()), knobs), []
    scorer = Scorer(Metrics(("fitness=A+B",), "fitness"), higher_is_better=True, follows_time=False)

    def measure(configurations):
        tried.extend(values["A"] + values["B"] for values in configurations)
        return [Measurement(values, "ok", (values["A"] + values["B"],)) for values in configurations]

    explore(kernel, SweepSettings(search, 100, seed=1, scorer=scorer), 1, measure)
    assert max(tried) == 60
    assert np.median(tried) > 31  # what chance gives; following time gives less


def test_a_rewrite_must_keep_a_knob_that_the_objective_names_but_not_one_that_a_metric_does(start):
    rewrite = Candidate("plain", "#undef PASSES\n" + SCALE)
    assert start("cost=time*PASSES").workbench.check(rewrite).accepted
    verdict = start("cost=time*PASSES", objective="cost").workbench.check(rewrite)
    assert (verdict.reason, "PASSES" in verdict.detail) == ("bad_knobs", True)


@pytest.mark.parametrize(
    ("metric", "said"),
    [
        ("x=n/tme", "uses 'tme', which is unknown"),
        ("x=time.real", "uses 'time.real'"),
        ("x=out/time", "uses 'out'"),
        ("x=registers*time", "does not report it"),
        ("n=1/time", "name of one of its inputs"),
        ("x=time/(n-5000)", "cannot be computed: .*division by zero"),
        ("x=abs(time-1)", "higher or a lower 'x'"),
    ],
)
def test_a_metric_that_does_not_fit_the_kernel_is_refused_before_any_sweep(start, tmp_path, metric, said):
    with pytest.raises(InputError, match=said):
        start(metric, objective=metric[0]).tune_original(listed=True)
    assert not (tmp_path / "sweeps").exists()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--metric", "x=1//"], "--metric: The metric 'x'"),
        (["--objective", "GFLOPS"], "The objective 'GFLOPS' is not a metric"),
        (["--lower-is-better"], "no objective"),
    ],
)
def test_the_command_refuses_a_bad_metric_as_bad_input(write, options, said):
    done = invoke("tune", write("kernel.c", SOURCE), *options)
    assert (done.exit_code, said in done.stderr) == (2, True)


def test_a_kernel_adds_to_its_pipelines_metrics_and_may_have_its_own_objective(write):
    text = """\
pipelines:
  p:
    metrics: {z: 1/time, a: 2}
    objective: z
    objective_higher_is_better: false
    kernels:
      - one.c
      - {source: two.c, metrics: [b=a*time], objective: b}
"""
    pipeline = load_project(write("pipelines.yaml", text)).pipeline("p")
    problems = map(pipeline.problem_of, pipeline.kernels)

    assert [(p.metrics, p.objective, p.objective_higher_is_better) for p in problems] == [
        (("z=1/time", "a=2"), "z", False),
        (("z=1/time", "a=2", "b=a*time"), "b", None),
    ]


def test_the_library_takes_metrics_and_an_objective():
    x = np.arange(100, dtype=np.float32)
    kernel = TunableKernel(SOURCE, metrics={"size": "PASSES * n"}, objective="size", objective_higher_is_better=True)
    best = kernel.tune(
        KernelTest([np.zeros_like(x), x, np.int32(100)], [2 * x, None, None], 100), {"PASSES": [1, 3, 2]}
    )

    assert best.best_tune_params == {"PASSES": 3}
    assert sorted(row.metrics["size"] for row in kernel.measurements) == [100, 200, 300]
    with pytest.raises(InputError, match="must be one expression"):
        TunableKernel(SOURCE, metrics={"size": lambda row: 1})


def test_a_metric_may_name_the_scalars_in_a_struct(write, tmp_path):
    source = """\
    struct size { int n; };
    void scale(float *out, const struct size *p, struct size q) { for (int i = 0; i < p->n; i++) out[i] = q.n; }"""
    problem = Problem(write("kernel.c", source), metrics=("x=p->n - q.n",))
    with LocalWorkbench(problem, tmp_path) as workbench:
        script = "n = dim(500)\ninput = [np.zeros(n, np.float32), {'n': n}, {'n': 7}]"
        Tournament(workbench).add_test(Test("user", script, "user"))
        assert scorer_for(problem.scoring, workbench.kernel, workbench.stopwatch).values({}, None) == {"x": 493}


@pytest.mark.soak
@pytest.mark.xdist_group("flows")
def test_an_objective_reaches_the_model_the_result_mlflow_and_a_replay(cli, write, tmp_path):
    from kernelwright.tracking.store import client

    leaner = SOURCE.replace("(n == 5000 ? PASSES : 1)", "1 + (n == 5000) * PASSES / 20")
    model = ScriptedModel(tmp_path, fenced(INPUTS, "python"), fenced(leaner))
    tune = ["tune", write("k.c", SOURCE), "--inputs", write("inputs.py", INPUTS), "--param", "PASSES=40,400", "--json"]
    tune += ["--strategy", "one_prompt", "--rewrites", "1"]
    metric = ["--metric", "GFLOP/s=PASSES**2*n/time/1e6", "--objective", "GFLOP/s"]
    (result,) = cli(*tune, *metric, "--model", model.name, "--record", "./recording").json["results"]

    assert "highest GFLOP/s" in model.prompts[-1]
    assert (result["status"], result["objective"]) == ("improved", "GFLOP/s")
    assert result["metrics"]["GFLOP/s"] == pytest.approx(result["best_params"]["PASSES"] ** 2 / 200 / result["best_ms"])
    assert client().get_run(result["mlflow_run_id"]).data.metrics["GFLOP/s"] == result["metrics"]["GFLOP/s"]
    assert "GFLOP/s: " in Path(result["report"]).read_text()

    replay = ["--model", "replay:recording", "--replay-device"]
    assert cli(*tune, *metric, *replay).json["results"][0]["metrics"] == result["metrics"]
    assert cli(*tune, *replay).exit_code == 2
