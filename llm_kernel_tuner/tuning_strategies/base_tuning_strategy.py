from kernelwright import BaseTuningStrategy

__all__ = ["BaseTuningStrategy"]
