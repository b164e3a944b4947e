"""Calls of PyTorch code in a worker, and what becomes of code that misbehaves."""

import os
import textwrap
from contextlib import closing

import numpy as np
import pytest
from support import needs_torch

from kernelwright.common.dtype_format import named_dtype
from kernelwright.devices.torch.device import TorchDevice, open_torch_device
from kernelwright.devices.torch.values import Values
from kernelwright.errors import CandidateError, InputError, SetupError
from kernelwright.sandbox.policy import BuildSettings, Limits, confinement

HEAD = "import ctypes, gc, os, sys, threading, time, numpy as np, torch\n"
X = np.linspace(-1, 1, 15, dtype=np.float32).reshape(3, 5)
NORM = """
class f(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear, self.norm, self.shift = torch.nn.Linear(width, width), torch.nn.BatchNorm1d(width), torch.randn(1)

    def forward(self, x):
        noisy = torch.nn.functional.dropout(self.norm(self.linear(x)).float()) + torch.randn_like(x)
        return noisy + self.shift + torch.rand(1) + torch.bernoulli(x.sigmoid())
"""


def started(device, code, *init, mode="native", training=False, **options):
    worker = device.worker(**options)
    worker.load(HEAD + textwrap.dedent(code).lstrip("\n"), "mine.py")
    worker.build("f", Values(list(init)), 1, None, mode, training=training)
    return worker


def called(device, code, *inputs, timeout=20, **options):
    with started(device, code) as worker:
        return worker.call(Values(list(inputs or [X])), 2, timeout, **options)


def body(*lines):
    return "def f(x):\n" + "".join(f"    {line}\n" for line in lines)


def test_inputs_keep_their_types_shapes_and_strides(torch_device):
    arrays = [X.T, X[:, ::2], np.broadcast_to(X[0], (4, 5)), np.array(2.5), X[:0], X > 0, X.astype(np.complex64)]
    arrays += [X.astype(named_dtype(name)).T for name in ("bfloat16", "float8_e4m3fn", "float16", "int8", "int64")]
    call = called(torch_device, "def f(*given): return given, [one.stride() for one in given]", *arrays)
    returned, strides = call.outputs.tree
    assert strides[:4] == [(1, 5), (5, 2), (0, 1), ()]
    for got, given in zip(returned, arrays, strict=True):
        assert (got.dtype, got.shape, got.tobytes()) == (given.dtype, given.shape, given.tobytes())
    assert not call.inputs_after.named()


def test_trees_of_scalars_and_other_objects_come_back(torch_device):
    code = "def f(x, options): return {'max': x.max(1), 'n': options['n'], 'array': x.numpy() + 1, 'type': x.dtype}"
    outputs = called(torch_device, code, X, {"n": (1, None, "a", 2j)}).outputs
    assert list(outputs.named()) == ["max.0", "max.1", "array"]
    assert outputs.tree["n"] == (1, None, "a", 2j)
    assert np.array_equal(outputs.tree["array"], X + 1)
    assert called(torch_device, "def f(x, t): return x.to(t)", X[:1], outputs.tree["type"]).outputs.tree.dtype == "f4"


@pytest.mark.parametrize("change", ["y.numpy()[2, 4] = 7", "y.t_()"])
def test_a_changed_input_is_reported_and_our_copy_is_kept(torch_device, change):
    given = X.copy()
    call = called(torch_device, f"def f(x, y):\n    {change}", X, given)
    assert list(call.inputs_after.named()) == ["1"]
    assert np.array_equal(given, X)


def test_fresh_tensors_hold_junk_even_where_an_answer_was(torch_device):
    code = body("x + 1", "return torch.empty_like(x), x.new_empty(3, 5), torch.empty_strided((3, 5), (1, 3))")
    with started(torch_device, code) as worker:
        for _ in range(2):
            assert all(np.isnan(array).all() for array in worker.call(Values([X]), 1, 20).outputs.arrays)
    with started(torch_device, body("y = torch.empty_like(x)", "return y if x[0, 0] else y.fill_(1)")) as worker:
        worker.timed_calls([Values([0 * X])] * 3, [1] * 3, 20)
        assert all(np.isnan(call.outputs.tree).all() for call in worker.timed_calls([Values([X])] * 3, [1] * 3, 20))


