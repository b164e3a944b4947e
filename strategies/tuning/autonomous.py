"""The model plans, carries out a step, sees the measurements, and plans again."""

from __future__ import annotations

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph

from kernelwright.models.exchange import Reply
from kernelwright.models.parsing import prose
from kernelwright.strategies.prompting import instructions, render
from kernelwright.strategies.replies import DECLINED, staged, warn
from kernelwright.strategies.retry import Graph
from kernelwright.strategies.tuning.aim import next_parent
from kernelwright.strategies.tuning.base import (
    BaseTuningStrategy,
    TuningState,
    enter_reply,
    request_for,
    rewrite_request,
)
from kernelwright.strategies.tuning.feedback import situation

_MAX_PLAN_CHARACTERS = 4000


class _State(TuningState, total=False):
    plan: str


class AutonomousTuningStrategy(BaseTuningStrategy):
    """Has the model make a plan, and then follow it."""

    def _spending(self, calls: int) -> str | None:
        if calls < 2:
            return None
        left = "1 rewrite" if calls == 2 else f"{calls - 1} rewrites"
        return f"With rewrites at {calls}, the plan takes one call, which leaves {left}."

    def create_graph(self, llm: BaseChatModel) -> Graph:
        chat = staged(llm)

        def plan(state: _State) -> _State:
            tournament, left = state["kernel"].tournament, state["rewrites"] - 1
            values = situation(tournament, next_parent(tournament)) | {"steps": left}
            reply = chat.ask(request_for(chat.next_place(), "plan", values))
            if reply.fault:
                warn(tournament, f"The plan is {'incomplete' if _plan_in(reply) else 'missing'}. {reply.fault}")
            fault = f" {reply.fault}" if reply.fault else ""
            return {"plan": (_plan_in(reply) + fault).strip(), "rewrites": left}

        def step(state: _State) -> _State:
            """One call both revises the plan and acts on it, so that planning again costs no rewrite."""
            tournament, before = state["kernel"].tournament, state.get("plan") or "(none yet)"
            instruction = render("next_step", plan=before, left=state["rewrites"])
            parent = next_parent(tournament)
            request = rewrite_request(chat, tournament, instruction, parent, preamble=instructions()["replan"])
            reply = chat.ask(request)
            enter_reply(tournament, request, reply)
            return {"plan": _plan_in(reply) or before, "rewrites": state["rewrites"] - 1}

        graph = StateGraph(_State)
        graph.add_node("plan", plan)
        graph.add_node("step", step)
        graph.add_conditional_edges(START, lambda state: "plan" if state["rewrites"] > 1 else "step")
        graph.add_edge("plan", "step")
        graph.add_conditional_edges("step", lambda state: "step" if state["rewrites"] > 0 else END)
        return graph.compile()


def _plan_in(reply: Reply) -> str:
    """Part of a plan is still of use, but a refusal's words are no plan."""
    return "" if reply.ending in (*DECLINED, "only_reasoning") else prose(reply.text)[:_MAX_PLAN_CHARACTERS]
