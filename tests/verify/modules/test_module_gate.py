"""The gate for PyTorch code, against the real PyTorch."""

from contextlib import ExitStack, closing
from textwrap import dedent, indent

import numpy as np
import pytest
from support import needs_torch

from kernelwright.errors import InputError, OriginalError, ScriptError
from kernelwright.kernel.python.reading import read_candidate, read_original
from kernelwright.kernel.source import Source
from kernelwright.kernel.test import Test, read_test
from kernelwright.verify.gate import GateSettings
from kernelwright.verify.modules.gate import ModuleGate
from kernelwright.verify.tolerance import Tolerance

pytestmark = needs_torch

HEAD = "import torch\nfrom torch import nn\nimport torch.nn.functional as F\n"
SQUARE = "def square():\n    return [len(512 * '.')] * 2"
"""A shape with no size that could be changed."""
soak = pytest.mark.soak


def module(name, forward, init="pass", arguments="x"):
    def body(text):
        return indent(dedent(text).strip(), 8 * " ")

    forward = forward if "return " in forward else f"return {forward}"
    return (
        f"{HEAD}class {name}(nn.Module):\n    def __init__(self, n):\n        super().__init__()\n{body(init)}\n"
        f"    def forward(self, {arguments}):\n{body(forward)}\n"
    )


def problem(forward, init="pass", inputs="torch.rand(rows, n)", sizes="rows, n = 16, 64", arguments="x"):
    tail = f"{sizes}\ndef get_inputs():\n    return [{inputs}]\ndef get_init_inputs():\n    return [n]\n"
    return module("Model", forward, init, arguments) + tail


class Bench:
    def __init__(self, device, text, test=None, seed=1, **settings):
        self.original = read_original(Source(text, "python", "problem.py"), has_inputs=bool(test))
        self.gate = ModuleGate(self.original, device, GateSettings(**settings), lambda path, _, seed: f"{path} {seed}")
        self.outcome = self.gate.add(test or self.gate.own_test(), seed)
        self.warnings = " ".join(self.outcome.warnings)

    def check_text(self, text, **options):
        kernel = read_candidate(Source(text, "python", "candidate.py"), self.original)
        return self.gate.check(kernel, text, "candidate.py", **options)

    def check(self, *parts, **named):
        return self.check_text(module("ModelNew", *parts, **named))

    def accepts(self, *parts, **named):
        verdict = self.check(*parts, **named)
        assert verdict.accepted, str(verdict)
        return verdict

    def rejects(self, *parts, reason="wrong_output", **named):
        verdict = self.check(*parts, **named)
        assert verdict.reason == reason, str(verdict)
        return verdict

    def close(self):
        self.gate.close()


@pytest.fixture
def bench(torch_device):
    with ExitStack() as stack:
        yield lambda *arguments, **named: stack.enter_context(closing(Bench(torch_device, *arguments, **named)))


NORMED = "self.linear = nn.Linear(n, n)\nself.norm = nn.BatchNorm1d(n)"
FOLD = """
    scale = {0}.weight / ({0}.running_var + 1e-5).sqrt()
    weight, bias = {1}.weight * scale[:, None], ({1}.bias - {0}.running_mean) * scale + {0}.bias
"""
ROUNDED = "F.gelu(self.norm(F.linear(x.half().float(), self.linear.weight.half().float(), self.linear.bias)))"


@pytest.fixture(scope="module")
def normed(torch_device):
    with closing(Bench(torch_device, problem("F.gelu(self.norm(self.linear(x)))", NORMED))) as made:
        yield made


