"""One test of a module: where its inputs come from, what they cost, and the sizes that this machine can bear."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from kernelwright.devices.cpu.facts import memory_bytes
from kernelwright.devices.torch.values import Values
from kernelwright.errors import CandidateError, InputError, OriginalError, ScriptError
from kernelwright.kernel.python.reading import kinds
from kernelwright.kernel.python.sizes import sizes_of, sizes_read_by_model
from kernelwright.kernel.test import Test
from kernelwright.verify.modules.cases import Instance
from kernelwright.verify.modules.oracle import ModuleOracle
from kernelwright.verify.modules.sizing import Estimate, Sizes, Sizing, budgets_for

OWN_SCRIPT = "input = get_inputs()\n"
"""Stands for the problem's own inputs."""
_WORK_OF_AN_ELEMENT = 20
"""Reading or writing one takes as long as this many operations of a matrix product."""
_WORK_OF_AN_OPERATOR = 50_000
_UNSEEN_PASSES = 3
"""Over its tensors, where the meta device cannot follow the original."""
_USES_NUMPY = re.compile(r"\b(?:rng|np|numpy)\.")


class Subject:
    """Raises ScriptError or OriginalError where the original cannot serve with this test."""

    def __init__(self, test: Test, oracle: ModuleOracle) -> None:
        self.test, self.oracle, self._kernel = test, oracle, oracle.kernel
        self.budgets = budgets_for(oracle.device.kind, oracle.device.limits.memory_mb)
        self.is_own = test.script == OWN_SCRIPT
        self.timed_shapes: list[Sizes] = []
        """Empty unless a `dim` lists several."""
        self._largest, self._device, self._is_opaque = 0, "meta", bool(kinds(self._kernel.code) & {"triton", "cpp"})
        oracle.lend_files(test)
        try:
            oracle.loaded({})
        except CandidateError as error:
            raise OriginalError(f"{self._kernel.source.path} cannot be loaded. {error.message}") from None
        try:
            self.sizing = self._sizing()
            self.nominal = self.sizing.nominal(self.budgets)
        except CandidateError as error:
            raise self.unusable(error) from None
        self._require_room()

    @property
    def shrunk(self) -> dict[str, tuple[int, int]]:
        """Each size as it is written, and as it is checked."""
        written = self.sizing.written
        return {label: (written[label], size) for label, size in self.nominal.items() if size != written[label]}

    def inputs(self, sizes: Sizes, seed: int) -> tuple[Values, set[str]]:
        """And the positions of those that are fixed."""
        made = self.oracle.ask("inputs", sizes, seed=seed, script=self._script(sizes))
        return made["inputs"], set(map(str, made["fixed"]))

    def instance(self, sizes: Sizes, seed: int, spread: str) -> Instance:
        made = self.oracle.ask("settings", sizes, entry=self._kernel.name, seed=seed, spread=spread)
        return Instance(made["init"], made["state"], seed, self._read_by_model(sizes), bool(made["has_modes"]))

    def instance_key(self, sizes: Sizes) -> Hashable:
        """Equal for sizes that one instance can serve."""
        estimate = self.sizing.estimate(sizes)
        return estimate.init, estimate.state, tuple(self._read_by_model(sizes).values())

    def unusable(self, error: CandidateError) -> InputError:
        """For a failure to make the inputs or the module, or to follow it on the meta device."""
        if self.is_own:
            said = f"{self._kernel.source.path}: a first run of it failed. {error.message}"
            return OriginalError(said, "Fix it so that Model(*get_init_inputs())(*get_inputs()) runs.")
        return ScriptError(f"{self.test.path or self.test.name}: {error.message}")

    def _read_by_model(self, sizes: Sizes) -> Sizes:
        read = sizes_read_by_model(self._kernel.code, self._kernel.name)
        return {label: size for label, size in sizes.items() if label in read}

    def _script(self, sizes: Sizes) -> dict[str, Any] | None:
        test = self.test
        if self.is_own:
            return None
        script = {"text": test.script, "name": test.path or test.name, "is_users": test.origin != "model"}
        return script | {"sizes": list(sizes.values()), "largest": self._largest}

    def _sizing(self) -> Sizing:
        allocates = not self.is_own and bool(_USES_NUMPY.search(self.test.script))
        if self.is_own:
            written = sizes_of(self._kernel.code)
        else:
            found = self.oracle.ask("written_sizes", {}, script=self._script({}))
            written, self._largest = {f"dim {n}": size for n, size in enumerate(found["sizes"], 1)}, found["largest"]
            self.timed_shapes = [dict(zip(written, sizes, strict=False)) for sizes in found["timed"]]
        trial = {label: min(size, 16) for label, size in written.items()} if allocates else written
        failed = self._metered(trial, forward=True, strict=self.is_own)["failed"]
        self._is_opaque |= bool(failed)
        self._device = "cpu" if failed == "making" else "meta"
        return Sizing(written, self._estimate, allocates or failed == "making", not self.is_own)

    def _metered(self, sizes: Sizes, forward: bool, strict: bool = False) -> dict[str, Any]:
        options = {"device": self._device, "forward": forward and not self._is_opaque, "strict": strict}
        return self.oracle.ask("estimate", sizes, entry=self._kernel.name, script=self._script(sizes), **options)

    def _estimate(self, sizes: Sizes, forward: bool) -> Estimate:
        try:
            found = self._metered(sizes, forward)
        except CandidateError:  # its own top level may assert something of the sizes
            return Estimate(False, 0, 0)
        work = found["flops"] + _WORK_OF_AN_ELEMENT * max(found["traffic"], found["elements"])
        work += _WORK_OF_AN_OPERATOR * found["operators"]
        nbytes, is_valid = found["bytes"] + found["largest"], not found["failed"]
        if self._is_opaque:
            multiplies = not self.is_own and re.search(r"\bdot\(|matmul| @ ", self._kernel.code)
            work = _UNSEEN_PASSES * work + (2 * math.prod(sizes.values()) if multiplies else 0)
            nbytes, is_valid = _UNSEEN_PASSES * nbytes, found["failed"] != "making"
        inputs, state = (tuple(map(tuple, found[key])) for key in ("inputs", "state"))
        estimate = Estimate(is_valid, work, nbytes, inputs, state, found["init"])
        if self._is_opaque and self.is_own and forward and is_valid and self.budgets.cut.holds(estimate):
            return replace(estimate, is_valid=self._runs(sizes))
        return estimate

    def _runs(self, sizes: Sizes) -> bool:
        try:
            self.oracle.answer(sizes, self.instance(sizes, 0, "none"), self.inputs(sizes, 0)[0], 0)
        except CandidateError:
            return False
        return True

    def _require_room(self) -> None:
        estimate, most = self.sizing.estimate(self.nominal), self.budgets.most
        if most.holds(estimate):
            return
        path, need = self._kernel.source.path, f"about {estimate.work:.1g} operations"
        hint = "Give its sizes names at the top of the file, or make them smaller."
        if estimate.nbytes > most.nbytes:
            need = f"{estimate.nbytes / 2**20:,.0f} MB of tensors, and {most.nbytes / 2**20:,.0f} MB fit"
            if (enough := math.ceil(3 * estimate.nbytes / 2**30) * 2**30) <= memory_bytes():
                hint = f"{hint[:-1]}, or raise --memory-mb to {enough // 2**20}."
        at = ", ".join(f"{label}={size}" for label, (_, size) in self.shrunk.items())
        raise OriginalError(
            f"{path} is too large for this machine, and cannot be shrunk{f' further than {at}' if at else ''}: "
            f"a call needs {need}.",
            hint,
        )
