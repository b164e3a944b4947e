import inspect
import subprocess
import sys

import kernel_tuner
import numpy as np
import pytest
from kernel_tuner.observers import BenchmarkObserver
from support import ROOT

import kernelwright
from kernelwright import KernelwrightError, run_kernel


@pytest.mark.parametrize(("name", "extras"), [("tune_kernel", ["model", "track", "price"]), ("run_kernel", [])])
def test_the_signature_is_kernel_tuners_with_our_keywords_at_the_end(name, extras):
    ours, theirs = (inspect.signature(getattr(library, name)).parameters for library in (kernelwright, kernel_tuner))
    assert list(ours) == [*theirs, *extras]
    assert all((ours[name].default, ours[name].kind) == (given.default, given.kind) for name, given in theirs.items())
    assert all(ours[name].kind is inspect.Parameter.KEYWORD_ONLY for name in extras)


def test_a_sweep_imports_no_service_and_no_model_library_and_leaves_no_files(tmp_path):
    script = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
from kernelwright import tune_kernel
rows, _ = tune_kernel("f", "float f() {{ return block_size_x; }}", 1, [], {{"block_size_x": [3]}}, quiet=True)
print(rows[0]["time"], *sorted({{"prefect", "mlflow", "langchain_core", "langgraph"}} & sys.modules.keys()))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stdout == "3.0\n", done.stderr
    assert not list(tmp_path.iterdir())


def test_the_package_stands_in_for_kernel_tuners_other_names():
    assert kernelwright.util is kernel_tuner.util
    assert kernelwright.store_results is kernel_tuner.store_results


def test_an_observer_goes_to_kernel_tuners_runner_with_one_line(tune, capsys):
    class Counter(BenchmarkObserver):
        def get_results(self):
            return {"count": 1}

    rows, _ = tune(sizes=[1], observers=[Counter()], quiet=True)
    assert rows[0]["count"] == 1
    said = "kernelwright: Kernel Tuner's own runner is used, with no sandbox, for observers (Counter).\n"
    assert capsys.readouterr() == ("", said)


def test_run_kernel_turns_a_crash_into_an_error(tune):
    arguments = [np.zeros(4, np.float32), np.ones(4, np.float32), np.int32(4)]
    with pytest.raises(RuntimeError, match="scale failed for FAULT=2") as raised:
        run_kernel("scale", tune.source, 4, arguments, {"FAULT": 2})
    assert isinstance(raised.value, KernelwrightError)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"strategy": "genetic_algoritm"}, "Did you mean 'genetic_algorithm'"),
        ({"tune_params": {"block_size_x": 4}}, r"tune_params\['block_size_x'\] is 4"),
        ({"kernel_source": "missing.c"}, "Cannot read the kernel source missing.c"),
        ({"metrics": ["time"]}, "metrics should be a dictionary"),
        ({"metrics": {"rate": 3}}, "The metric 'rate' is 3"),
        ({"objective": "rate"}, "specify objective_higher_is_better"),
        ({"objective": "GB/S", "objective_higher_is_better": True, "metrics": {"GB/s": "1"}}, "Did you mean 'GB/s'"),
        ({"objective": "GB/s", "metrics": {"GB/s": lambda p: None}}, "is None for block_size_x=2"),
        ({"iterations": 0}, "at least 1"),
        ({"simulation_mode": True}, "requires an existing cachefile"),
        ({"model": 3}, "model should be a name"),
    ],
)
def test_a_bad_argument_is_named(tune, changed, message):
    with pytest.raises(ValueError, match=message) as raised:
        tune(sizes=[2], **changed)
    assert isinstance(raised.value, KernelwrightError)
