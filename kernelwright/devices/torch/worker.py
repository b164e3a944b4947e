"""The supervisor's side of service.py: one confined process that holds one model."""

from __future__ import annotations

import ast
import functools
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

from kernelwright.devices.base import Timing, impossible_time
from kernelwright.devices.torch import failures
from kernelwright.devices.torch.exchange import Exchange, bytes_of, distrusting, layout_of
from kernelwright.devices.torch.trees import unflatten
from kernelwright.devices.torch.values import Values
from kernelwright.errors import CandidateError
from kernelwright.sandbox.job import garbled
from kernelwright.sandbox.policy import MIB
from kernelwright.sandbox.remote import SETUP_SECONDS, Remote, printable

if TYPE_CHECKING:
    from kernelwright.devices.torch.device import TorchDevice

Mode = Literal["native", "wide", "compiled"]

_TORCH_COMPILE_SECONDS, _TRITON_SECONDS = 600.0, 120.0
"""What a worker that compiles in its own process may spend beyond its timeouts, in all."""
_PYTORCH_BYTES = {"cpu": 512 * MIB, "virtual": 768 * MIB, "cuda": 4096 * MIB}
_COPIES_LENT = 3
"""The inputs, outputs of their size, and one temporary do not count against the limit on memory."""
_OBSERVED_SECONDS, _OBSERVING_COST = 0.03, 4
_MAX_OBSERVED_BATCHES, _MAX_OBSERVED_CALLS, _MAX_OBSERVED_BYTES = 6, 64, 32 * MIB
_DRAWN_TYPES = ("float16", "bfloat16", "float32", "float64")
_NOTHING = Values({})


@dataclass(frozen=True)
class Call:
    """One call of a model or function."""

    outputs: Values
    inputs_after: Values
    """A dict of the inputs that it changed, under their names in `Values.named`."""
    state_after: Values
    """Likewise the tensors of the model that differ from what was built. Timed calls do not look."""
    timing: Timing
    own_share: float | None = None
    """Of its time, in kernels of its own. On the virtual GPU, of the bytes of the tensors that it works on."""
    flops: int | None = None
    """Of PyTorch's matrix products, convolutions and attention."""
    bytes_moved: int | None = None
    """Each input, parameter and output once."""
    on_host: tuple[str, ...] = ()
    """On a GPU, the names of the outputs that are not on it."""
    views: tuple[str, ...] = ()
    """The names of the outputs that share an input's memory."""
    packed: tuple[str, ...] = ()
    """The names of the outputs whose layout is not strided, such as sparse ones. Their values arrive dense."""


