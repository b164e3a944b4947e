"""One configuration of a call, as the problem and the input script that the rest of the product takes."""

from __future__ import annotations

import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from kernelwright.common.files import write_whole
from kernelwright.errors import InputError
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.geometry import AXES, SHARED_BYTES
from kernelwright.kernel.knobs import Value
from kernelwright.kernel.macros import words_in
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.test import Test
from kernelwright.tuner.bench.arguments import Argument, on_host
from kernelwright.tuner.bench.bench import Bench
from kernelwright.tuner.bench.values import Instance
from kernelwright.tuner.call import TuningCall
from kernelwright.tuner.instances import grid_divisors, instance_of, problem_size
from kernelwright.tuner.rows import Row
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.tunable import KernelTest

_SUFFIXES = {"C": ".cpp", "OPENCL": ".cl", "CUDA": ".cu", "NVCUDA": ".cu", "PYCUDA": ".cu", "CUPY": ".cu"}
_DEFINE = re.compile(r"^#define (\w+) ((?:.*\\\n)*.*)\n", re.MULTILINE)
_ATOL, _RTOL = 1e-6, 1e-5
"""Kernel Tuner's defaults. Unless the user chose another `atol`, the gate measures its own tolerance."""
_START = "#line 1\n"
"""Kernel Tuner puts it between its definitions and the user's text."""


def problem_of(call: TuningCall, configuration: Row, folder: Path) -> Problem:
    """The source is written into `folder`, with the configuration's values as its defaults."""
    if call.lang not in _SUFFIXES:
        raise InputError(f"Only C, C++, OpenCL and CUDA can be rewritten, and this is {call.lang}.")
    instance, suffix = instance_of(call, configuration), _SUFFIXES[call.lang]
    if call.lang == "C" and instance.suffix == ".c" and "++" not in (call.given["compiler"] or "g++"):
        suffix = ".c"
    code, path = _whole_source(call, instance), folder / f"kernel{suffix}"
    write_whole(path, code)
    options = [re.sub(r"^-([IL])\s+", r"-\1", flag) for flag in call.given["compiler_options"] or ()]
    flags = re.sub(r"(^|\0)(-[ILD])\0", r"\1\2", "\0".join([*options, f"-I{Path.cwd()}"])).split("\0")
    problem = Problem(path, instance.name, flags=tuple(flags))
    if call.given["answer"] is not None and not call.given["verify"] and call.given["atol"] not in (None, _ATOL):
        problem = replace(problem, rtol=_RTOL, atol=float(call.given["atol"]))
    if call.lang == "C":
        return problem
    stated = {name for name, _ in _DEFINE.findall(code)}
    launch = _launch(call, configuration, instance)
    knobs: dict[str, tuple[Value, ...]] = {name: (value,) for name, value in launch.items() if name not in stated}
    return replace(problem, knobs=knobs, device=str(call.given["device"]) if call.given["device"] else None)


def script_of(call: TuningCall, configuration: Row, signature: Signature, folder: Path) -> Test:
    """It loads the user's arguments, which are saved in `folder`."""
    arguments = [Argument.of(argument, "An argument").stored for argument in call.given["arguments"]]
    constants = {name: on_host(value) for name, value in (call.given["cmem_args"] or {}).items()}
    size = problem_size(call, configuration) if signature.on_device else 1
    test = KernelTest([*arguments, constants], [None] * len(arguments), size).stored(folder)
    script = f"{test.script}*input, constants = input\n"
    if signature.returns is not None:
        script += (
            "\n\ndef observe(*arguments):\n"
            "    # The function returns the time that it took, which is no part of the answer.\n"
            f"    return [arguments[place] for place in {_outputs(call, configuration, arguments)}]\n"
        )
    return replace(test, script=script)


def _outputs(call: TuningCall, configuration: Row, before: list[Array]) -> list[int]:
    """The places of the arrays that one launch changes."""
    instance = instance_of(call, configuration)
    setup = replace(call.setup(), arguments=[array[()] for array in before])
    with closing(Bench(setup, instance)) as bench:
        after = bench.run(instance)
    outputs = [place for place, array in enumerate(before) if array.tobytes() != after[place].tobytes()]
    if not outputs:
        raise InputError(
            "It changes none of its arguments, so there is nothing by which to check a rewrite.",
            "Pass its outputs as arrays that start as zeros.",
        )
    return outputs


def _whole_source(call: TuningCall, instance: Instance) -> str:
    """With the secondary sources in it, and its definitions. A parameter's is a knob."""
    header, body = _split(instance.source)
    for name, text in instance.files.items():
        included = _split(text)[1].replace("\\", r"\\")
        body = re.sub(rf'(?m)^[ \t]*#\s*include\s*["<]{re.escape(name)}[">]', included, body)
    used = words_in(body)

    def kept(definition: re.Match[str]) -> str:
        # It would fix the grid, whatever block a rewrite chose.
        if definition[1].startswith("grid_size_") and definition[1] not in used:
            return ""
        return (
            f"#ifndef {definition[1]}\n{definition[0]}#endif\n" if definition[1] in call.tune_params else definition[0]
        )

    return _DEFINE.sub(kept, header) + body


def _split(prepared: str) -> tuple[str, str]:
    header, found, body = prepared.partition(_START)
    return (header, body) if found else ("", prepared)


def _launch(call: TuningCall, configuration: Row, instance: Instance) -> dict[str, Value]:
    """As launch macros. A grid that follows the block is left to follow it."""
    launch: dict[str, Value] = {SHARED_BYTES: instance.shared_bytes} if instance.shared_bytes else {}
    for axis, threads, divisor in zip(AXES, instance.block, grid_divisors(call, configuration), strict=True):
        if threads > 1 or axis == "x":
            launch[f"block_size_{axis}"] = threads
        if divisor != threads:
            launch[f"grid_div_{axis}"] = int(divisor)
    return launch