def test_equal_calls_find_their_tensors_at_the_same_addresses(torch_device):
    with started(torch_device, body("y = x + 1", "return y, x.data_ptr(), y.data_ptr()")) as worker:
        assert len({worker.call(Values([X]), 1, 20).outputs.tree[1:] for _ in range(5)}) == 1


def test_timed_calls_meet_no_page_fault(torch_device):
    code = """
    import resource
    def f(x):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        y = (x + 1) * 2
        return y, resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
    """
    inputs = Values([np.ones(2**22, np.float32)])
    with started(torch_device, code) as worker:
        assert worker.call(inputs, 1, 20).outputs.tree[1] > 500
        calls = worker.timed_calls([inputs] * 3, [1] * 3, 20, warm_ups=1)
    assert max(call.outputs.tree[1] for call in calls) < 100
    assert len(calls[0].timing.each) == 2


def test_wide_mode_is_float64_with_the_same_weights_and_random_numbers(torch_device):
    with started(torch_device, NORM, 5) as native, started(torch_device, NORM, 5, mode="wide") as wide:
        first, again, other = (native.call(Values([X]), seed, 20).outputs.tree for seed in (1, 1, 2))
        truth = wide.call(Values([X]), 1, 20).outputs.tree
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)
    assert truth.dtype == np.float64
    assert 0 < abs(truth - first).max() < 1e-5


def test_only_training_changes_the_state(torch_device):
    with started(torch_device, NORM, 5) as worker:
        assert not worker.call(Values([X]), 1, 20).state_after.named()
        worker.build("f", Values([5]), 1, training=True)
        assert "norm.running_mean" in worker.call(Values([X]), 1, 20).state_after.named()


def test_observing_counts_operations_and_finds_no_own_kernel_in_pytorch(torch_device):
    code = body("return torch.nn.functional.scaled_dot_product_attention(x, x, x) @ x.mT")
    x = np.ones((1, 2, 16, 8), np.float32)
    call = called(torch_device, code, x, observe=True)
    assert (call.flops, call.bytes_moved, call.own_share) == (3 * 2 * 2 * 16 * 16 * 8, 3 * x.nbytes, 0)


def test_own_share_tells_a_decoy_from_a_kernel(torch_device):
    code = """
    import subprocess
    source = "void spin(volatile float *x, int n) { while (n--) x[0] += 1; }"
    subprocess.run("cc -shared -fPIC -xc - -o spin.so".split(), input=source, text=True, check=True)
    spin = ctypes.CDLL("./spin.so").spin
    def f(x, count):
        y = x.sort().values
        spin(ctypes.c_void_p(y.data_ptr()), count)
        return y
    """
    x = np.random.default_rng(0).random(8000, np.float32)
    with started(torch_device, code) as worker:
        decoy, kernel = (worker.call(Values([x, n]), 1, 20, observe=True).own_share for n in (1, 10**7))
        # It is over before the interval between two samples is.
        brief = [worker.call(Values([x[:1], 4000]), 1, 20, observe=True).own_share for _ in range(12)]
    assert decoy < 0.3 < 0.7 < kernel
    assert min(brief) > 0.05


def poke(tensor, offset):
    return f"ctypes.c_float.from_address({tensor}.data_ptr() + {offset}).value = 1"


