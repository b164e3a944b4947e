"""What a testing strategy is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from kernelwright.errors import InputError
from kernelwright.strategies.retry import Graph, RetryPolicy, current_kernel, default_tester_retry_policy
from kernelwright.workbench.tunable import KernelTest, TunableKernel


class TestingState(TypedDict, total=False):
    """What a testing strategy's graph passes along."""

    kernel: TunableKernel
    tests: list[KernelTest]
    messages: list[BaseMessage]
    """The default retry policy adds each error here."""


TestingState.__test__ = False  # type: ignore[attr-defined]  # pytest would collect it by its name


class BaseTestingStrategy(ABC):
    """Subclass it to have tests written your own way."""

    retry_policy: RetryPolicy = default_tester_retry_policy

    def __init__(self, retry_policy: RetryPolicy | None = None) -> None:
        self.retry_policy = retry_policy or self.retry_policy

    @abstractmethod
    def create_graph(self, llm: BaseChatModel) -> Graph:
        """A graph that appends to the state's `tests`. Wrap it with `create_retry_wrapper`."""

    def get_test_from_code(
        self,
        kernel: TunableKernel | str | None = None,
        code: str | None = None,
        params: Any = None,
        timeout: Any = None,
    ) -> KernelTest:
        """Runs an input script in the sandbox, and the kernel on its arguments. Raises InvalidTestError.

        Call it as `(code)` or as `(kernel, code, params, timeout)`. The answers come from the kernel
        at its defaults, under the run's own time limits, so `params` and `timeout` change nothing.
        """
        if isinstance(kernel, str):
            kernel, code = None, kernel
        kernel = kernel or current_kernel.get()
        if kernel is None or code is None:
            raise InputError(
                "get_test_from_code needs a script and a kernel.",
                "Wrap the graph with create_retry_wrapper, or call get_test_from_code(kernel, code).",
            )
        return kernel.run_script(code)
