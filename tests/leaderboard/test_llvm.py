import collections
import re
import runpy
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import ROOT

from kernelwright.errors import InputError, SetupError
from kernelwright.leaderboard.contest import InvalidRowError
from kernelwright.leaderboard.llvm.contest import LlvmContest
from kernelwright.leaderboard.llvm.program import C_FLAGS, PROGRAMS
from kernelwright.leaderboard.llvm_instcount import LlvmEnv, eval_llvm_instcount_policy, make
from kernelwright.leaderboard.ranking import rank
from kernelwright.leaderboard.results import read_results
from kernelwright.sandbox.policy import confinement

needs_llvm = pytest.mark.usefixtures("llvm")
SOURCES = sorted(PROGRAMS.bundled_folder.glob("*.c"))
SQUARE = "int square(int x) { int y = x; return y * y; }\n"


def counted_by_opt(llvm, path, *flags):
    """The opcodes in the IR that opt prints."""
    text = subprocess.check_output([llvm.bin / "opt", *flags, "-S", path], text=True)
    return collections.Counter(re.findall(r"^  (?:%\S+ = )?(?:tail )?([a-z]\w*)", text, re.MULTILINE))


def take(env, *flags):
    return [env.step(env.action_space[flag]) for flag in flags]


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)
def test_counts_match_llvms_own_tools(llvm, source, tmp_path):
    subprocess.run([llvm.bin / "clang", *C_FLAGS, source, "-o", tmp_path / "in.bc"], check=True)
    before, after = counted_by_opt(llvm, tmp_path / "in.bc"), counted_by_opt(llvm, tmp_path / "in.bc", "-Oz")
    env = LlvmEnv(source.stem)
    assert env.observation["IrInstructionCount"] == before.total()
    assert env.observation["IrInstructionCountOz"] == after.total() < before.total()
    features = {name.removesuffix("Count").lower(): n for name, n in env.observation["InstCountDict"].items()}
    assert {name: features[name] for name in before} == before


def test_the_commandline_gives_the_same_program_under_opt(llvm, tmp_path):
    env = LlvmEnv("sorting")
    env.write_bitcode(tmp_path / "input.bc")
    env.multistep(range(env.action_space.n))
    assert len(env.actions) == env.action_space.n
    subprocess.run(f"{llvm.bin}/{env.commandline()}", shell=True, check=True, cwd=tmp_path)
    assert counted_by_opt(llvm, tmp_path / "output.bc").total() == env.observation["IrInstructionCount"]
    assert env.commandline_to_actions(env.commandline()) == env.actions


@needs_llvm
def test_the_reward_is_the_reduction_over_that_of_oz():
    env = make("llvm-ic-v0", benchmark="benchmark://programs-v1/life")
    start, oz = env.observation["IrInstructionCount"], env.observation["IrInstructionCountOz"]
    (observation, first, done, info), (_, second, _, _) = take(env, "-mem2reg", "-reg2mem")
    assert (observation, done, info) == (None, False, {})
    assert first > 0 > second
    env.observation_space = "InstCount"
    counts = take(env, "-sroa")[0][0]
    assert counts in env.observation_space
    assert (len(counts), env.episode_reward) == (70, (start - counts[0]) / (start - oz))
    assert "define dso_local i32 @main" in env.observation["Ir"]
    assert env.reset()[0] == start


@needs_llvm
def test_forks_are_independent_and_may_run_in_threads():
    env = LlvmEnv("life")
    take(env, "-sroa")
    before = env.ir
    with ThreadPoolExecutor(4) as pool:
        rewards = list(pool.map(lambda action: env.fork().step(action)[1], range(30)))
    assert rewards == [env.fork().step(action)[1] for action in range(30)]
    assert len(set(rewards)) > 2
    fork = env.fork()
    assert (env.ir, len(env.actions)) == (before, 1)
    env.close()
    assert take(fork, "-instcombine")[0][1] > 0


# LLVM itself aborts on the first, which lacks an analysis, and needs hours for the second.
@needs_llvm
@pytest.mark.parametrize(
    ("pipeline", "how"), [("function(loop(licm))", "crashed"), ("repeat<999999999>(function(gvn))", "hung")]
)
def test_a_failing_pass_ends_only_its_own_episode(pipeline, how):
    env, bystander = LlvmEnv("life", pass_seconds=60 if how == "crashed" else 0.5), LlvmEnv("sudoku")
    take(env, "-sroa")
    take(bystander, "-sroa")
    earned, text = env.episode_reward, bystander.ir
    env.action_space._spellings[env.action_space["-licm"]] = pipeline
    env.observation_space = "Ir"
    (_, reward, done, info), (_, later, still_done, _) = take(env, "-licm", "-gvn")
    assert (reward, later, done, still_done, env.episode_reward, len(env.actions)) == (0, 0, True, True, earned, 1)
    assert f"-licm {how}" in info["error_details"]
    assert bystander.ir == text
    env.reset()
    assert not take(env, "-gvn")[0][2]


def ten_steps(env):
    for _ in range(10):
        _, _, done, _ = env.step(env.action_space.sample())
        if done:
            break


