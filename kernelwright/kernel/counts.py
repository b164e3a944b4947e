"""What the virtual GPU counts in a launch, in words."""

from __future__ import annotations

from collections.abc import Mapping

COUNTS = (
    *("instructions", "bytes_loaded", "bytes_stored", "sectors_loaded", "sectors_stored"),
    *("shared_requests", "bank_conflicts", "tensor_instructions", "tensor_multiply_adds"),
)
"""In the order of the machine's `Counts`."""


def counts_in(build: Mapping[str, int | str]) -> dict[str, int]:
    """Those among all that a sweep's row says of a configuration."""
    return {name: int(build[name]) for name in COUNTS if name in build}


def describe_counts(counts: Mapping[str, int]) -> str:
    short = {name: _short(count) for name, count in counts.items()}
    parts = [f"{short['instructions']} instructions"]
    parts += [
        f"{short[f'bytes_{verb}']} bytes {verb} in {short[f'sectors_{verb}']} sectors" for verb in ("loaded", "stored")
    ]
    if counts["shared_requests"]:
        parts.append(f"{short['bank_conflicts']} bank conflicts in {short['shared_requests']} shared requests")
    if counts["tensor_multiply_adds"]:
        parts.append(f"{short['tensor_multiply_adds']} multiply-adds on tensor cores")
    return ", ".join(parts)


def _short(count: int) -> str:
    for unit, letter in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if count >= 0.9995 * unit:
            return f"{count / unit:.3g}{letter}"
    return str(count)