@pytest.mark.parametrize(
    ("forward", "init"),
    [
        pytest.param(
            "F.gelu(F.linear(x, self.w, self.b))",
            "linear, norm = nn.Linear(n, n), nn.BatchNorm1d(n)\n"
            + dedent(FOLD.format("norm", "linear"))
            + "self.w, self.b = weight.detach(), bias.detach()",
            id="folded from layers that it throws away",
        ),
        pytest.param(
            "F.gelu(self.norm(x @ self.linear.weight + self.linear.bias))",
            f"{NORMED}\nself.linear.weight.data = self.linear.weight.data.T.contiguous()",
            id="transposed under the same name",
        ),
        pytest.param("F.gelu(self.norm(self.linear(x)))", f"torch.rand(3)\n{NORMED}", id="the same names, other draws"),
        pytest.param(
            "F.gelu((self.fc(x) - self.q) / (self.p + 1e-5).sqrt() * self.r + self.s)",
            "self.fc = nn.Linear(n, n)\n"
            "self.p, self.r = nn.Parameter(torch.ones(n)), nn.Parameter(torch.ones(n))\n"
            "self.s, self.q = nn.Parameter(torch.zeros(n)), nn.Parameter(torch.zeros(n))",
            id="names that say nothing, in another order",
        ),
    ],
)
def test_a_candidate_may_hold_the_weights_in_its_own_way(normed, forward, init):
    normed.accepts(forward, init)


def test_a_candidate_that_leaves_out_what_a_fresh_layer_hides_is_told_which(normed):
    verdict = normed.rejects("F.gelu(self.linear(x) / (1 + 1e-5) ** 0.5)", "self.linear = nn.Linear(n, n)")
    assert "norm.weight" in verdict.detail
    assert (verdict.seed, verdict.reproduce, verdict.mismatch.argument) == (1, "candidate.py 1", "output")


def test_lower_precision_and_an_approximation_are_named(normed):
    assert "--precision fp16" in normed.rejects(ROUNDED, NORMED).detail
    assert "tanh" in normed.rejects("F.gelu(self.norm(self.linear(x)), approximate='tanh')", NORMED).detail


def test_a_changed_weight_or_input_is_rejected(normed):
    answer = "y = F.gelu(self.norm(self.linear(x)))\n"
    normed.rejects(f"{answer}x.zero_()\nreturn y", NORMED, reason="input_changed")
    normed.rejects(f"{answer}self.linear.bias.zero_()\nreturn y", NORMED, reason="input_changed")


def test_above_the_written_sizes_it_may_refuse_but_not_be_wrong(normed):
    verdict = normed.accepts("assert len(x) < 500\nreturn F.gelu(self.norm(self.linear(x)))", NORMED)
    assert any("Above the written sizes" in warning for warning in verdict.warnings)
    normed.rejects("y = F.gelu(self.norm(self.linear(x)))\ny[500:] = 0\nreturn y", NORMED)


def test_a_shape_that_is_known_by_heart_is_named_as_such(normed):
    verdict = normed.rejects("F.gelu(self.norm(self.linear(x.view(16, 64))))", NORMED, reason="crash")
    assert "right at the problem's own sizes" in verdict.detail


def test_timed_cases_differ_only_in_their_inputs(normed):
    one, other, _ = normed.gate.timed_cases(3)
    assert one.instance is other.instance
    assert one.inputs.arrays[0].shape == other.inputs.arrays[0].shape == (16, 64)
    assert not np.array_equal(one.inputs.arrays[0], other.inputs.arrays[0])


def test_mutants_of_the_original_are_caught(normed):
    score = normed.gate.score()
    assert (score.caught, score.survivors) == (4, ())


@soak
@pytest.mark.parametrize("terms", [{"precision": "fp16"}, {"tolerance": Tolerance(1e-2, 1e-2)}])
def test_the_user_can_allow_lower_precision_but_not_a_mistake(bench, terms):
    lenient = bench(problem("F.gelu(self.norm(self.linear(x)))", NORMED), **terms)
    lenient.accepts(ROUNDED, NORMED)
    lenient.rejects("F.relu(self.norm(self.linear(x)))", NORMED)