class TorchWorker:
    """The process is frozen except while it serves a request.

    Every failure is a CandidateError. The process outlives a plain exception in the code, and no other failure.
    """

    def __init__(self, device: TorchDevice, is_original: bool, switches: Mapping[str, Any]) -> None:
        self.device, self._is_original = device, is_original
        self.switches = dict(switches)
        """The settings of precision and threads that differ from PyTorch's defaults. An original may change them."""
        self._code = self._path = ""
        self._digests: dict[str, int] = {}
        self._is_wide = False
        self._state_bytes = self._given_bytes = self._lent_bytes = 0
        self._spare_seconds = 0.0
        self._start(compiles=False, has_cache=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_alive(self) -> bool:
        return self._remote.is_alive

    def load(self, code: str, path: str, timeout: float = SETUP_SECONDS) -> None:
        """Imports `code` as a module, in place of any earlier one. Messages call it `path`."""
        self._code, self._path = code, str(path)
        if not self._compiles and self.device.can_time and _uses_compiler(code):
            self._restart_for_compiler(has_cache=False)
        if self._compiles or self.device.kind == "cuda":
            self._spare_seconds = _TORCH_COMPILE_SECONDS if self._compiles else _TRITON_SECONDS
        with self._serving():
            self._request("load", timeout, code=code, path=self._path)

    def build(
        self,
        entry: str,
        init: Values,
        seed: int,
        state: Values | None = None,
        mode: Mode = "native",
        reading: int = 0,
        training: bool = False,
        timeout: float = SETUP_SECONDS,
    ) -> dict[str, Any]:
        """Makes the model, in place of any earlier one, by state.py's `construct`, and returns its report."""
        if mode == "compiled" and not (self._compiles and self._has_cache == self._is_original):
            self._restart_for_compiler(has_cache=self._is_original)
            self.load(self._code, self._path, timeout)
        self._is_wide = mode == "wide"
        recipe = {"entry": entry, "seed": int(seed), "mode": mode, "reading": reading, "training": training}
        with self._serving():
            self._given_bytes = 0
            self._send({"init": init, "state": Values(None) if state is None else state})
            self._given_bytes = 0 if state is None else state.nbytes
            report = dict(self._request("build", timeout, **recipe)["report"])
            tensors = self._state()
            self._digests = {name: self._exchange.digest(tensor) for name, tensor in tensors.items()}
            self._state_bytes = sum(map(bytes_of, tensors.values()))
            return report

    def call(self, inputs: Values, seed: int, timeout: float, observe: bool = False) -> Call:
        """A checked call of `model(*inputs)`. Filling its allocations with junk is part of its time."""
        with self._serving():
            (call,) = self._run([inputs], [seed], timeout)
            call = replace(call, state_after=self._changed_state())
            return self._observed(call, inputs, seed, timeout) if observe else call

    def timed_calls(
        self, sets: Sequence[Values], seeds: Sequence[int], timeout: float, warm_ups: int = 0
    ) -> list[Call]:
        """One call for each set, back to back. All share one timing, which leaves out the first `warm_ups`.

        Memory is readied for what the worker's last call needed, so make one call first. The caller holds the lock.
        """
        with self._serving():
            calls = self._run(sets, seeds, timeout, is_timed=True, warm_ups=warm_ups)
            self._request("rest", SETUP_SECONDS)
            return calls

    def ask(
        self, do: str, trees: Mapping[str, Values] | None = None, timeout: float = SETUP_SECONDS, **arguments: object
    ) -> tuple[dict[str, Any], dict[str, Values]]:
        """Calls `do(scope, **trees, **arguments)` of cases.py, with the globals of what was loaded.

        That returns a dict of JSON, and a dict of trees. `module.do` names a function of a neighbour of cases.py.
        """
        with self._serving():
            self._send(trees or {})
            reply = self._request("ask", timeout, name=do, plain=arguments)
            answers = {name: Values(tree) for name, tree in self._read(reply["answers"]).tree.items()}
            self._request("rest", SETUP_SECONDS)
            return dict(reply["said"]), answers

    def describe_gpu(self) -> dict[str, str]:
        with self._serving():
            return dict(self._request("describe_gpu", SETUP_SECONDS)["gpu"])

    def close(self) -> None:
        self._remote.close()
        self._exchange.close()

    def _start(self, compiles: bool, has_cache: bool) -> None:
        self._compiles, self._has_cache, self._exchange = compiles, has_cache, Exchange()
        self._ended: BaseException = CandidateError("crash", "Its worker has ended.")
        try:
            self._remote: Remote = self.device.start(self._exchange.fd, has_cache)
        except BaseException:
            self._exchange.close()
            raise
        self._remote.call_back = self._serve
        self._lend(0)
        with self._serving():
            cache = self.device.compile_cache if has_cache else self._remote.job.scratch / "inductor"
            folders = {"compile_cache": str(cache), "builds": str(self.device.builds)}
            self._request("open", SETUP_SECONDS, wanted=self.switches, is_original=self._is_original, **folders)

    def _restart_for_compiler(self, has_cache: bool) -> None:
        """A sandbox can never gain the right to a cache, and the parent's imports serve every later worker."""
        self.close()
        self.device.prepare_compiler()
        self._start(compiles=True, has_cache=has_cache)

    def _observed(self, call: Call, inputs: Values, seed: int, timeout: float) -> Call:
        """By further calls, so that observing disturbs no result."""
        self._observe("operators")
        counts = self._run([inputs], [seed], _OBSERVING_COST * timeout)[0].timing.counts
        operators = self._observe("time" if self.device.can_time else "nothing")
        own, others = counts.get("bytes_loaded", 0) + counts.get("bytes_stored", 0), operators["bytes"]
        if self.device.can_time:
            seconds, copies = list[float](), 1
            for _ in range(_MAX_OBSERVED_BATCHES):
                batch = self._run([inputs] * copies, [seed] * copies, copies * _OBSERVING_COST * timeout, is_timed=True)
                seconds += batch[0].timing.each
                # A call that the machine held up gives few samples, however long it took.
                if (len(seconds) - 1) * min(seconds) >= _OBSERVED_SECONDS:
                    break
                fitting = _MAX_OBSERVED_BYTES // (inputs.nbytes + call.outputs.nbytes + 1)
                copies = max(1, min(_MAX_OBSERVED_CALLS, fitting, int(_OBSERVED_SECONDS / max(min(seconds), 1e-9))))
            shares = self._observe("nothing")
            own, others = shares["own"], shares["others"]
        self._request("rest", SETUP_SECONDS)
        moved = inputs.nbytes + self._state_bytes + call.outputs.nbytes
        call = replace(call, timing=replace(call.timing, counts=counts))  # only an observed call's traffic is counted
        return replace(call, own_share=own / max(own + others, 1), flops=operators["flops"], bytes_moved=moved)

    def _observe(self, what: str) -> dict[str, int]:
        report = self._request("observe", SETUP_SECONDS, what=what)["report"]
        return {name: max(0, int(count)) for name, count in report.items()}

    def _run(
        self, sets: Sequence[Values], seeds: Sequence[int], timeout: float, is_timed: bool = False, warm_ups: int = 0
    ) -> list[Call]:
        floats = (array.dtype.name for array in sets[0].arrays if array.dtype.name in _DRAWN_TYPES)
        narrow = next(floats, "float32")
        # The data arrives only once the worker is frozen, so that nothing can work on it before our clock starts.
        self._send({"sets": Values([self._as_sent(inputs).tree for inputs in sets])}, len(sets) if is_timed else 0)
        ran = self._request("run", timeout, seeds=list(map(int, seeds)), narrow=narrow)
        elapsed, printed = self._remote.seconds, self._remote.job.output
        # And the results are taken before it thaws, so that nothing can work on them after our clock stops.
        if len(ran["outputs"]) != len(sets):
            raise garbled()
        changed = [self._changed(*pair) for pair in zip(sets, ran["inputs"], strict=True)]
        outputs = [self._exchange.read(description, self._max_bytes // len(sets)) for description in ran["outputs"]]
        end = self._request("inspect", SETUP_SECONDS, waits=not is_timed)
        if end["has_threads"] and not all(map(self._still_holds, ran["outputs"], outputs)):
            raise failures.hidden_work()
        each, whole = [int(ns) / 1e9 for ns in ran["each"]], int(ran["whole"]) / 1e9
        if len(each) != len(sets) or min(each) < 0 or not sum(each) <= whole + 1e-9 <= 1.01 * elapsed:
            raise impossible_time()
        seconds = max(sum(each[warm_ups:]), 1e-9) / len(each[warm_ups:])
        timing = Timing(
            seconds,
            elapsed - len(each) * seconds,  # so that work done ahead, in a warm-up, is unexplained too
            int(ran["cpu"]) / 1e9 / max(whole, 1e-9),
            findings=tuple(map(printable, end["findings"])),
            counts={str(name): int(count) for name, count in end["counts"].items()},
            causes=tuple(map(printable, end["causes"])),
            each=tuple(each[warm_ups:]),
            printed=failures.without_stacks(printed),
        )
        on_host, views, packed = (tuple(map(printable, end[key])) for key in ("on_host", "views", "packed"))
        pairs = zip(outputs, changed, strict=True)
        return [Call(*pair, _NOTHING, timing, on_host=on_host, views=views, packed=packed) for pair in pairs]

    def _as_sent(self, inputs: Values) -> Values:
        """A wide copy is made again when it is needed, so that it and the wide outputs are never held together."""
        return inputs.widened() if self._is_wide else inputs

    def _changed(self, inputs: Values, tensors: Any) -> Values:
        pairs = zip(self._as_sent(inputs).named().items(), tensors, strict=True)
        changed = {name: tensor for (name, array), tensor in pairs if not self._exchange.holds(tensor, array)}
        return self._read_named(changed)

    def _changed_state(self) -> Values:
        tensors = self._state()
        changed = {name: one for name, one in tensors.items() if self._digests.get(name) != self._exchange.digest(one)}
        return self._read_named(changed)

    def _still_holds(self, description: Any, values: Values) -> bool:
        return all(map(self._exchange.holds, description[1], values.arrays))

    def _state(self) -> dict[str, Any]:
        """Where each of its tensors lies."""
        return dict(unflatten(*self._request("rest", SETUP_SECONDS, with_state=True)["state"]))

    def _read_named(self, tensors: Mapping[str, Any]) -> Values:
        return self._read([["dict", *([name, ["tensor"]] for name in tensors)], list(tensors.values())])

    def _read(self, description: Any) -> Values:
        return self._exchange.read(description, self._max_bytes)

    @property
    def _max_bytes(self) -> int:
        return self.device.limits.memory_mb * MIB + self._lent_bytes

    def _lend(self, nbytes: int) -> None:
        self._lent_bytes = max(self._lent_bytes, _COPIES_LENT * (nbytes + self._given_bytes))
        job = self._remote.job
        job.shared_bytes = _PYTORCH_BYTES[self.device.kind] + self._lent_bytes
        job.also_enforce = functools.partial(self._exchange.require_within, self._max_bytes + job.shared_bytes)

    def _send(self, given: Mapping[str, Values], timed_calls: int = 0) -> None:
        """The worker keeps them for its next request, and readies memory for so many `timed_calls`."""
        values = Values({name: one.tree for name, one in given.items()})
        self._lend(values.nbytes)
        layouts = [layout_of(array) for array in values.arrays]
        tree = {"structure": values.structure, "layouts": layouts}
        reply = self._request("receive", SETUP_SECONDS, **tree, timed_calls=timed_calls)
        for array, offset in zip(values.arrays, reply["offsets"], strict=True):
            self._exchange.write(array, offset)

    def _request(self, do: str, timeout: float, /, **arguments: object) -> dict[str, Any]:
        allowed, started = timeout + self._spare_seconds, time.monotonic()
        try:
            reply = self._remote.ask(do, allowed, seconds=allowed, max_bytes=self._max_bytes, **arguments)
        except CandidateError as error:
            raise failures.explained(error, self._remote.job.output, self._code, self._path) from None
        self._spare_seconds = max(0.0, self._spare_seconds - max(0.0, time.monotonic() - started - timeout))
        if "failure" in reply:
            raise failures.reported(**reply["failure"], code=self._code, path=self._path)
        if "switches" in reply:
            if reply["changes"] and not self._is_original:
                raise failures.switched(reply["changes"])
            self.switches = dict(reply["switches"])
        return reply

    def _serve(self, message: Any) -> dict[str, Any]:
        with distrusting():
            builder, arguments = self.device.builders[message["kind"]], dict(message["arguments"])
            return builder(**arguments)

    @contextmanager
    def _serving(self) -> Iterator[None]:
        if not self.is_alive:
            raise self._ended
        try:
            with distrusting():
                yield
        except failures.RaisedError:
            raise
        except BaseException as error:
            if isinstance(error, CandidateError):
                self._ended = error
            self.close()
            raise


def _uses_compiler(code: str) -> bool:
    """Whether it names `torch.compile`, or a module's `compile`."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    owners = [node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr == "compile"]
    imported = [name.name for node in nodes if isinstance(node, ast.ImportFrom) for name in node.names]
    return "compile" in imported or any(getattr(owner, "id", "") not in ("re", "triton") for owner in owners)
