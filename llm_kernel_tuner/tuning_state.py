from kernelwright import TuningState as State

__all__ = ["State"]