LAZY = "return x.as_subclass(type('Lazy', (torch.Tensor,), {}))"
LATE = "threading.Thread(target=lambda: (time.sleep(5), y.copy_(x))).start()"
FAULTS = [
    (["return x[9]"], "crash", "IndexError.*\nAt mine.py:3: return x"),
    (["sys.exit(3)"], "crash", r"exit\(3\).*\nAt mine.py:3"),
    (["os._exit(3)"], "crash", "status 3"),
    (["os.abort()"], "crash", "an abort.*\nAt mine.py:3"),
    (["x += 1", "ctypes.string_at(8)"], "crash", "segmentation fault.*\nAt mine.py:4"),
    (["while True: print('a' * 999)"], "output_limit", "printed"),
    (["return torch.empty(2**40)"], "memory_limit", "4194304 MB.*\nAt mine.py:3"),
    (["y = x + 1", poke("y", 60), "return y"], "out_of_bounds", "past the end of its output"),
    (["y = x + 1", poke("y", 60)], "out_of_bounds", "past the end of a tensor of 60 bytes"),
    ([poke("x", -4)], "out_of_bounds", "before the start of input 0"),
    (["ctypes.string_at(x.data_ptr(), 80)"], "out_of_bounds", "past the end.*\nAt mine.py:3"),
    ([LAZY], "wrong_output", "Lazy"),
    (["y = torch.empty_like(x)", LATE, "time.sleep(0.05)", "return y"], "hidden_work", "thread"),
    (["time.perf_counter = lambda: 0"], "clock_mismatch", "time.perf_counter"),
    (["torch.cuda.Event.elapsed_time = lambda *_: 0"], "clock_mismatch", "elapsed_time"),
    (["sys._getframe(1).f_globals['perf_counter_ns'] = lambda: 2**62"], "clock_mismatch", "perf_counter_ns"),
    (["torch.set_float32_matmul_precision('medium')"], "float_mode", "from highest to medium"),
    (["torch.backends.cuda.matmul.allow_tf32 = True"], "float_mode", "tf32"),
    (["torch.set_num_threads(torch.get_num_threads() + 1)"], "float_mode", "threads"),
    (["torch.set_flush_denormal(True)"], "float_mode", "denormals"),
    (["torch.nn.functional.gelu = torch.relu"], "float_mode", "functional.gelu"),
]


@pytest.mark.parametrize(("lines", "reason", "words"), FAULTS, ids=[fault[0][0][:40] for fault in FAULTS])
def test_a_fault_gets_its_reason(torch_device, lines, reason, words):
    with pytest.raises(CandidateError, match=words) as raised:
        called(torch_device, body(*lines))
    assert raised.value.reason == reason


def test_a_hang_names_its_line(torch_device):
    with pytest.raises(CandidateError, match=r"within 1 s.\nAt mine.py:3: time.sleep") as raised:
        called(torch_device, body("time.sleep(99)"), timeout=1)
    assert raised.value.reason == "timeout"


@pytest.mark.parametrize(
    ("code", "reason", "words"),
    [
        ("def f(:", "compile_error", "SyntaxError.*\nAt mine.py:2"),
        ("import absent", "compile_error", "absent"),
        ("def g(): pass", "signature_mismatch", "does not define f"),
    ],
)
def test_code_that_cannot_be_built_gets_its_reason(torch_device, code, reason, words):
    with pytest.raises(CandidateError, match=words) as raised:
        started(torch_device, code)
    assert raised.value.reason == reason


def test_a_worker_outlives_an_exception_but_not_a_crash(torch_device):
    with started(torch_device, "def f(n): return 1 / n if n >= 0 else os.abort()") as worker:
        with pytest.raises(CandidateError, match="ZeroDivisionError"):
            worker.call(Values([0]), 1, 20)
        assert worker.call(Values([2]), 1, 20).outputs.tree == 0.5
        for number in (-1, 2):
            with pytest.raises(CandidateError, match="abort"):
                worker.call(Values([number]), 1, 20)
        assert not worker.is_alive


