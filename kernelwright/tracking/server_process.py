"""The MLflow server's process: one worker and no job runners, which is a sixth of `mlflow server`'s memory."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from kernelwright.common.files import home
from kernelwright.servers import access
from kernelwright.servers.process import serve
from kernelwright.tracking import store


def _create_app() -> ASGIApp:
    external, artifacts = os.environ.get("MLFLOW_BACKEND_STORE_URI"), home("mlflow", "artifacts")
    database = external or store.own_database()
    # Commands write to our own database with no server too, so there artifacts go by their path.
    root = "mlflow-artifacts:/" if external else artifacts.as_uri()
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    # Our guard decides who is let in.
    os.environ.update(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false", MLFLOW_SERVER_DISABLE_SECURITY_MIDDLEWARE="true")
    experiment = store.client_of(database).get_experiment_by_name(store.EXPERIMENT)
    if experiment and (place := urlsplit(experiment.artifact_location)).scheme == "file":
        artifacts = Path(unquote(place.path))  # another home may have begun this store, and runs are read from there
    from mlflow.server import constants

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = database
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = root
    os.environ[constants.ARTIFACTS_DESTINATION_ENV_VAR] = str(artifacts)
    os.environ[constants.SERVE_ARTIFACTS_ENV_VAR] = "true"
    from mlflow.server.fastapi_app import app

    async def without_assistant(scope: Scope, receive: Receive, send: Send) -> None:
        """MLflow's assistant runs programs on this machine for any caller from loopback, which a proxy is."""
        is_assistant = "/mlflow/assistant" in scope.get("path", "")
        await (PlainTextResponse("The assistant is off.", 404) if is_assistant else app)(scope, receive, send)

    return without_assistant


if __name__ == "__main__":
    serve(_create_app, access.password())
