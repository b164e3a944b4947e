"""What can be known at the start costs no model call and no sweep."""

import os
import resource
import subprocess
import sys

import pytest
from support import ROOT, SCALE, SCALE_INPUTS, ScriptedModel, invoke

from kernelwright import KernelwrightError, check
from kernelwright.common.limits import DEFAULTS


@pytest.fixture
def refusal(write, tmp_path, monkeypatch):
    """What `tune` says, which must not have asked the model."""
    monkeypatch.chdir(tmp_path)
    write("scale.c", SCALE)
    write("large.py", SCALE_INPUTS.replace("5000", "10**8"))
    model = ScriptedModel(tmp_path, "No.")

    def tune(*options):
        done = invoke("tune", "scale.c", "--model", model.name, *options)
        assert (done.exit_code, model.prompts) == (2, []), done.stderr
        return done.stderr

    return tune


@pytest.mark.parametrize("value", ["1e6", "0", "-5"])
@pytest.mark.parametrize("name", DEFAULTS)
def test_a_malformed_limit(refusal, monkeypatch, name, value):
    monkeypatch.setenv(f"KERNELWRIGHT_MAX_{name}", value)
    assert f"KERNELWRIGHT_MAX_{name} must be a whole number" in refusal()


def test_limits_may_be_set_out_of_reach(write, monkeypatch):
    for name in DEFAULTS:
        monkeypatch.setenv(f"KERNELWRIGHT_MAX_{name}", "9" * 30)
    scale = write("scale.c", SCALE)
    assert check(scale, scale, write("inputs.py", SCALE_INPUTS)).accepted


@pytest.mark.parametrize("flag", ["-lnowhere", "-fnothing"])
def test_an_original_that_does_not_build(refusal, flag):
    assert "scale.c cannot be used" in refusal(f"--flag={flag}")


@pytest.mark.soak
@pytest.mark.usefixtures("cli")
def test_a_kernel_that_fits_no_prompt(refusal, monkeypatch):
    monkeypatch.setenv("KERNELWRIGHT_MAX_PROMPT_CHARACTERS", "50")
    assert "KERNELWRIGHT_MAX_PROMPT_CHARACTERS" in refusal()


@pytest.mark.soak
@pytest.mark.usefixtures("cli")
def test_sizes_beyond_the_memory_limit(refusal):
    assert "--memory-mb" in refusal("--inputs", "large.py", "--memory-mb", "200")


@pytest.mark.parametrize("option", [{"memory_mb": 0}, {"seed": -1}])
def test_the_library_refuses_what_the_command_line_does(write, option):
    with pytest.raises(KernelwrightError, match="must be a positive number"):
        check(write("scale.c", SCALE), "scale.c", **option)


@pytest.mark.parametrize(
    ("kind", "value", "option"), [(resource.RLIMIT_NOFILE, 64, "-n"), (resource.RLIMIT_FSIZE, 2**20, "-f")]
)
def test_a_low_ulimit_is_not_blamed_on_the_kernel(write, kind, value, option):
    scale = write("scale.c", SCALE)
    done = subprocess.run(
        [sys.executable, "-m", "kernelwright", "check", scale, scale],
        preexec_fn=lambda: resource.setrlimit(kind, (value, value)),
        env={**os.environ, "PYTHONPATH": ROOT}, capture_output=True, text=True, check=False,
    )  # fmt: skip
    assert done.returncode == 2
    assert f"Raise it, as with: ulimit {option} " in done.stderr
