import runpy

import numpy as np
import pytest
from langchain_core.language_models import FakeListChatModel
from langgraph.graph import END, START, StateGraph
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS, PREFIX_WRONG, ROOT, SCALE, fenced

from kernelwright import CandidateError, EdgeCaseTester, InvalidTestError
from llm_kernel_tuner import KernelTest, LLMKernelTransformer, TunableKernel
from llm_kernel_tuner.retry import RetryPolicy, create_retry_wrapper, default_tester_retry_policy
from llm_kernel_tuner.testing_strategies.base_testing_strategy import BaseTestingStrategy, TestingState

VECTOR_ADD = """
__global__ void vector_add(float *c, float *a, float *b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}"""
TEN_MILLION = """
n = np.int32(10_000_000)
a, b = (np.random.randn(n).astype(np.float32) for _ in range(2))
input = [np.zeros_like(a), a, b, n]
"""


class Custom(BaseTestingStrategy):
    def __init__(self, retry_policy=default_tester_retry_policy):
        super().__init__(retry_policy)

    def create_graph(self, llm):
        self.llm = llm
        builder = StateGraph(TestingState)
        builder.add_node("generate", self.generate)
        builder.add_edge(START, "generate")
        builder.add_edge("generate", END)
        return create_retry_wrapper(builder.compile(), self.retry_policy)

    def generate(self, state):
        state["tests"].append(self.get_test_from_code(self.llm.invoke(state["kernel"].code).content))
        return state


@pytest.mark.soak
def test_a_custom_tester_retries_and_yields_a_test_for_cuda_with_no_gpu():
    kernel, llm = TunableKernel(VECTOR_ADD), FakeListChatModel(responses=["input = [", TEN_MILLION])

    (test,) = Custom().create_graph(llm).invoke({"kernel": kernel, "tests": []})["tests"]

    c, a, b, n = test.input_data
    assert (n, test.size, test.problem_size, c.any()) == (10_000_000, 10_000_000, 10_000_000, False)
    assert test.expected_output[1:] == [None, None, None]
    np.testing.assert_array_equal(test.expected_output[0], a + b)
    kernel.test(test, {"block_size_x": 128})
    with pytest.raises(CandidateError, match=r"c\[0\]"):
        TunableKernel(VECTOR_ADD.replace("a[i] + b[i]", "a[i] - b[i]")).test(test, {})


def test_a_policy_sets_the_attempts_and_a_handler_per_kind_of_error():
    seen = []
    policy = RetryPolicy(3, {InvalidTestError: lambda state, error: seen.append(str(error)), KeyError: pytest.fail})
    graph = Custom(policy).create_graph(FakeListChatModel(responses=["1 / 0"]))

    with pytest.raises(InvalidTestError):
        graph.invoke({"kernel": TunableKernel(SCALE), "tests": []})
    assert ["ZeroDivisionError" in error for error in seen] == [True, True]


def test_an_error_that_no_handler_names_is_not_retried():
    calls = []
    policy = RetryPolicy(5, {KeyError: lambda state, _: state})
    with pytest.raises(ZeroDivisionError):
        create_retry_wrapper(lambda state: calls.append(1) or 1 / 0, policy).invoke({})
    assert calls == [1]


def test_a_kernel_is_tuned_on_a_test_of_plain_arrays():
    x = np.arange(2000, dtype=np.float32)
    test = KernelTest([np.zeros_like(x), x, np.int32(x.size)], [2 * x, None, None], x.size)
    slow = "#define PASSES 1\n" + SCALE.replace("    for", "    for (volatile int p = 0; p < PASSES; p++)\n    for")

    best, milliseconds = TunableKernel(slow).tune(test, {"PASSES": [0, 1, 500]})

    assert (best, milliseconds > 0) == ({"PASSES": 1}, True)
    with pytest.raises(CandidateError):
        TunableKernel(slow).test(test, {"PASSES": 0})


def test_the_transformer_runs_the_documented_strategies():
    tester, tuner = (runpy.run_path(str(ROOT / "examples/strategies" / n)) for n in ("my_tester.py", "my_tuner.py"))
    replies = ["no script", fenced(PREFIX_INPUTS, "python"), fenced(PREFIX_FAST), fenced(PREFIX_WRONG)]
    transformer = LLMKernelTransformer(
        PREFIX, FakeListChatModel(responses=replies), tuner["MyTuner"](), testing_strategies=[tester["MyTester"]()]
    )

    kernel, best_params, history = transformer.make_kernel_tunable()

    assert ("sum += x[i]" in kernel.code, list(best_params)) == (True, ["UNUSED_STEP"])
    assert [(trial.won, trial.verdict.reason) for trial in history] == [
        (False, None),
        (True, None),
        (False, "wrong_output"),
    ]
    assert transformer.result.status == "improved"


def test_surviving_mutants_go_back_to_the_model():
    class Listening(FakeListChatModel):
        def _call(self, messages, *more, **options):
            prompts.append(messages[0].text)
            return super()._call(messages, *more, **options)

    prompts = []
    kernel = TunableKernel(SCALE.replace("2 * x[i]", "x[i] == 12345 ? 7 : x[i]"))
    inputs = "n = dim(50)\ninput = [np.zeros(n, 'f'), rng.choice([1, 2{}], n).astype('f'), n]"
    llm = Listening(responses=[fenced(inputs.format(more), "python") for more in ("", ", 12345")])

    tests = EdgeCaseTester().create_graph(llm).invoke({"kernel": kernel, "tests": []})["tests"]

    assert (len(tests), "(7 + 1)" in prompts[1]) == (2, True)
    assert not any("(7 + 1)" in survivor for survivor in kernel.tournament.score_tests().survivors)
