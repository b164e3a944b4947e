"""A caller's numpy, cupy and torch arguments as plain bytes on the host, and back."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelwright.devices import host_memory
from kernelwright.kernel.dtypes import Array, DType
from kernelwright.tuner.bench.values import CannotRunError

_NOT_IN_NUMPY = ("bfloat16", "float8_")


@dataclass(frozen=True)
class Argument:
    """One argument. The caller's own is only ever read."""

    given: Any
    stored: Array
    """Contiguous, with its axes in the order in which they lie in memory. A scalar has none."""
    axes: tuple[int, ...]

    @classmethod
    def of(cls, given: Any, name: str) -> Argument:
        if isinstance(given, np.generic):
            return cls(given, np.asarray(given), ())
        if isinstance(given, int | float | complex | str | list | tuple | None):
            raise TypeError(
                f"{name} is of type {type(given).__name__}, which does not say how it is passed. "
                "Give an array or a numpy scalar, such as np.int32(n)."
            )
        if not (isinstance(given, np.ndarray) or is_tensor(given) or is_cupy(given)):
            raise CannotRunError(f"an argument of type {type(given).__name__}")
        array = on_host(given)
        if array.dtype.hasobject:
            raise TypeError(f"{name} holds Python objects. Give it a numeric dtype.")
        # A kernel gets a Fortran-ordered or transposed array as it lies, and one with gaps in C's order.
        axes = tuple(sorted(range(array.ndim), key=lambda axis: -array.strides[axis]))
        if array.flags.c_contiguous or not array.transpose(axes).flags.c_contiguous:
            axes = tuple(range(array.ndim))
        return cls(given, np.ascontiguousarray(array.transpose(axes)), axes)

    @property
    def is_array(self) -> bool:
        return bool(self.stored.ndim)

    @property
    def flat(self) -> Array:
        return self.stored.reshape(-1) if self.is_array else self.stored

    def shaped(self, flat: Array) -> Array:
        """A view of what a launch left in it, indexed as the caller's is."""
        return flat.reshape(self.stored.shape if self.axes else ()).transpose(np.argsort(self.axes))

    def copied(self, flat: Array) -> Array:
        return self.shaped(host_memory.copy_of(flat))

    def returned(self, flat: Array) -> Any:
        """As `run_kernel` gives it: a tensor on the processor for a tensor, and else of the caller's kind."""
        if not self.is_array:
            return self.given
        array = self.copied(flat)
        if is_tensor(self.given):
            torch = importlib.import_module("torch")
            if array.dtype.name.startswith(_NOT_IN_NUMPY):
                return torch.from_numpy(array.view(f"i{array.itemsize}")).view(self.given.dtype)
            return torch.from_numpy(array)
        return importlib.import_module("cupy").asarray(array) if is_cupy(self.given) else array


def is_tensor(value: Any) -> bool:
    return _is_from(value, "torch", "Tensor")


def is_cupy(value: Any) -> bool:
    return _is_from(value, "cupy", "ndarray")


def on_host(value: Any) -> Array:
    """With no copy of what is there already."""
    if is_cupy(value):
        return np.asarray(value.get(order="A"))
    if not is_tensor(value):
        return np.asarray(value)
    tensor, name = value.detach().cpu(), str(value.dtype).removeprefix("torch.")
    if not name.startswith(_NOT_IN_NUMPY):
        return np.asarray(tensor.numpy())
    dtype: DType = np.dtype(getattr(importlib.import_module("ml_dtypes"), name))
    bits = getattr(importlib.import_module("torch"), f"int{8 * dtype.itemsize}")
    return np.asarray(tensor.view(bits).numpy()).view(dtype)


def _is_from(value: Any, package: str, name: str) -> bool:
    """Without importing the package."""
    return any(kind.__name__ == name and kind.__module__.partition(".")[0] == package for kind in type(value).__mro__)
