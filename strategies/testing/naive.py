"""Asks for one input script."""

from __future__ import annotations

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, convert_to_messages
from langgraph.graph import START, StateGraph

from kernelwright.kernel.derive import derive_script
from kernelwright.models.chat import as_messages
from kernelwright.models.exchange import Message, Request
from kernelwright.models.parsing import parse_script, without_thinking
from kernelwright.strategies.prompting import render
from kernelwright.strategies.replies import DECLINED, staged, warn, whole_text
from kernelwright.strategies.retry import Graph, create_retry_wrapper
from kernelwright.strategies.testing.base import BaseTestingStrategy, TestingState
from kernelwright.workbench.tunable import TunableKernel

_MAX_ECHOED_CHARACTERS = 6000


class NaiveLLMTester(BaseTestingStrategy):
    """Asks for one input script."""

    def create_graph(self, llm: BaseChatModel) -> Graph:
        chat = staged(llm, "test")

        def write_test(state: TestingState) -> TestingState:
            messages, prompt = state["messages"], self.prompt(state["kernel"])
            # Only the last failure is shown, so that a prompt does not grow with each attempt.
            asked = (Message("user", str(prompt)), *as_messages(convert_to_messages(messages[-2:])))
            request = Request(chat.next_place(), asked, cache_marks=getattr(prompt, "cache_marks", ()))
            reply = chat.ask(request)
            if reply.fault and reply.ending not in DECLINED:  # those end the strategy, which says so itself
                warn(state["kernel"].tournament, f"{request.place} gave no test. {reply.fault}")
            messages.append(AIMessage(without_thinking(reply.text)[-_MAX_ECHOED_CHARACTERS:] or "(nothing)"))
            test = self.get_test_from_code(parse_script(whole_text(reply)))
            return {"tests": [*state.get("tests", ()), test], "messages": []}

        graph = StateGraph(TestingState)
        graph.add_node("write_test", write_test)
        graph.add_edge(START, "write_test")
        return create_retry_wrapper(graph, self.retry_policy)

    def prompt(self, kernel: TunableKernel, template: str = "test", **values: Any) -> str:
        tournament = kernel.tournament
        starter = "" if tournament.kernel.source.is_python else derive_script(kernel.signature)[0]
        return render(template, kernel=tournament.kernel, tests=tournament.tests, starter=starter, **values)
