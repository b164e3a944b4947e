from kernelwright import KernelTest

__all__ = ["KernelTest"]
