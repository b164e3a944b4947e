"""Kernel Tuner's genetic algorithm."""

from kernelwright.leaderboard import SearchPolicy, eval_kernel_policy

if __name__ == "__main__":
    eval_kernel_policy(SearchPolicy("genetic_algorithm"))
