"""CUDA with no GPU: each block's threads run as fibers on the processor. It gives verdicts only."""