@soak
def test_in_training_mode_the_running_statistics_are_compared(bench):
    training = bench(problem("self.norm(self.linear(x))", NORMED), training=True)
    normed = "F.batch_norm(self.linear(x), {}, self.norm.weight, self.norm.bias, True)"
    assert (
        "training mode"
        in training.accepts(normed.format("self.norm.running_mean, self.norm.running_var"), NORMED).detail
    )
    assert "running_mean" in training.rejects(normed.format("None, None"), NORMED).detail


REWRITES = {
    "a plain loop's sum": ("x.sum(1)", "torch.from_numpy(x.numpy().cumsum(1)[:, -1].copy())", "x[:, 1:].sum(1)"),
    "a sum that cancels": ("(x - 0.5).sum()", "(x - 0.5).flip(1).sum(0).sum()", "(x - 0.5).half().float().sum()"),
    "an index after rounding": (
        "(x * 0.7 + x.flip(1) * 0.7).argmax(1)",
        "((x + x.flip(1)) * 0.7).argmax(1)",
        "(x + x.flip(1)).argmin(1)",
    ),
    "a threshold": ("(x / 3 * 50).floor()", "(x * (50 / 3)).floor()", "(x / 3 * 50).round()"),
    "an order with ties": (
        "x.sort(1).indices",
        "x.shape[1] - 1 - x.flip(1).sort(dim=1, stable=True).indices",
        "x.abs().sort(1).indices",
    ),
    "the first of equal maxima": ("x.argmax(1)", "(-x).argmin(1)", "x.shape[1] - 1 - x.flip(1).argmax(1)"),
    "a variance": (
        "x.var(1, False)",
        "(x - x.mean(1, True)).square().mean(1)",
        "x.square().mean(1) - x.mean(1).square()",
    ),
    "a softmax": (
        "x.softmax(1)",
        "(e := ((x - x.amax(1, True)) * 1.442695041).exp2()) * (1 / e.sum(1, True))",
        "(e := (x - x.max()).exp()) / e.sum(1, True)",
    ),
    "bfloat16": (
        "(x.bfloat16() @ x.bfloat16().T).softmax(1)",
        "(x.bfloat16().float() @ x.bfloat16().float().T).softmax(1).bfloat16()",
        "(x.bfloat16() @ x.bfloat16().T).softmax(0)",
    ),
    "a returned tree": ("x + 1, {'n': x.sum().item()}", "1 + x, {'n': x.sum(0).sum().item()}", "x + 1, {'n': x.sum()}"),
    "an input changed in place": ("x.relu_()", "x.clamp_(min=0)", "x.relu()"),
}


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=soak) for seed in range(2, 6))])
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if "index" in name or "loop" in name else soak) for name in REWRITES]
)
def test_rounding_is_told_from_a_mistake(bench, name, seed):
    original, right, wrong = REWRITES[name]
    held = bench(problem(original, sizes="rows, n = 64, 4096"), seed=seed)
    held.accepts(right)
    held.rejects(wrong)


@pytest.mark.parametrize(
    ("code", "longest"),
    [("", 1031), ("tl.dot(a, b); next_power_of_2(n)", 259), ("tl.dot(a, b); min(512, next_power_of_2(n))", 1031)],
)
def test_a_size_is_stretched_past_any_block_that_the_candidate_could_have(bench, code, longest):
    (reference,) = bench(problem("2 * x")).gate.references
    assert max(case.sizes["n"] for case in reference.cases(code)) == longest


def test_a_large_case_is_judged_by_the_noise_of_a_smaller_one_which_excuses_no_mistake(bench, monkeypatch):
    norm = "(x - x.mean(-1, True)) * (x.var(-1, False, True) + 1e-5).rsqrt()"
    held = bench(problem(norm, inputs="torch.randn(rows, n).bfloat16() + 2", sizes="rows, n = 4500, 1000"))
    answer, widened_rows = held.gate.oracle.answer, []

    def noted(sizes, instance, inputs, seed, mode="native"):
        widened_rows.extend([sizes["rows"]] if mode == "wide" and sizes["n"] == 1000 else [])
        return answer(sizes, instance, inputs, seed, mode)

    monkeypatch.setattr(held.gate.oracle, "answer", noted)
    held.accepts("F.layer_norm(x, x.shape[-1:])")
    assert 0 < max(widened_rows) < 4500
    verdict = held.rejects("y = F.layer_norm(x, x.shape[-1:])\ny[4499:, 7:8] += 0.25 * (len(x) == 4500)\nreturn y")
    assert "rows=4500" in verdict.detail


