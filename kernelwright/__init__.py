"""kernelwright: a kernel goes in, a checked and faster one comes out."""

from __future__ import annotations

import importlib
import os
from typing import Any

# Set before any library reads them.
for _name, _value in {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}.items():
    os.environ.setdefault(_name, _value)

_HOMES = {
    "check": "kernelwright.api",
    "Verdict": "kernelwright.kernel.results",
    "KernelwrightError": "kernelwright.errors",
    "BaseTestingStrategy": "kernelwright.strategies.testing.base",
    "TestingState": "kernelwright.strategies.testing.base",
    "RetryPolicy": "kernelwright.strategies.retry",
    "create_retry_wrapper": "kernelwright.strategies.retry",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kernelwright' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)