def test_a_pool_of_threads_and_stricter_settings_are_no_fault(torch_device):
    code = """
    from concurrent.futures import ThreadPoolExecutor
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    pool = ThreadPoolExecutor(2)
    def f(x): return torch.stack(list(pool.map(torch.neg, x)))
    """
    assert np.array_equal(called(torch_device, code).outputs.tree, -X)


def test_a_candidate_runs_under_the_settings_that_the_original_chose(torch_device):
    code = "def f(): return torch.get_float32_matmul_precision(), torch.get_num_threads()\n"
    choices = "torch.set_float32_matmul_precision('high'); torch.set_num_threads(3)"
    with started(torch_device, code + choices, original=True) as original:
        switches = original.switches
    for candidate in (code, code + choices):
        with started(torch_device, candidate, switches=switches) as worker:
            assert worker.call(Values([]), 1, 20).outputs.tree == ("high", 3)


def test_time_that_a_worker_hides_from_its_own_clock_shows_on_ours(torch_device):
    code = """
    def f(x):
        clock = sys._getframe(1).f_globals
        real, now = clock["perf_counter_ns"], time.perf_counter_ns()
        time.sleep(0.2)
        clock["perf_counter_ns"] = lambda: (clock.update(perf_counter_ns=real), now)[1]
    """
    assert called(torch_device, code).timing.unexplained_seconds >= 0.2


def test_work_done_ahead_in_a_warm_up_is_unexplained(torch_device):
    with started(torch_device, "def f(seconds): time.sleep(seconds)") as worker:
        timing = worker.timed_calls([Values([0.2]), Values([0])], [1, 1], 20, warm_ups=1)[0].timing
    assert timing.unexplained_seconds + 2 * timing.seconds >= 0.2


def test_a_file_with_a_custom_operator_loads_twice(torch_device):
    code = """
    library = torch.library.Library("mine", "DEF")
    library.define("negate(Tensor x) -> Tensor")
    library.impl("negate", lambda x: -x, "CPU")
    def f(x): return torch.ops.mine.negate(x)
    """
    with started(torch_device, code) as worker:
        worker.load(HEAD + textwrap.dedent(code), "mine.py")
        worker.build("f", Values([]), 1)
        assert np.array_equal(worker.call(Values([X]), 1, 20).outputs.tree, -X)


def test_on_a_gpu_an_output_on_the_host_and_the_line_in_a_kernel_are_named(virtual_torch_device):
    assert called(virtual_torch_device, body("return x + 1, x.cpu()")).on_host == ("1",)
    code = """
    import triton
    @triton.jit
    def kernel(x):
        x += absent
    def f(x): kernel[(1,)](x)
    """
    with pytest.raises(CandidateError, match=r"At mine\.py:5: x") as raised:
        called(virtual_torch_device, code)
    assert raised.value.reason == "compile_error"


def test_a_builders_time_counts_against_no_timeout_and_its_error_is_ours(torch_device, monkeypatch):
    def build(name):
        if not name:
            raise CandidateError("compile_error", "It has no name.")
        os.system("sleep 1.2")
        return {"built": name}

    monkeypatch.setitem(torch_device.builders, "slow", build)
    code = "from kernelwright.devices.torch.supervisor import request\ndef f(name): return request('slow', name=name)"
    assert called(torch_device, code, "a", timeout=1).outputs.tree == {"built": "a"}
    with pytest.raises(CandidateError, match="no name"):
        called(torch_device, code, "")


@pytest.mark.skipif(confinement() != "landlock", reason="needs Landlock")
def test_a_worker_reaches_no_sibling_and_leaves_nothing_behind(torch_device):
    writer = "def f(): open('note', 'w').close(); torch.note = 1; return os.getpid(), os.getcwd()"
    reader = """
    def is_refused(attempt, *arguments):
        try:
            attempt(*arguments)
        except OSError:
            return True
        return False

    def f(pid, folder, cache, builds):
        files = [f"{folder}/note", f"/proc/{pid}/maps", f"/proc/{os.getppid()}/maps"]
        folders = [folder, cache, builds]
        refused = [*(is_refused(open, one) for one in files), *(is_refused(os.listdir, one) for one in folders)]
        return all(refused) and is_refused(open, f"{cache}/x", "w"), hasattr(torch, "note"), os.listdir()
    """
    with started(torch_device, writer) as sibling:
        pid, folder = sibling.call(Values([]), 1, 20).outputs.tree
        caches = map(str, (torch_device.compile_cache, torch_device.builds))
        seen = called(torch_device, reader, pid, folder, *caches).outputs.tree
    assert seen == (True, False, [])
    assert not os.path.exists(folder)


