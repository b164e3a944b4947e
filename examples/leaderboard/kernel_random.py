"""Tries configurations at random, none twice."""

from kernelwright.leaderboard import KernelEnv, eval_kernel_policy


def random_search(env: KernelEnv) -> None:
    for action in env.np_random.permutation(env.action_space.n)[: env.budget]:
        env.step(action)


if __name__ == "__main__":
    eval_kernel_policy(random_search)
