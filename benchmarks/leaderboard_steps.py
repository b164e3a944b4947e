"""Steps a second in both leaderboard environments, and LLVM's against starting `opt` for each step."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from kernelwright.leaderboard import KernelEnv
from kernelwright.leaderboard.llvm.toolchain import find_toolchain
from kernelwright.leaderboard.llvm_instcount import LlvmEnv

KERNEL_EPISODES = 1000
LLVM_STEPS = 20


def kernel_rate(dataset: str | None, observation: str | None) -> float:
    """Resets and the sampling of actions count too."""
    env = KernelEnv(dataset=dataset, observation_space=observation)
    started = time.perf_counter()
    for _ in range(KERNEL_EPISODES):
        env.reset()
        while env.remaining:
            env.step(env.action_space.sample())
    return KERNEL_EPISODES * env.budget / (time.perf_counter() - started)


def llvm_rates(folder: Path) -> tuple[float, float]:
    """The same random passes on each program. Only our side also counts the instructions."""
    env, opt, file = LlvmEnv(), find_toolchain().bin / "opt", folder / "module.bc"
    env.seed(0)
    ours = theirs = 0.0
    for benchmark in env.benchmarks:
        env.reset(benchmark)
        env.write_bitcode(file)
        actions = [env.action_space.sample() for _ in range(LLVM_STEPS)]
        started = time.perf_counter()
        for action in actions:
            env.step(action)
        middle = time.perf_counter()
        for action in actions:
            subprocess.run([opt, f"-passes={env.action_space.pipeline(action)}", file, "-o", file], check=True)
        ours, theirs = ours + middle - started, theirs + time.perf_counter() - middle
    steps = LLVM_STEPS * len(env.benchmarks)
    return steps / ours, steps / theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--test_dataset", help="cache files; the first is used")
    dataset = parser.parse_args().test_dataset
    for observation in (None, "Times", "History"):
        print(f"kernel tuning, observing {observation}: {kernel_rate(dataset, observation):,.0f} steps a second")
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = llvm_rates(Path(folder))
    print(f"LLVM: {ours:,.0f} steps a second; starting opt for each: {theirs:,.0f} ({ours / theirs:.0f}x)")


if __name__ == "__main__":
    main()
