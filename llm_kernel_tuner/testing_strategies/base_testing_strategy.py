from kernelwright import BaseTestingStrategy, TestingState

__all__ = ["BaseTestingStrategy", "TestingState"]