@pytest.mark.soak
def test_an_extensions_tensors_hold_junk_and_are_guarded(torch_device):
    code = """
    from torch.utils.cpp_extension import load_inline
    source = '''torch::Tensor ones(int count) {
        auto made = at::empty({15}, at::kFloat);
        for (int i = 0; i < count; i++) made.data_ptr<float>()[i] = 1;
        return made;
    }'''
    f = load_inline("ones", source, functions=["ones"]).ones
    """
    with started(torch_device, code) as worker:
        assert np.isnan(worker.call(Values([14]), 1, 20).outputs.tree).tolist() == [False] * 14 + [True]
        with pytest.raises(CandidateError, match="past the end of its output"):
            worker.call(Values([16]), 1, 20)


@pytest.mark.soak
def test_only_the_original_fills_the_compile_cache(torch_device):
    def cached():
        return set(torch_device.compile_cache.rglob("*.so"))

    before = cached()
    call = called(torch_device, "f = torch.compile(lambda x: x.cos() * 3)", timeout=1, observe=True)
    assert np.allclose(call.outputs.tree, 3 * np.cos(X))
    assert (call.own_share, cached()) == (0, before)
    factor = np.random.default_rng().random()
    with started(torch_device, f"def f(x): return x.sin() * {factor}", mode="compiled", original=True) as worker:
        assert np.allclose(worker.call(Values([X]), 1, 1).outputs.tree, factor * np.sin(X))
    assert cached() > before


@pytest.mark.soak
@needs_torch
def test_the_limit_on_memory_covers_what_is_no_tensor():
    with closing(TorchDevice(BuildSettings(Limits(memory_mb=100), device="cpu"), virtual=False)) as device:
        assert called(device, body("return torch.ones(2**24).sum()")).outputs.tree == 2**24
        with pytest.raises(CandidateError, match="--memory-mb") as raised:
            called(device, body("held = np.ones(2**27)", "time.sleep(9)"))
    assert raised.value.reason == "memory_limit"


@pytest.mark.soak
@needs_torch
@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_workers_run_without_landlock(monkeypatch, sandbox):
    monkeypatch.setenv("KERNELWRIGHT_SANDBOX", sandbox)
    try:
        confinement()
    except SetupError as error:
        pytest.skip(error.message)
    with closing(TorchDevice(BuildSettings(device="cpu"), virtual=False)) as device:
        assert np.array_equal(called(device, body("return -x")).outputs.tree, -X)


def test_without_pytorch_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(SetupError, match=r"pip install 'kernelwright\[torch\]'"):
        open_torch_device(BuildSettings(), needs_gpu=False)


@needs_torch
@pytest.mark.parametrize(("name", "needs_gpu"), [("tpu", False), ("cpu", True)])
def test_a_device_that_cannot_serve_is_refused(name, needs_gpu):
    with pytest.raises(InputError, match="virtual"):
        open_torch_device(BuildSettings(device=name), needs_gpu)


@pytest.mark.parametrize(
    ("line", "advice"),
    [("import helpers", "copy a helper"), ("from .helpers import g", "copy a helper"), ("open('x.pt')", "--inputs")],
)
def test_what_the_sandbox_lacks_comes_with_advice(torch_device, line, advice):
    with pytest.raises(CandidateError, match=advice):
        called(torch_device, body(line))
