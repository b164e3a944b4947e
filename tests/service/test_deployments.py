"""What people set in Prefect, across each start of the service and each edit of its file."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from kernelwright.config.loading import load_project

pytestmark = pytest.mark.xdist_group("flows")

TWO, THREE, NOON = "0 2 * * *", "0 3 * * *", "0 12 * * *"


class Nightly:
    """One pipeline's deployment."""

    def __init__(self, client, write):
        self.client, self._write = client, write

    @property
    def stored(self):
        return self.client.read_deployment_by_name("pipeline/nightly")

    @property
    def schedules(self):
        return sorted((one.schedule.cron, one.active) for one in self.stored.schedules)

    def deploy(self, cron, **more):
        from kernelwright.service.deployments import deploy

        pipeline = {"kernels": "a.c", **more} | ({"schedule": cron} if cron else {})
        deploy(self.client, load_project(self._write("p.yaml", json.dumps({"pipelines": {"nightly": pipeline}}))))

    def deploy_as_earlier_releases_did(self, cron):
        from prefect.client.schemas.actions import DeploymentScheduleCreate

        from kernelwright.service.deployments import _create_pool

        _create_pool(self.client, "kernelwright")
        flow = self.client.create_flow_from_name("pipeline")
        schedules = [DeploymentScheduleCreate(schedule={"cron": cron, "timezone": "UTC"}, active=True)] if cron else []
        self.client.create_deployment(flow, "nightly", schedules=schedules, work_pool_name="kernelwright")
        self.client.create_deployment(flow, "pasted-kernel", work_pool_name="kernelwright")

    def add(self, cron, **more):
        body = [{"schedule": {"cron": cron, "timezone": "UTC"}, **more}]
        self.client.request("POST", f"/deployments/{self.stored.id}/schedules", json=body)

    def switch_off(self, cron):
        (one,) = (one for one in self.stored.schedules if one.schedule.cron == cron)
        self.client.update_deployment_schedule(self.stored.id, one.id, active=False)


@pytest.fixture
def nightly(prefect, write):
    yield Nightly(prefect, write)
    for deployment in prefect.read_deployments():
        prefect.delete_deployment(deployment.id)


@pytest.mark.soak_except("deploy-lunch", "deploy_as*-None")
@pytest.mark.parametrize("slug", [None, "lunch"])
@pytest.mark.parametrize("first", [Nightly.deploy, Nightly.deploy_as_earlier_releases_did])
def test_what_is_set_in_prefect_outlasts_restarts_and_edits(first, slug, nightly):
    first(nightly, TWO)
    nightly.switch_off(TWO)
    nightly.add(NOON, slug=slug, parameters={"max_configs": 3})
    nightly.client.pause_deployment(nightly.stored.id)

    for cron in (TWO, TWO, THREE):
        nightly.deploy(cron, description=cron)
        assert nightly.schedules == [(NOON, True), (cron, False)]
        assert (nightly.stored.paused, nightly.stored.description) == (True, cron)
    for _ in range(2):
        nightly.deploy(None)
        assert [(one.slug, one.parameters) for one in nightly.stored.schedules] == [(slug, {"max_configs": 3})]


@pytest.mark.parametrize(("before", "after"), [(TWO, THREE), (TWO, None), (None, None), (None, TWO)])
def test_an_edit_along_with_the_upgrade_touches_only_the_files_schedule(before, after, nightly):
    nightly.deploy_as_earlier_releases_did(before)
    nightly.add(NOON)
    if before:
        nightly.switch_off(before)

    nightly.deploy(after)

    assert nightly.schedules == [(NOON, True), *([(after, not before)] if after else [])]


def test_a_schedule_made_in_prefect_and_then_written_into_the_file_is_there_once(nightly):
    nightly.deploy(None)
    nightly.add(TWO, active=False)
    nightly.deploy(TWO)
    assert nightly.schedules == [(TWO, False)]


def test_the_form_follows_the_file_whatever_defaults_were_stored(nightly):
    nightly.deploy(None, kernels=["a.c", "b.c"])
    nightly.client.request("PATCH", f"/deployments/{nightly.stored.id}", json={"parameters": {"kernel": "b"}})
    nightly.deploy(None, kernels=["a.c", "c.c"])
    updated = nightly.stored

    nightly.client.delete_deployment(updated.id)
    nightly.deploy(None, kernels=["a.c", "c.c"])

    assert (updated.parameters, updated.parameter_openapi_schema) == ({}, nightly.stored.parameter_openapi_schema)


def test_of_runs_that_several_schedules_made_due_the_latest_of_each_kind_is_carried_out(nightly):
    from prefect.client.schemas.objects import FlowRun

    from kernelwright.service.worker import _supersedes

    now, flow = datetime.now(UTC), nightly.client.create_flow_from_name("pipeline")
    due = [(1, {}), (0, {}), (0, {}), (1, {"max_configs": 3})]
    runs = [
        FlowRun(flow_id=flow, auto_scheduled=True, expected_start_time=now - timedelta(days), parameters=values)
        for days, values in due
    ]

    kept = [run for run in runs if not any(_supersedes(other, run) for other in runs)]

    assert [((now - run.expected_start_time).days, run.parameters) for run in kept] == [due[1], due[3]]
