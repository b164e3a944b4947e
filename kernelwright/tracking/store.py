"""Where runs are kept: the server that MLFLOW_TRACKING_URI names, or SQLite in our home."""

from __future__ import annotations

import functools
import json
import logging
import os
from typing import TYPE_CHECKING, Any

from kernelwright.common.files import home
from kernelwright.common.locks import locked
from kernelwright.common.redaction import redact
from kernelwright.servers.addresses import mlflow_page
from kernelwright.servers.databases import create_if_known
from kernelwright.tracking.courier import errand

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

EXPERIMENT = "kernelwright"
_QUICK_TO_GIVE_UP = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "30"}
_QUIET = {"MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true", "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false"}
_TRAINING_VIEW = "workflowType=machine_learning"
_COLUMNS = {
    "metrics": ("speedup", "baseline_ms", "best_ms", "configs_tried"),
    "params": ("device", "model"),
    "tags": ("pipeline", "status", "champion"),
}


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or own_database()


def own_database() -> str:
    return f"sqlite:///{home('mlflow') / 'mlflow.db'}"


def client() -> MlflowClient:
    return client_of(tracking_uri())


@errand
def experiment_id(name: str = EXPERIMENT) -> str:
    store = client()
    with locked("mlflow"):
        found = store.get_experiment_by_name(name)
        if found is None:
            # A server chooses where artifacts go. A database would put them in the working folder.
            place = None if _is_remote() else home("mlflow", "artifacts").as_uri()
            return str(store.create_experiment(name, place, {"mlflow.experimentKind": "custom_model_development"}))
    if found.lifecycle_stage == "deleted":
        store.restore_experiment(found.experiment_id)
    return str(found.experiment_id)


def artifacts_of(run: Run) -> Any:
    """MLflow's ArtifactRepository, which has no types."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    place = str(run.info.artifact_uri)
    server_home, found, rest = place.rpartition("/mlflow/artifacts/")
    # A path in the home of `up`, which is not this machine's. Its server takes the same files over HTTP.
    if found and server_home.startswith("file:") and server_home != home().as_uri() and _is_remote():
        place = f"mlflow-artifacts:/{rest}"
    return get_artifact_repository(place, tracking_uri())


def run_page(run_id: str) -> str:
    return mlflow_page(f"/#/experiments/{_known_experiment(tracking_uri())}/runs/{run_id}?{_TRAINING_VIEW}")


def runs_page() -> str:
    """The table of runs, with our columns."""
    experiment = experiment_id()
    columns = [f"{kind}.`{name}`" for kind, names in _COLUMNS.items() for name in names]
    view = {"selectedColumns": columns, "orderByKey": "attributes.start_time", "orderByAsc": False}
    client().set_experiment_tag(experiment, f"mlflow.sharedViewState.{EXPERIMENT}", json.dumps(view))
    return mlflow_page(f"/#/experiments/{experiment}/runs?{_TRAINING_VIEW}&viewStateShareKey={EXPERIMENT}")


def brief(error: Exception) -> str:
    return redact(" ".join(str(error).split()))[:200]


def _is_remote() -> bool:
    return tracking_uri().startswith("http")


@functools.cache
def _known_experiment(_uri: str) -> str:
    """A link must not need MLflow to be up."""
    return experiment_id()


@functools.cache
def client_of(uri: str) -> MlflowClient:
    for name, value in (_QUICK_TO_GIVE_UP | _QUIET).items():
        os.environ.setdefault(name, value)
    import mlflow

    for name in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.ERROR)
    named = os.environ.get("MLFLOW_TRACKING_URI")
    mlflow.set_tracking_uri(uri)  # parts of MLflow take no other
    # It sets the variable too, which child processes would take for the user's choice.
    if named:
        os.environ["MLFLOW_TRACKING_URI"] = named
    else:
        os.environ.pop("MLFLOW_TRACKING_URI", None)
    # Two processes that create one store at once crash.
    with locked("mlflow"):
        if not _is_remote() and uri == own_database():
            create_if_known("mlflow", home("mlflow") / "mlflow.db")
        return mlflow.MlflowClient(uri)
