"""Runs random passes from the start a few times, and keeps the best prefix that it saw."""

from kernelwright.leaderboard.llvm_instcount import LlvmEnv, eval_llvm_instcount_policy

EPISODES, STEPS = 3, 100


def random_search(env: LlvmEnv) -> None:
    best_reward, best_actions = 0.0, []
    for _ in range(EPISODES):
        env.reset()
        for _ in range(STEPS):
            _, _, done, _ = env.step(env.action_space.sample())
            if done:
                break
            if env.episode_reward > best_reward:
                best_reward, best_actions = env.episode_reward, env.actions
    env.reset()
    env.multistep(best_actions)


if __name__ == "__main__":
    eval_llvm_instcount_policy(random_search)
