"""Kernel Tuner's simulated annealing."""

from kernelwright.leaderboard import SearchPolicy, eval_kernel_policy

if __name__ == "__main__":
    eval_kernel_policy(SearchPolicy("simulated_annealing"))
