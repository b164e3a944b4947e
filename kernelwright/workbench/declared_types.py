"""Whether a candidate declares its parameters so that it can stand in the original's place."""

from __future__ import annotations

from collections.abc import Iterator

from kernelwright.kernel.definition import declared_head
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.signature import Parameter


def other_types(original: Kernel, candidate: Kernel) -> str | None:
    """They take the same bytes already. A caller's compiler sees more than that."""
    pairs = zip(original.signature.parameters, candidate.signature.parameters, strict=True)
    if not (names := list(_differing(pairs))):
        return None
    return (
        f"It declares {', '.join(names)} with another type, so it cannot take the original's place in a program. "
        f"The original is declared: {declared_head(original)}"
    )


def _differing(pairs: Iterator[tuple[Parameter, Parameter]]) -> Iterator[str]:
    for before, after in pairs:
        rows = [[n if isinstance(n, int) else None for n in parameter.extents[1:]] for parameter in (before, after)]
        if rows[0] != rows[1] or before.lanes != after.lanes:
            yield f"'{before.name}'"
