from kernelwright import TuningStep

__all__ = ["TuningStep"]
