from kernelwright import LLMKernelTransformer

__all__ = ["LLMKernelTransformer"]
