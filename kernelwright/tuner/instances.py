"""From a configuration to its source and its launch, by Kernel Tuner's own rules."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from kernel_tuner import util

from kernelwright.tuner.bench.values import Instance
from kernelwright.tuner.call import Call
from kernelwright.tuner.errors import ArgumentError, blamed_on, named


def threads_per_block(call: Call, configuration: Mapping[str, Any]) -> int:
    return math.prod(_block(call, configuration))


def instance_of(call: Call, configuration: Mapping[str, Any], derived: dict[str, Any] | None = None) -> Instance:
    """What a generator or `problem_size` adds to the parameters is defined too, and is put in `derived`."""
    parameters = dict(configuration)
    block, grid = _block(call, parameters), _grid(call, parameters)

    def prepared(source: Any) -> tuple[str, str]:
        text = text_of(source, parameters)
        with blamed_on("An entry of `defines`" if call.given["defines"] else "A #define", configuration):
            name, text = util.prepare_kernel_string(
                call.name,
                text,
                dict(parameters),
                grid,
                block,
                call.block_size_names,
                call.lang,
                call.given["defines"],
            )
        return name, text

    primary, *others = call.source.kernel_sources
    if not all(isinstance(other, Path) or util.looks_like_a_filename(other) for other in others):
        raise ArgumentError("When passing multiple kernel sources, the secondary entries must be filenames.")
    name, source = prepared(primary)
    if derived is not None:
        derived.update({key: value for key, value in parameters.items() if key not in configuration})
    return Instance(
        name=name,
        source=source,
        block=block,
        grid=grid,
        shared_bytes=_shared_bytes(call, parameters),
        suffix=call.source.get_user_suffix(),
        files={str(other): prepared(other)[1] for other in others},
    )


def text_of(source: Any, configuration: dict[str, Any]) -> str:
    """Of a string, a file or a generator, with no `#define` lines."""
    with blamed_on(named("The code generator", source) if callable(source) else f"Reading {source}", configuration):
        text = util.get_kernel_string(source, configuration)
        if not isinstance(text, str):
            raise TypeError(f"it returned {type(text).__name__}, and not the code as a string")
    return text


def problem_size(call: Call, configuration: dict[str, Any]) -> list[int]:
    """Along x, y and z."""
    given = call.given["problem_size"]
    with blamed_on(named("`problem_size`", given), configuration):
        size = given(configuration) if callable(given) else given
        if size is None or isinstance(size, float):
            raise TypeError(f"it is {size}, but should be an integer, an expression, or a tuple of those")
        if isinstance(size, list | tuple) and len(size) > 3:
            raise ValueError(f"it has {len(size)} dimensions, and at most 3 are possible")
        return [int(extent) for extent in util.get_problem_size(size, configuration)]


def grid_divisors(call: Call, configuration: Mapping[str, Any]) -> list[float]:
    """How much of the problem one block covers, along x, y and z."""
    divisors = []
    for axis, block_name in zip("xyz", call.block_size_names, strict=True):
        given = call.given[f"grid_div_{axis}"]
        with blamed_on(named(f"`grid_div_{axis}`", given), configuration):
            divisors.append(_divisor(configuration.get(block_name, 1) if given is None else given, configuration))
            if not divisors[-1] > 0:
                raise ValueError(f"it is {divisors[-1]:g}, but must be positive")
    return divisors


def _block(call: Call, configuration: Mapping[str, Any]) -> tuple[int, int, int]:
    with blamed_on("Reading the block size", configuration):
        x, y, z = util.get_thread_block_dimensions(configuration, call.block_size_names)
    return x, y, z


def _grid(call: Call, configuration: dict[str, Any]) -> tuple[int, int, int]:
    sizes, divisors = problem_size(call, configuration), grid_divisors(call, configuration)
    x, y, z = (math.ceil(size / divisor) for size, divisor in zip(sizes, divisors, strict=True))
    return x, y, z


def _divisor(given: Any, configuration: Mapping[str, Any]) -> float:
    if isinstance(given, str):
        return float(util.get_problem_size(given, configuration)[0])  # both are expressions of the parameters
    if callable(given):
        return float(given(dict(configuration)))
    return math.prod(_divisor(part, configuration) for part in given) if isinstance(given, Iterable) else float(given)


def _shared_bytes(call: Call, configuration: Mapping[str, Any]) -> int:
    with blamed_on("The size in `smem_args`", configuration):
        return int(util.get_smem_args(call.given["smem_args"] or {}, dict(configuration)).get("size", 0))
