"""Where runs are kept: the server that MLFLOW_TRACKING_URI names, or SQLite in our home."""

from __future__ import annotations

import functools
import logging
import os
from typing import TYPE_CHECKING

from kernelwright.files import home, locked

if TYPE_CHECKING:
    from mlflow import MlflowClient

EXPERIMENT = "kernelwright"
_QUICK_TO_GIVE_UP = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "30"}
_QUIET = {"MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true", "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false"}


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{home('mlflow') / 'mlflow.db'}"


def client() -> MlflowClient:
    return _client(tracking_uri())


def experiment_id(name: str = EXPERIMENT) -> str:
    store = client()
    with locked("mlflow"):
        found = store.get_experiment_by_name(name)
        if found is None:
            # A server chooses where artifacts go. A database would put them in the working folder.
            place = None if tracking_uri().startswith("http") else home("mlflow", "artifacts").as_uri()
            return str(store.create_experiment(name, place, {"mlflow.experimentKind": "custom_model_development"}))
    if found.lifecycle_stage == "deleted":
        store.restore_experiment(found.experiment_id)
    return str(found.experiment_id)


@functools.cache
def _client(uri: str) -> MlflowClient:
    for name, value in (_QUICK_TO_GIVE_UP | _QUIET).items():
        os.environ.setdefault(name, value)
    import mlflow

    for name in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.ERROR)
    mlflow.set_tracking_uri(uri)  # traces take no other
    # Two processes that create one store at once crash.
    with locked("mlflow"):
        return mlflow.MlflowClient(uri)
