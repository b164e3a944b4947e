"""Builds and runs what `tune_kernel` and `run_kernel` have prepared, as Kernel Tuner would, in the sandbox."""
