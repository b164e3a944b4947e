"""What `model=` and `track=` add to a sweep."""

from __future__ import annotations

import copy
import secrets
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from kernelwright.common.files import home, safe_name
from kernelwright.tuner.call import TuningCall
from kernelwright.tuner.records import send, sweep_record
from kernelwright.tuner.rewriting import open_author, rewrite
from kernelwright.tuner.rows import Row


def with_extras(
    sweep: Callable[[], tuple[list[Row], dict[str, Any]]],
    given: Mapping[str, Any],
    model: Any,
    track: bool,
    price: Sequence[float] | None = None,
) -> tuple[list[Row], dict[str, Any]]:
    """A model that cannot be used is an error before the sweep. A rewrite that fails does not lose the rows."""
    author = open_author(model, given, price)
    run_id, started = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}", time.time()
    # Kernel Tuner's own runner writes into them, and a rewrite must meet them as they were.
    arguments = copy.deepcopy(given["arguments"]) if author else given["arguments"]
    results, env = sweep()
    with warnings.catch_warnings(action="ignore"):  # the sweep has given them
        call = TuningCall({**given, "arguments": arguments})
    folder = home("library", run_id)
    if track:
        env["mlflow_run_id"] = send(sweep_record(call, results, env, started), run_id, folder / "sweep")
    if author:
        record = rewrite(call, results, env, author, folder / safe_name(call.name))
        env["rewrite"] = asdict(record.result)
        if track:
            env["rewrite"]["mlflow_run_id"] = send(record, f"{run_id}-rewrite", folder / safe_name(call.name))
    return results, env
