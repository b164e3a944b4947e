"""Guided search: a model of the times so far chooses what to try next."""

from kernelwright.sweep.guided.strategy import GuidedSearch

__all__ = ["GuidedSearch"]
