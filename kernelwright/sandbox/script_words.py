"""`dim` and `fixed`, as an input script sees them. This runs inside the sandbox."""

from typing import Any

import numpy as np

from kernelwright.sandbox.script_values import is_numbers


class _Whole(int):
    """Unlike a plain int, it can be told from an equal one."""


class _Real(float):
    """As _Whole."""


def choose_size(choices: list[Any], call: int, nominal: int, multiple_of: int, at_least: int, written: int) -> int:
    """The size for one call of `dim`. The choices are used in turn. `written` is the nominal size before any cut."""
    if not choices:
        return nominal
    kind, amount = choices[call % len(choices)]
    if kind == "uncut":
        return int(min(written, -(-max(amount, at_least) // multiple_of) * multiple_of))
    least = -(-at_least // multiple_of)
    most = max(least, nominal // multiple_of)
    if kind == "times":
        return int((int(most * amount) | 1) * multiple_of)
    if kind == "above_least":
        steps = least + amount
    elif kind == "exactly":
        steps = -(-amount // multiple_of)
    elif kind == "power":
        steps = int(most**amount) | 1
    else:
        # A fraction of a very long axis shows as much as most of it, and costs less.
        steps = int(most * (amount if nominal <= 65536 else amount / 5)) | 1
    return int(max(least, min(most, steps)) * multiple_of)


class Words:
    """Remembers what one run of a script asked of them."""

    def __init__(self, choices: list[Any], cap: int | None) -> None:
        self._choices, self._cap = choices, cap
        self.sizes: list[int] = []
        self.nominal_sizes: list[int] = []
        self.written_sizes: list[int] = []
        self._fixed: list[Any] = []

    def dim(self, nominal: int, multiple_of: int = 1, at_least: int = 1, at_most: int = 2**62) -> int:
        if any(value != int(value) for value in (nominal, multiple_of, at_least, at_most)):
            raise ValueError("dim() takes whole numbers")
        if multiple_of < 1 or at_least < 0 or nominal < 0:
            raise ValueError("dim() takes positive numbers")
        cut = min(nominal, self._cap or nominal)
        written, nominal = (int(-(-max(size, at_least) // multiple_of) * multiple_of) for size in (nominal, cut))
        if at_most < written:
            raise ValueError(f"dim() has at_most={at_most}, which is below its nominal size of {written}")
        size = choose_size(self._choices, len(self.sizes), nominal, int(multiple_of), int(at_least), written)
        self.sizes.append(_Whole(min(size, at_most // multiple_of * multiple_of)))
        self.nominal_sizes.append(nominal)
        self.written_sizes.append(written)
        return self.sizes[-1]

    def fixed(self, value: Any) -> Any:
        """An equal value, which `take_fixed` will know again. A size from `dim` becomes the one that was written."""
        if value is None:
            return None
        if isinstance(value, dict):
            return {key: self.fixed(item) for key, item in value.items()}
        if isinstance(value, list | tuple) and not is_numbers(value):
            return [self.fixed(item) for item in value]
        for call, size in enumerate(self.sizes):
            if size is value:
                value = self.sizes[call] = self.nominal_sizes[call] = self.written_sizes[call]
        if isinstance(value, np.generic):
            value = value.copy()
        elif isinstance(value, int | float):
            value = _Whole(value) if isinstance(value, int) else _Real(value)
        elif not isinstance(value, complex | np.ndarray | list | tuple):
            raise TypeError(f"fixed() takes a number, an array, a list or a dict, not {type(value).__name__}")
        self._fixed.append(value)
        return value

    def take_fixed(self, arguments: list[Any]) -> list[int]:
        """Positions of the fixed ones. One that was converted since, as in `np.int32(k)`, is known by its value."""
        positions: set[int] = set()
        by_id: dict[int, set[int]] = {}
        for at, argument in enumerate(arguments if self._fixed else ()):
            by_id.setdefault(id(argument), set()).add(at)
        while self._fixed:
            same = by_id.get(id(value := self._fixed.pop()))
            positions |= same or {at for at, argument in enumerate(arguments) if _is_conversion(argument, value)}
        return sorted(positions)


def _is_conversion(argument: Any, value: Any) -> bool:
    after, before = np.asarray(argument), np.asarray(value)
    if after.size != before.size or after.dtype.names or (after.dtype.kind in "biu" and before.dtype.kind not in "biu"):
        return False
    return bool(np.array_equal(after.ravel(), before.astype(after.dtype).ravel()))
