"""Carries out a list of steps, each with its own prompt and knobs."""

from __future__ import annotations

import graphlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph

from kernelwright.errors import InputError, RecordingEndedError, suggest
from kernelwright.kernel.knobs import Value
from kernelwright.languages.registry import language_of
from kernelwright.models.chat import StageChat
from kernelwright.strategies.prompting import instructions
from kernelwright.strategies.replies import DECLINED, staged
from kernelwright.strategies.retry import Graph, RetryPolicy
from kernelwright.strategies.tuning.aim import aims
from kernelwright.strategies.tuning.base import BaseTuningStrategy, TuningState, enter_reply, rewrite_request


@dataclass(frozen=True)
class TuningStep:
    """One instruction, with the knobs that it brings in."""

    id: str
    prompt_template: Any
    """Text, or a LangChain PromptTemplate. `{kernel_string}` stands for the kernel."""
    tune_params: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    depends_on: Sequence[str] = ()
    """The step is skipped unless each of these gave a right kernel."""

    @property
    def instruction(self) -> str:
        text = str(getattr(self.prompt_template, "template", self.prompt_template))
        text = text.replace("{kernel_string}", "(the kernel above)")
        knobs = "; ".join(f"{name} in {list(values)}" for name, values in (self.tune_params or {}).items())
        return f"{text}\n\nUse these knobs: {knobs}." if knobs else text


class _State(TuningState, total=False):
    pending: list[tuple[int, TuningStep]]
    succeeded: list[str]


class ExplicitTuningStrategy(BaseTuningStrategy):
    """Gives the model a list of steps, one at a time."""

    def __init__(
        self, steps: Sequence[TuningStep | Mapping[str, Any]] | None = None, retry_policy: RetryPolicy | None = None
    ) -> None:
        """By default, a list that suits the device. A rejected step is asked for again, as the policy allows."""
        super().__init__(retry_policy)
        self._steps = None if steps is None else _in_order(steps)

    def _spending(self, calls: int) -> str | None:
        if calls < 2 or (attempts := self.retry_policy.max_retries) < 2:
            return None
        return (
            f"With rewrites at {calls}, a rejected step is asked for again, and that takes a call: "
            f"there are calls for between {math.ceil(calls / attempts)} and {calls} steps."
        )

    def create_graph(self, llm: BaseChatModel) -> Graph:
        chat = staged(llm)

        def choose_steps(state: _State) -> _State:
            style = language_of(state["kernel"].tournament.kernel.source).style
            steps = self._steps or _in_order(instructions()["explicit"][style])
            return {"pending": list(enumerate(steps, 1)), "succeeded": []}

        graph = StateGraph(_State)
        graph.add_node("choose_steps", choose_steps)
        graph.add_node("step", lambda state: self._step(chat, state))
        graph.add_edge(START, "choose_steps")
        graph.add_edge("choose_steps", "step")
        graph.add_conditional_edges("step", lambda state: "step" if state["pending"] and state["rewrites"] > 0 else END)
        return graph.compile()

    def _step(self, chat: StageChat, state: _State) -> _State:
        (number, step), *pending = state["pending"]
        tournament, rewrites, succeeded = state["kernel"].tournament, state["rewrites"], state["succeeded"]
        attempts = min(rewrites, self.retry_policy.max_retries) if set(step.depends_on or ()) <= set(succeeded) else 0
        for attempt in range(attempts):
            contest = aims(tournament)[0]
            # A step that gains nothing by itself may still be what the next one builds on.
            latest = next((trial.choice for trial in reversed(contest.trials.values()) if trial.time_ms), None)
            parent = latest if step.depends_on and latest else contest.best
            request = rewrite_request(chat, tournament, step.instruction, parent, (number, attempt))
            try:
                reply = chat.ask(request)
            except RecordingEndedError:
                break
            rewrites -= 1
            if enter_reply(tournament, request, reply, step.tune_params).verdict.accepted:
                succeeded = [*succeeded, step.id]
                break
            if reply.ending in DECLINED:
                break
        return {"pending": pending, "rewrites": rewrites, "succeeded": succeeded}


def _in_order(given: Sequence[TuningStep | Mapping[str, Any]]) -> list[TuningStep]:
    """As listed, except that each step comes after those that it depends on."""
    listed = [step if isinstance(step, TuningStep) else _from_mapping(step) for step in given]
    steps = {step.id: step for step in listed}
    if not steps or len(steps) < len(listed):
        raise InputError("The explicit strategy needs at least one step, and a different id for each.")
    for step in listed:
        for missing in set(step.depends_on or ()) - steps.keys():
            raise InputError(f"The step '{step.id}' depends on the unknown step '{missing}'.", suggest(missing, steps))
    try:
        graphlib.TopologicalSorter({step.id: step.depends_on or () for step in listed}).prepare()
    except graphlib.CycleError as error:
        raise InputError(f"These steps depend on each other: {' -> '.join(error.args[1])}.") from None
    ordered: dict[str, TuningStep] = {}
    while len(ordered) < len(steps):
        ready = next(s for s in listed if s.id not in ordered and set(s.depends_on or ()) <= ordered.keys())
        ordered[ready.id] = ready
    return list(ordered.values())


def _from_mapping(step: Mapping[str, Any]) -> TuningStep:
    return TuningStep(step["id"], step["prompt"], step.get("knobs", {}), step.get("depends_on", ()))
