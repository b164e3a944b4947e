"""Tells Prefect what a project offers: a deployment for each pipeline, and a work pool for each kind of device."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentUpdate, WorkPoolCreate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectAlreadyExists

from kernelwright.config.forms import form_of, form_schema
from kernelwright.config.loading import Project
from kernelwright.config.serving import OWN_POOL, PASTED
from kernelwright.errors import SetupError
from kernelwright.flows import served
from kernelwright.service import schedules
from kernelwright.service.worker import NO_JOB_VARIABLES, Worker


def deploy(client: SyncPrefectClient, project: Project) -> None:
    """Deployments of pipelines that are gone go too. Their runs stay.

    One that exists is updated in place: creating it anew would replace the schedules that people set in Prefect.
    """
    pools = {pool for pipeline in project.pipelines.values() for pool in pipeline.pools}
    for pool in (OWN_POOL, *pools):
        _create_pool(client, pool)
    stored = {(old.flow_id, old.name): old for old in _all_deployments(client)}
    pipelines = client.create_flow_from_name(served.listed_flow.name)
    for name in (*project.pipelines, PASTED):
        pipeline, old = project.pipelines.get(name), stored.get((pipelines, name))
        flow = served.listed_flow if pipeline else served.pasted_flow
        fields = _fields(flow, OWN_POOL, form_schema(form_of(project, name)))
        fields["description"] = pipeline.description if pipeline else flow.description
        wanted = pipeline.schedule if pipeline else None
        if old:
            schedules.update(client, old, wanted, stored.get((pipelines, PASTED)))
            client.update_deployment(old.id, DeploymentUpdate(**fields))
        else:
            client.create_deployment(pipelines, name, schedules=schedules.first(wanted), **fields)
    for pool in pools:
        kernels = client.create_flow_from_name(served.pooled_flow.name)
        fields = _fields(served.pooled_flow, pool, served.pooled_flow.parameters.model_dump_for_openapi())
        client.create_deployment(kernels, pool, description="Pipelines send their kernels here.", **fields)
    for old in stored.values():
        if old.work_pool_name == OWN_POOL and old.name not in (*project.pipelines, PASTED):
            client.delete_deployment(old.id)


def _all_deployments(client: SyncPrefectClient) -> list[DeploymentResponse]:
    found: list[DeploymentResponse] = []
    while page := client.read_deployments(offset=len(found)):
        found += page
    return found


def _create_pool(client: SyncPrefectClient, name: str) -> None:
    try:
        client.create_work_pool(WorkPoolCreate(name=name, type=Worker.type, base_job_template=NO_JOB_VARIABLES))
    except ObjectAlreadyExists:
        if (kind := client.read_work_pool(name).type) != Worker.type:
            raise SetupError(f"The work pool '{name}' is for {kind} workers.", "Name another `pool`.") from None


def _fields(flow: Any, pool: str, form: dict[str, Any]) -> dict[str, Any]:
    return {
        "version": version("kernelwright"),
        "work_pool_name": pool,
        "entrypoint": f"{served.__name__}.{flow.fn.__name__}",
        "parameter_openapi_schema": form,
        "enforce_parameter_schema": True,
        "parameters": {},  # the file gives the defaults, and Prefect refuses a form that stored ones do not fit
    }
