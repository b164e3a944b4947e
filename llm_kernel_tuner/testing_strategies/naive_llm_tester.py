from kernelwright import NaiveLLMTester

__all__ = ["NaiveLLMTester"]
