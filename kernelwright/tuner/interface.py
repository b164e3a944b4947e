"""The two functions, with the signatures of Kernel Tuner 1.5."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from os import PathLike
from typing import TYPE_CHECKING, Any

from kernelwright.common.disk import disk_errors
from kernelwright.common.limits import require_sound_limits
from kernelwright.errors import CandidateError
from kernelwright.tuner.bench.bench import Bench
from kernelwright.tuner.bench.values import CannotRunError
from kernelwright.tuner.call import Call, TuningCall
from kernelwright.tuner.errors import KernelFailedError, described
from kernelwright.tuner.fallback import hand_over, require_ours
from kernelwright.tuner.instances import instance_of, threads_per_block
from kernelwright.tuner.rows import Row
from kernelwright.tuner.search import Search

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


class _Default(int):
    """A number that can be told from the same one, given."""


_SEVEN = _Default(7)


def tune_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    tune_params: Mapping[str, Any],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    restrictions: Any = None,
    answer: Any = None,
    atol: float = 1e-6,
    verify: Callable[..., Any] | None = None,
    verbose: bool = False,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: Mapping[str, Any] | None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    log: int | None = None,
    iterations: int = _SEVEN,
    block_size_names: list[str] | None = None,
    quiet: bool = False,
    strategy: Any = None,
    strategy_options: Mapping[str, Any] | None = None,
    cache: str | PathLike[str] | None = None,
    metrics: Mapping[str, Any] | None = None,
    simulation_mode: bool | None = None,
    parallel: bool | int | None = None,
    observers: Sequence[Any] | None = None,
    objective: str | list[str] | None = None,
    objective_higher_is_better: bool | list[bool] | None = None,
    objectives: Mapping[str, bool] | None = None,
    seed: int | None = None,
    *,
    model: str | BaseChatModel | None = None,
    track: bool = False,
    price: Sequence[float] | None = None,
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Tunes a kernel as `kernel_tuner.tune_kernel` does, and returns its rows and its `env`.

    Kernels are built in parallel and run in a sandbox. A crash, a hang, a compile error or a wrong answer is one
    failed row. The leaders are timed again before one of them becomes `env["best_config"]`.

    Unless `iterations` is given, a plain loser gets fewer launches, and its time may be a `LowerBound`.

    `model` has the best configuration rewritten, and `env["rewrite"]` says how that went. It is a name as on the
    command line, or a LangChain chat model. `track` logs all to MLflow, and gives `env["mlflow_run_id"]`.
    `price` is the model's, in dollars per million tokens: input, output, and optionally cached input.
    """
    given = dict(locals()) | {"iterations": int(iterations)}
    del given["model"], given["track"], given["price"]
    require_sound_limits()

    def sweep() -> tuple[list[Row], dict[str, Any]]:
        try:
            require_ours(given)
            return Search(TuningCall(given), None if iterations is _SEVEN else int(iterations)).run()
        except CannotRunError as error:
            reason = error
        results, env = hand_over("tune_kernel", given, reason)
        return results, env

    with disk_errors():
        if model is None and not track:
            return sweep()
        from kernelwright.tuner.extras import with_extras  # the whole engine, which a plain sweep can do without

        return with_extras(sweep, given, model, track, price)


def run_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    params: Mapping[str, Any],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: Mapping[str, Any] | None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    block_size_names: list[str] | None = None,
    quiet: bool = False,
    log: int | None = None,
) -> list[Any]:
    """Runs a kernel once in a sandbox, as `kernel_tuner.run_kernel` does, and returns the arguments afterwards."""
    given = dict(locals())
    require_sound_limits()
    try:
        require_ours(given)
        with disk_errors():
            return _run_once(Call(given), params)
    except CannotRunError as error:
        reason = error
    return list(hand_over("run_kernel", given, reason))


def _run_once(call: Call, params: Mapping[str, Any]) -> list[Any]:
    instance = instance_of(call, params)
    with closing(Bench(call.setup(), instance)) as bench:
        if not call.quiet:
            print(f"Using: {bench.name}")
        try:
            if (threads := threads_per_block(call, params)) > bench.max_threads:
                limit = f"too many threads per block: {threads}, where the device allows {bench.max_threads}."
                raise CandidateError("bad_knobs", limit)
            return bench.run(instance)
        except CandidateError as error:
            where = f" for {described(params)}" if params else ""
            raise KernelFailedError(error.reason, f"{call.name} failed{where}: {error}") from None
