"""The product as a library, with no Prefect and no MLflow."""

from kernelwright.api.checking import check

__all__ = ["check"]