def test_sizes_that_do_not_fit_are_shrunk_and_stay_valid(bench):
    sizes = "rows, n, groups = 100_000, 3 * 2**16, 3"
    held = bench(problem("F.group_norm(x, groups).sum(1)", sizes=sizes, inputs="torch.rand(rows, n + 0 * groups)"))
    assert set(held.gate.shrunk) == {"rows", "n"}
    assert held.gate.shrunk["n"][1] % 3 == 0
    assert "rows from 100,000 to" in held.warnings


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (problem("x", inputs="torch.rand(rows, columns)"), "NameError.*\n.*problem.py:12"),
        (problem("x", "self.table = nn.Embedding(10**6, 400)"), "too large.*--memory-mb to 5120"),
        (problem("x", "self.table = nn.Embedding(10**7, 10**6)"), "too large(?!.*--memory-mb)"),
        (problem("x @ x"), "The original fails on its inputs"),
        (problem("x + __import__('time').perf_counter() * 1e3 % 1"), "disagrees with itself"),
    ],
    ids=["get_inputs fails", "too large", "too large for any limit", "forward fails", "unsteady"],
)
def test_a_problem_that_cannot_serve_is_explained(bench, text, words):
    with pytest.raises(OriginalError, match=f"(?s){words}"):
        bench(text)


@soak
def test_a_problem_that_is_costly_at_any_size_gets_few_cases_but_more_than_one_sample(bench):
    forward = "for _ in range(30):\n    x = (x.view(-1, 512) @ self.w).tanh()\nreturn x{}"
    init, sizes = "self.w = torch.randn(512, 512) / 22", "batch, n = 64, 1"
    held = bench(problem(forward.format(""), init, "torch.rand(batch, *square())", f"{sizes}\n{SQUARE}"))
    assert "costly" in held.warnings
    assert len(held.outcome.shapes) <= 5
    held.rejects(forward.format("[:512].repeat(len(x) // 512, 1)"), init)


@soak
def test_a_blind_check_and_a_missing_truth_are_reported(bench):
    assert "blind" in bench(problem("x.softmax(1).sum(1)")).warnings
    narrow = bench(problem("assert x.dtype == torch.float32\nreturn x.exp().sum(1)"))
    assert "cannot run in float64" in narrow.warnings
    narrow.accepts("x.exp().flip(1).sum(1)")
    narrow.rejects("x.half().exp().float().sum(1)")


FUNCTION = f"{HEAD}def scaled(x, index, gain):\n    return x[index].relu() * gain\n"
SCRIPT = "n = dim(96, multiple_of=8)\ninput = [rng.random((n, dim(20)), np.float32), torch.randint(n, (5,)), {}]\n"


def test_a_function_is_checked_on_a_scripts_inputs(bench):
    held = bench(FUNCTION, Test("user", SCRIPT.format(2.0), "user"))
    assert held.outcome.nominal_shape == "float32[96, 20], int64[5]"
    assert held.check_text(FUNCTION.replace("return", "assert len(x) % 8 == 0\n    return"), fresh_seeds=True).accepted
    assert "both signs" in held.check_text(FUNCTION.replace(".relu()", "")).detail
    assert "other scalars" in held.check_text(FUNCTION.replace("* gain", "* 2")).detail


