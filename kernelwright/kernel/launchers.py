"""Host functions of a CUDA source that are entry points."""

from __future__ import annotations

import re
from collections.abc import Iterable


def is_launcher(head: str) -> bool:
    """Whether a function with these qualifiers runs on the host alone."""
    return not re.search(r"\b__(?:global|device)__\b", head)


def set_by_host(functions: Iterable[str]) -> set[str]:
    """The `__constant__` variables that these functions fill themselves, so that no script needs to."""
    return set(re.findall(r"\bcudaMemcpyToSymbol(?:Async)?\s*\(\s*(?:\w+::)*(\w+)", "\n".join(functions)))
