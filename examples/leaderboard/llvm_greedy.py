"""Tries every pass on a fork and takes the best, until none removes an instruction."""

from kernelwright.leaderboard.llvm_instcount import LlvmEnv, eval_llvm_instcount_policy


def greedy(env: LlvmEnv) -> None:
    while True:
        rewards = []
        for action in range(env.action_space.n):
            with env.fork() as fork:
                rewards.append(fork.step(action)[1])
        if max(rewards) <= 0:
            return
        _, reward, done, _ = env.step(rewards.index(max(rewards)))
        if done or reward <= 0:
            return


if __name__ == "__main__":
    eval_llvm_instcount_policy(greedy)
