"""Changes one knob of the best configuration so far. Where no such change is left, it starts afresh."""

import math

from kernelwright.leaderboard import KernelEnv, eval_kernel_policy


def greedy(env: KernelEnv) -> None:
    knobs, space = env.observation["Knobs"], env.observation["Space"]
    untried, neighbours, best_ms = set(range(len(space))), set(), math.inf
    while env.remaining and untried:
        if not neighbours & untried:
            best_ms = math.inf
        action = env.np_random.choice(sorted(neighbours & untried or untried))
        untried.remove(action)
        *_, info = env.step(action)
        if info["time_ms"] is not None and info["time_ms"] < best_ms:
            best_ms = info["time_ms"]
            neighbours = {env.action_of(space[action] | {name: value}) for name in knobs for value in knobs[name]}


if __name__ == "__main__":
    eval_kernel_policy(greedy)