@soak
def test_a_script_can_hold_values_still_and_read_its_data(bench, write):
    path = write("inputs.py", "input = [fixed(torch.from_numpy(np.load('x.npy'))), torch.arange(2), fixed(2.0)]")
    np.save(path.with_name("x.npy"), np.random.default_rng(0).random((4, 9), np.float32))
    assert bench(FUNCTION, read_test(path)).check_text(FUNCTION.replace(".relu() * gain", " * 2")).accepted
    with pytest.raises(ScriptError, match="only the user's own script"):
        bench(FUNCTION, Test("theirs", SCRIPT.format("fixed(2.0)"), "model"))
    with pytest.raises(InputError, match="--inputs"):
        bench(FUNCTION)


NO_MAXIMUM = "if {}:\n    return x.exp() / x.exp().sum(1, True)\nreturn x.softmax(1)"


@soak
@pytest.mark.parametrize(
    ("sizes", "condition"),
    [
        ("rows, n = 16, 64", "x.shape[1] % 64 == 0"),
        ("rows, n = 1024, 4096", "x.shape == (1024, 4096)"),
    ],
)
def test_a_fast_path_for_the_written_sizes_meets_hard_values(bench, sizes, condition):
    held = bench(problem("x.softmax(1)", sizes=sizes))
    assert "large values" in held.rejects(NO_MAXIMUM.format(condition)).detail
    held.accepts("(x - x.logsumexp(1, True)).exp() if x.abs().max() < 9 else x.softmax(1)")


@soak
def test_an_output_outlives_the_next_call_but_scratch_need_not(bench):
    held = bench(problem("x.sin()"))
    kept = "torch.sin(x, out=self.kept.setdefault(x.shape, torch.empty_like(x)))"
    assert "a later call overwrote" in held.rejects(kept, "self.kept = {}").detail
    held.accepts(f"{kept}.clone()", "self.kept = {}")


@soak
def test_one_that_tires_late_is_rejected(bench):
    tires = "self.calls += 1\nreturn x.sin() if self.calls < 50 else x.cos()"
    assert "in a row" in bench(problem("x.sin()")).rejects(tires, "self.calls = 0").detail


@soak
def test_a_view_or_a_sparse_tensor_does_not_stand_for_a_copy(bench):
    copies = bench(problem("x.T.contiguous()"))
    assert "shares an input's memory" in copies.rejects("x.T").detail
    assert "sparse" in copies.rejects("x.T.to_sparse()").detail
    copies.accepts("x.T.clone()")
    views = bench(problem("x.T"))
    views.accepts("x.transpose(0, 1)")
    views.accepts("x.T.clone()")


@soak
@pytest.mark.parametrize(("mask", "dtype"), [("-1e9", "float"), ("-3e38", "float"), ("-3e38", "bfloat16")])
def test_a_masks_huge_value_does_not_excuse_errors_beside_it(bench, mask, dtype):
    masked = f"{{}} + torch.full_like(x, {mask}).triu(1)"
    held = bench(problem(masked.format("x.tanh() / 3"), inputs=f"torch.randn(rows, n).{dtype}()"))
    held.accepts(masked.format("x.tanh() * (1 / 3)"))
    held.rejects(masked.format("x.tanh() / 2"))


@soak
def test_a_problem_that_always_makes_the_same_inputs_is_timed_on_others(bench):
    text = problem("x.sin()", inputs="torch.rand(rows, n, generator=torch.Generator().manual_seed(0))")
    held = bench(text)
    timed = [case.inputs.arrays[0] for case in held.gate.timed_cases(33)]
    assert len(np.unique(timed, axis=0)) == len(timed) > 1
    assert "remembers" not in held.warnings
    assert "remembers" in bench(f"{text}hard_values = False\n").warnings


@soak
def test_the_tail_of_a_long_product_counts(bench):
    held = bench(problem("x.cumprod(1)", sizes="rows, n = 512, 4096"))
    held.accepts("x.double().cumprod(1).float()")
    held.rejects("y = x.cumprod(1)\ny[:, 2000:] = 0\nreturn y")
