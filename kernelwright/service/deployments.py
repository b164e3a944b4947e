"""Tells Prefect what a project offers: a deployment for each pipeline, and a work pool for each kind of device."""

from __future__ import annotations

from typing import Any

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectAlreadyExists

from kernelwright.config.forms import form_of, form_schema
from kernelwright.config.loading import Project
from kernelwright.config.schema import Pipeline
from kernelwright.config.serving import OWN_POOL, PASTED
from kernelwright.errors import SetupError
from kernelwright.flows import served
from kernelwright.service.worker import NO_JOB_VARIABLES, Worker


def deploy(client: SyncPrefectClient, project: Project) -> None:
    """Deployments of pipelines that are gone go too. Their runs stay."""
    pools = {pool for pipeline in project.pipelines.values() for pool in pipeline.pools}
    for pool in (OWN_POOL, *pools):
        _create_pool(client, pool)
    pipelines = client.create_flow_from_name(served.listed_flow.name)
    for name in (*project.pipelines, PASTED):
        pipeline = project.pipelines.get(name)
        flow = served.listed_flow if pipeline else served.pasted_flow
        client.create_deployment(
            pipelines,
            name,
            description=pipeline.description if pipeline else flow.description,
            schedules=_schedules(pipeline),
            parameter_openapi_schema=form_schema(form_of(project, name)),
            **_placed(flow, OWN_POOL),
        )
    for pool in pools:
        kernels, schema = client.create_flow_from_name(served.pooled_flow.name), served.pooled_flow.parameters
        about: dict[str, Any] = {
            "description": "Pipelines send their kernels here.",
            "parameter_openapi_schema": schema.model_dump_for_openapi(),
        }
        client.create_deployment(kernels, pool, **about, **_placed(served.pooled_flow, pool))
    for old in client.read_deployments():
        if old.work_pool_name == OWN_POOL and old.name not in (*project.pipelines, PASTED):
            client.delete_deployment(old.id)


def _create_pool(client: SyncPrefectClient, name: str) -> None:
    try:
        client.create_work_pool(WorkPoolCreate(name=name, type=Worker.type, base_job_template=NO_JOB_VARIABLES))
    except ObjectAlreadyExists:
        if (kind := client.read_work_pool(name).type) != Worker.type:
            raise SetupError(f"The work pool '{name}' is for {kind} workers.", "Name another `pool`.") from None


def _schedules(pipeline: Pipeline | None) -> list[DeploymentScheduleCreate]:
    if not (pipeline and pipeline.schedule):
        return []
    cron = CronSchedule(cron=pipeline.schedule.cron, timezone=pipeline.schedule.timezone)
    return [DeploymentScheduleCreate(schedule=cron, active=True)]


def _placed(flow: Any, pool: str) -> dict[str, Any]:
    entrypoint = f"{served.__name__}.{flow.fn.__name__}"
    return {"work_pool_name": pool, "entrypoint": entrypoint, "enforce_parameter_schema": True}
