from kernelwright import TunableKernel

__all__ = ["TunableKernel"]
