"""Asks for scripts that aim at edge cases, and at the mutants that the tests so far let through."""

from __future__ import annotations

from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph

from kernelwright.strategies.retry import Graph, RetryPolicy
from kernelwright.strategies.testing.base import TestingState
from kernelwright.strategies.testing.naive import NaiveLLMTester
from kernelwright.workbench.tunable import TunableKernel

_MAX_SURVIVORS = 15


class _State(TestingState, total=False):
    written: int
    go_on: bool


class EdgeCaseTester(NaiveLLMTester):
    """Asks for scripts that catch what the tests in use miss."""

    def __init__(self, retry_policy: RetryPolicy | None = None, scripts: int = 2) -> None:
        """It stops short of `scripts` once no mutant survives, or a script catches none."""
        super().__init__(retry_policy)
        self._scripts = scripts

    def create_graph(self, llm: BaseChatModel) -> Graph:
        write = super().create_graph(llm)

        def write_test(state: _State) -> _State:
            before = _survivors(state["kernel"]) if state["kernel"].tournament.tests else None
            tests = write.invoke({"kernel": state["kernel"], "tests": state.get("tests", [])})["tests"]
            written, after = state.get("written", 0) + 1, _survivors(state["kernel"])
            return {"tests": tests, "written": written, "go_on": written < self._scripts and () != after != before}

        graph = StateGraph(_State)
        graph.add_node("write_test", write_test)
        graph.add_edge(START, "write_test")
        graph.add_conditional_edges("write_test", lambda state: "write_test" if state["go_on"] else END)
        return graph.compile()

    def prompt(self, kernel: TunableKernel, template: str = "edge_test", **values: Any) -> str:
        survivors = _survivors(kernel)[:_MAX_SURVIVORS] if kernel.tournament.tests else ()
        return super().prompt(kernel, template, survivors=survivors, **values)


def _survivors(kernel: TunableKernel) -> tuple[str, ...]:
    return kernel.tournament.score_tests().survivors
