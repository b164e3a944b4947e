"""Runs the original kernel, and its wider and reordered builds, in workers that no candidate shares."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace

from kernelwright.backends.arena import Arena, Placement
from kernelwright.backends.base import Backend, Build, Flavour, OutOfBoundsError
from kernelwright.errors import CandidateError, SourceError
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.signature import Signature
from kernelwright.verify.compare import same_bytes
from kernelwright.verify.widen import widen, widen_for_device, widen_name


def with_names(error: CandidateError, signature: Signature) -> CandidateError:
    """A worker knows arguments by position; people know them by name."""
    if isinstance(error, OutOfBoundsError):
        return CandidateError(error.reason, f"It wrote {error.side} of '{signature.slots[error.slot].name}'.")
    return error


class Original:
    def __init__(self, kernel: Kernel, backend: Backend) -> None:
        self.kernel, self._backend = kernel, backend
        try:
            self.build = backend.build(kernel, kernel.code)
        except CandidateError as error:
            raise SourceError(f"{kernel.source.path} cannot be used. {error}") from None
        self.has_repeated = False
        """Whether it has agreed with itself at a nominal size. Showing that once is enough."""
        self._arena = Arena()
        self._worker = backend.worker(self._arena)
        self._variant_worker = backend.worker(self._arena)

    def answer(self, inputs: Sequence[Array], seconds: float) -> tuple[list[Array], float]:
        """The arguments after a launch, and its time. An unchanged argument is the input itself."""
        try:
            launch = self._worker.launch(self.build, [inputs], Placement.END_GUARDED, seconds)
        except CandidateError as error:
            raise with_names(error, self.kernel.signature) from None
        return _kept(inputs, launch.outputs[0]), launch.seconds

    @property
    def has_wider_build(self) -> bool:
        return self._wider is not None

    def wider_answer(self, inputs: Sequence[Array], wanted: Sequence[int], seconds: float) -> dict[int, Array] | None:
        """The slots in `wanted`, computed in wider precision. None if that cannot be done."""
        if self._wider is None:
            return None
        signature, build = self._wider
        widened = [array.astype(slot.dtype, copy=False) for array, slot in zip(inputs, signature.slots, strict=True)]
        return self._variant_answer(build, widened, wanted, seconds)

    def reordered_answer(
        self, inputs: Sequence[Array], wanted: Sequence[int], seconds: float
    ) -> dict[int, Array] | None:
        try:
            build = self._backend.build(self.kernel, self.kernel.code, Flavour.REORDERED)
        except CandidateError:
            return None
        return self._variant_answer(build, inputs, wanted, seconds)

    def close(self) -> None:
        self._worker.close()
        self._variant_worker.close()
        self._arena.close()

    def _variant_answer(
        self, build: Build, inputs: Sequence[Array], wanted: Sequence[int], seconds: float
    ) -> dict[int, Array] | None:
        try:
            outputs = self._variant_worker.launch(build, [inputs], Placement.END_GUARDED, seconds).outputs[0]
        except CandidateError:
            return None
        return {slot: outputs[slot].copy() for slot in wanted}

    @functools.cached_property
    def _wider(self) -> tuple[Signature, Build] | None:
        code = (widen_for_device if self.kernel.signature.on_device else widen)(self.kernel.code, self.kernel.signature)
        if code is None:
            return None
        source = replace(self.kernel.source, text=code)
        try:
            signature = self._backend.describe(source, widen_name(self.kernel.name))
            return signature, self._backend.build(Kernel(source, signature), code, Flavour.WIDER)
        except (CandidateError, SourceError):
            return None


def _kept(inputs: Sequence[Array], outputs: Sequence[Array]) -> list[Array]:
    pairs = zip(inputs, outputs, strict=True)
    return [before if not before.ndim or same_bytes(before, after) else _exact_copy(after) for before, after in pairs]


def _exact_copy(array: Array) -> Array:
    """numpy's own copy leaves out a struct's padding, which would spoil comparisons of bytes."""
    return array.reshape(-1).view("u1").copy().view(array.dtype).reshape(array.shape)
