"""Keeps the one schedule that pipelines.yaml gives a deployment. Whether it is on, and all others, are the user's."""

from __future__ import annotations

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.objects import DeploymentSchedule
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule

from kernelwright.config.schema import Schedule

SLUG = "pipelines-yaml"


def first(wanted: Schedule | None) -> list[DeploymentScheduleCreate]:
    return [DeploymentScheduleCreate(schedule=_cron(wanted), active=True, slug=SLUG)] if wanted else []


def update(
    client: SyncPrefectClient, stored: DeploymentResponse, wanted: Schedule | None, last: DeploymentResponse | None
) -> None:
    """`last` is the deployment that the latest start or edit stored last."""
    ours = _ours(stored, wanted, last)
    if ours and not wanted:
        client.delete_deployment_schedule(stored.id, ours.id)
    elif wanted and not ours:
        client.create_deployment_schedules(stored.id, first(wanted))
    elif wanted and ours and (ours.slug, ours.schedule) != (SLUG, _cron(wanted)):
        client.update_deployment_schedule(stored.id, ours.id, schedule=_cron(wanted), slug=SLUG)


def _ours(
    stored: DeploymentResponse, wanted: Schedule | None, last: DeploymentResponse | None
) -> DeploymentSchedule | None:
    found = [one for one in stored.schedules if one.slug == SLUG]
    plain = [one for one in stored.schedules if not one.slug and isinstance(one.schedule, CronSchedule)]
    if stored.version is None and last and last.updated:
        # Releases that set no version set no slug either. They replaced every schedule, so the user's came later.
        earlier = [one for one in plain if one.created and one.created <= last.updated]
        found += sorted(earlier, key=lambda one: str(one.created))
    if wanted:  # the file has taken over one that was made in Prefect
        found += [one for one in plain if one.schedule == _cron(wanted) and not one.parameters]
    return next(iter(found), None)


def _cron(wanted: Schedule) -> CronSchedule:
    return CronSchedule(cron=wanted.cron, timezone=wanted.timezone)
