"""A script's nested values as a form that JSON can hold, and the arrays at its ends. Both sides use this."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

JOINED_BYTES = 4096
"""Smaller arrays travel together in one frame."""


def is_numbers(value: Any) -> bool:
    """Whether it is a list of numbers, or of such lists that are alike: that is one array."""
    if not isinstance(value, list | tuple):
        return False
    first = value
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if first is None or isinstance(first, dict) or (isinstance(first, np.ndarray) and first.ndim):
        return False
    try:
        return not np.asarray(value).dtype.hasobject
    except ValueError:
        return False


def flattened(value: Any, ends: list[Any], is_end: Callable[[Any], bool] = is_numbers) -> Any:
    """Its form, in which an index stands for each array or number. Those are appended to `ends`."""
    if value is None:
        return None
    if isinstance(value, dict):
        return {str(key): flattened(item, ends, is_end) for key, item in value.items()}
    if isinstance(value, list | tuple) and not is_end(value):
        return [flattened(item, ends, is_end) for item in value]
    ends.append(value)
    return len(ends) - 1


def rebuilt(form: Any, ends: Sequence[Any]) -> Any:
    if isinstance(form, dict):
        return {key: rebuilt(item, ends) for key, item in form.items()}
    if isinstance(form, list):
        return [rebuilt(item, ends) for item in form]
    return None if form is None else ends[form]