class Crashing:
    def __call__(self, env):
        take(env, "-sroa")
        env.action_space._spellings[0] = "function(loop(licm))"
        env.step(0)


@needs_llvm
@pytest.mark.parametrize("policy", [ten_steps, Crashing()])
def test_a_policy_is_evaluated_and_validated(evaluate, policy):
    status, said = evaluate(policy, "--max_benchmarks=1", helper=eval_llvm_instcount_policy)
    assert status == 0, said
    assert [row.benchmark for row in read_results(Path("out.csv"))] == ["benchmark://programs-v1/bignum"] * 2


@needs_llvm
@pytest.mark.parametrize("policy", [lambda env: env.reset("life"), lambda env: setattr(env, "reward_space", None)])
def test_changing_the_benchmark_or_reward_is_an_error(evaluate, policy):
    status, said = evaluate(policy, "--max_benchmarks=1", helper=eval_llvm_instcount_policy)
    assert status == 2
    assert "may not change" in said


def test_a_dataset_may_hold_c_ir_and_bitcode(llvm, write, evaluate):
    folder = write("own/a.c", '#include "a.h"\n').parent
    write("own/a.h", SQUARE)
    subprocess.run([llvm.bin / "clang", *C_FLAGS, "a.c", "-o", "b.bc"], check=True, cwd=folder)
    subprocess.run([llvm.bin / "llvm-dis", "b.bc", "-o", "c.ll"], check=True, cwd=folder)
    evaluate(lambda env: take(env, "-sroa"), f"--test_dataset={folder}", helper=eval_llvm_instcount_policy)
    assert rank([Path("out.csv")]).entries[0].benchmarks == {"a": 1, "b": 1, "c": 1}
    Path("out.csv").write_text(Path("out.csv").read_text().replace(",1.0,", ",1.1,", 1))
    assert rank([Path("out.csv")]).entries[0].status == "invalid"


@needs_llvm
@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.c", "int f( {", "does not compile"),
        ("a.c", "int x;", "defines no function"),
        ("a.ll", "define nonsense", "cannot be used"),
        ("a.bc", "BC junk", "cannot be used"),
        ("a.ll", "define void @f() noinline optnone { ret void }", "optnone"),
    ],
)
def test_a_bad_program_is_explained(write, name, text, message):
    with pytest.raises(InputError, match=message):
        LlvmEnv(dataset=write(f"own/{name}", text).parent)


@needs_llvm
def test_the_compiler_cannot_read_outside_the_dataset(write):
    if confinement() == "none":
        pytest.skip("no sandbox works here")
    outside = write("elsewhere/square.h", SQUARE)
    with pytest.raises(InputError, match="does not compile"):
        LlvmEnv(dataset=write("own/a.c", f'#include "{outside}"\n').parent)


# What __builtin_constant_p answers depends on the passes, so this program lets them change its behaviour.
FICKLE = """
#include <stdio.h>
int main(int count, char **words) {
    int known = 1, letter = fgetc(fopen(words[1], "r"));
    fprintf(%s, "%%c %%d", letter, __builtin_constant_p(known));
}
"""


@needs_llvm
@pytest.mark.parametrize(("stream", "place"), [("stdout", "standard output"), ('fopen("made", "w")', "made")])
def test_validation_runs_the_optimised_program(write, stream, place):
    write("own/a.c", FICKLE % stream)
    write("own/data/letter.txt", "q")
    inputs = write("own/inputs.yaml", "version: 1\nprograms: {a: [{args: [letter.txt], files: [data/letter.txt]}]}")
    contest, env = LlvmContest(str(inputs.parent)), LlvmEnv(dataset=inputs.parent)
    take(env, "-simplifycfg")
    assert contest.replay("a", env.commandline()) == env.episode_reward
    take(env, "-sroa", "-instcombine")
    with pytest.raises(InvalidRowError, match=f"differs in: {place}"):
        contest.replay("a", env.commandline())


@needs_llvm
def test_a_pass_that_is_no_action_is_not_replayed():
    with pytest.raises(InputError, match="not one that this environment"):
        LlvmContest(None).replay("life", "opt '-passes=invalidate<all>,internalize' input.bc -o output.bc")


def test_without_llvm_the_error_names_the_package(monkeypatch, tmp_path):
    monkeypatch.delenv("LLVM_CONFIG", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match="apt install llvm clang"):
        LlvmEnv()


@needs_llvm
@pytest.mark.parametrize(
    ("script", "benchmarks", "least"),
    [("llvm_greedy", 1, 1.0), ("llvm_random", 1, 0.5), pytest.param("llvm_greedy", 0, 1.0, marks=pytest.mark.soak)],
)
def test_a_baseline_reaches_its_score(evaluate, script, benchmarks, least):
    path = str(ROOT / "examples/leaderboard" / f"{script}.py")
    flags = ["--n=1", f"--max_benchmarks={benchmarks}"]
    status, said = evaluate(None, *flags, helper=lambda _: runpy.run_path(path, run_name="__main__"))
    assert status == 0, said
    assert rank([Path("out.csv")], validate=False).entries[0].geometric_mean >= least
