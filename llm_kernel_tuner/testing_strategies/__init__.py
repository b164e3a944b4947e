from kernelwright import BaseTestingStrategy, NaiveLLMTester, TestingState

__all__ = ["BaseTestingStrategy", "NaiveLLMTester", "TestingState"]
