"""Keeps a configuration whose knobs change the signature away from arguments that were made for another."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from kernelwright.errors import CandidateError, SourceError
from kernelwright.kernel.dtypes import fields
from kernelwright.kernel.entry_points import Entry, Wanted
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import TRUTHS, Configuration
from kernelwright.kernel.signature import Parameter, Signature
from kernelwright.kernel.sizes import signature_macros
from kernelwright.kernel.source import Source


class SignatureGuard:
    """Reads a signature again only for knobs that can reach it, and once for each combination of those."""

    def __init__(self, describe: Callable[[Source, Wanted], Kernel]) -> None:
        self._describe = describe
        self._known: dict[tuple[str, str], CandidateError | None] = {}

    def objection(self, kernel: Kernel, values: Configuration) -> CandidateError | None:
        """Why `kernel` must not be launched with these values, if it must not."""
        defaults = kernel.defaults
        changed = {name: value for name, value in values.items() if value != defaults.get(name)}
        reaching = signature_macros(kernel.code, kernel.name) if changed else frozenset()
        if not (changed := {name: value for name, value in changed.items() if name in reaching}):
            return None
        # A signature is read without system headers, and so without C's `true`.
        plain = {name: TRUTHS.get(str(value), value) for name, value in changed.items()}
        source = replace(kernel.source, text=kernel.code_with(plain))
        if (key := (source.text, repr(kernel.signature))) not in self._known:
            self._known[key] = self._read(kernel, source, " ".join(f"{n}={v}" for n, v in changed.items()))
        return self._known[key]

    def _read(self, kernel: Kernel, source: Source, values: str) -> CandidateError | None:
        try:
            described = self._describe(source, Entry(kernel.name, like=kernel.signature))
            change = _change(kernel.signature, described.signature)
        except CandidateError as error:
            return error
        except SourceError as error:
            change = error.message.removesuffix(".")
        if change is None:
            return None
        return CandidateError(
            "signature_mismatch",
            f"With {values} the signature changes: {change}. The arguments were made for the defaults, so it was not "
            "launched. To tune that kernel, make these values its defaults and give it inputs of its own.",
        )


def _change(old: Signature, new: Signature) -> str | None:
    if (len(old.parameters), bool(old.returns)) != (len(new.parameters), bool(new.returns)):
        return f"it becomes {new}"
    # A constant that only some configurations read is still filled for all.
    constants = {constant.name: constant for constant in new.constants}
    pairs = [*zip(old.parameters, new.parameters, strict=True)]
    pairs += [(constant, constants.get(constant.name, constant)) for constant in old.constants]
    if len(old.inner) == len(new.inner):  # or else a struct has changed
        pairs += [(one.parameter, other.parameter) for one, other in zip(old.inner, new.inner, strict=True)]
    if old.returns and new.returns:
        pairs.append((old.returns, new.returns))
    for before, after in pairs:
        if not before.takes_same_as(after) or before.extents != after.extents:
            return f"'{before.name}' is {_spelled(after)}, not {_spelled(before)}"
    return None if old.local_arguments == new.local_arguments else "its __local arguments differ"


def _spelled(parameter: Parameter) -> str:
    dtype = parameter.dtype
    element = "void" if dtype is None else f"a struct of {dtype.itemsize} bytes" if fields(dtype) else str(dtype)
    extents = "".join(f"[{extent or ''}]" for extent in parameter.extents)
    return element + (extents or (" *" if parameter.is_array else ""))
