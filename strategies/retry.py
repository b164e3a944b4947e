"""Tries a graph again after an error, having let a handler change the state."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias

from langchain_core.messages import HumanMessage
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from kernelwright.common.disk import DiskError
from kernelwright.errors import InputError, ModelError, ReplayMismatchError, SetupError, WorkerLostError
from kernelwright.strategies.prompting import render
from kernelwright.strategies.replies import DeclinedError
from kernelwright.workbench.tunable import TunableKernel

log = logging.getLogger(__name__)

Graph: TypeAlias = CompiledStateGraph[Any, Any, Any, Any]
Handler: TypeAlias = Callable[[Any, Exception], Any]

current_kernel: ContextVar[TunableKernel | None] = ContextVar("current_kernel", default=None)

# Asking the model again mends none of these, so only a handler that names one sees it.
_FINAL = (ModelError, DeclinedError, SetupError, DiskError, ReplayMismatchError, WorkerLostError)
_MAX_ERROR_CHARACTERS = 3000


def tell_the_model(state: Any, error: Exception) -> Any:
    """Adds the error to the state's `messages`."""
    message = HumanMessage(str(render("retry", error=str(error)[:_MAX_ERROR_CHARACTERS])))
    state["messages"] = [*(state.get("messages") or ()), message]
    return state


@dataclass(frozen=True)
class RetryPolicy:
    """How often a failed step is tried again, and what the model is told."""

    max_retries: int = 3
    """How many attempts in all."""
    handlers: Mapping[type[Exception], Handler] | None = None
    """By kind of error; the nearest base class counts. Each takes the state and the error, and gives the state."""
    default_handler: Handler | None = None
    """For any other error. With no handlers at all, every error is simply tried again."""

    def __post_init__(self) -> None:
        if self.max_retries < 1:
            raise InputError("A retry policy needs max_retries of at least 1.")

    def handler_for(self, error: Exception) -> Handler | None:
        handlers = self.handlers or {}
        final = isinstance(error, _FINAL)
        for kind in type(error).__mro__:
            if kind in handlers and (not final or issubclass(kind, _FINAL)):
                return handlers[kind]
        if final:
            return None
        return self.default_handler or (None if handlers else lambda state, _: state)


default_tester_retry_policy = RetryPolicy(3, default_handler=tell_the_model)
default_tuner_retry_policy = RetryPolicy(2, default_handler=tell_the_model)


def create_retry_wrapper(
    graph: Graph | StateGraph[Any] | Callable[[Any], Any], policy: RetryPolicy | None, state_type: type = dict
) -> Graph:
    """A graph that runs `graph` under `policy`. After the last attempt, the error is raised."""
    inner = graph.compile() if isinstance(graph, StateGraph) else graph
    run = inner.invoke if isinstance(inner, CompiledStateGraph) else inner
    rules = policy or RetryPolicy(1)

    def attempt(state: Any) -> Any:
        kernel = state.get("kernel") if isinstance(state, dict) else None
        if isinstance(kernel, TunableKernel):
            state = {"messages": [], **state}
        token = current_kernel.set(kernel if isinstance(kernel, TunableKernel) else current_kernel.get())
        try:
            for _ in range(rules.max_retries - 1):
                try:
                    return run(state)
                except Exception as error:
                    if (handler := rules.handler_for(error)) is None:
                        raise
                    log.debug("trying again after %s", type(error).__name__)
                    handled = handler(state, error)
                    state = state if handled is None else handled
            return run(state)
        finally:
            current_kernel.reset(token)

    wrapper: StateGraph[Any] = StateGraph(state_type)
    wrapper.add_node("retry", attempt)
    wrapper.add_edge(START, "retry")
    return wrapper.compile()
