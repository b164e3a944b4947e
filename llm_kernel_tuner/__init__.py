"""The import paths of LLM-Kernel-Tuner, so that strategies written for it run here. Re-exports only."""

from kernelwright import KernelTest, LLMKernelTransformer, TunableKernel

__all__ = ["KernelTest", "LLMKernelTransformer", "TunableKernel"]
