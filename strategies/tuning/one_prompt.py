"""Asks the same question again and again, with what the last answers taught."""

from __future__ import annotations

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph

from kernelwright.strategies.prompting import instructions
from kernelwright.strategies.replies import staged
from kernelwright.strategies.retry import Graph
from kernelwright.strategies.tuning.base import BaseTuningStrategy, TuningState


class OnePromptTuningStrategy(BaseTuningStrategy):
    """Asks for a faster kernel, and again with what was measured."""

    def create_graph(self, llm: BaseChatModel) -> Graph:
        chat = staged(llm)

        def rewrite(state: TuningState) -> TuningState:
            self.rewrite(chat, state, instructions()["one_prompt"])
            return {"rewrites": state["rewrites"] - 1}

        graph = StateGraph(TuningState)
        graph.add_node("rewrite", rewrite)
        graph.add_edge(START, "rewrite")
        graph.add_conditional_edges("rewrite", lambda state: "rewrite" if state["rewrites"] > 0 else END)
        return graph.compile()
