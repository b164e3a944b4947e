"""Our check of a schedule, against Prefect's own."""

import asyncio
import random
import zoneinfo
from datetime import UTC, datetime
from pathlib import Path

import pytest
from cronsim import CronSim, CronSimError

from kernelwright.config.loading import load_project
from kernelwright.config.serving import require_cron, require_timezone
from kernelwright.errors import ConfigError, InputError
from kernelwright.flows.server import configure_client

MONTHS, WEEKDAYS = ["JAN", "feb", "Jul", "DEC"], ["SUN", "mon", "Wed", "FRI", "SAT"]
FIELDS = [range(60), range(24), range(1, 32), [*range(1, 13), *MONTHS], [*range(8), *WEEKDAYS]]
USUAL = ["*", "{a}", "0{a}", "{a}-{b}", "*/{n}", "{a}/{n}", "{a}-{b}/{n}"]
ODD = ["L", "l", "LW", "{a}W", "{a}L", "L{a}", "L/{n}", "{a}-L", "{a}#{n}", "{a}-{b}#{n}", "*/{n}/{n}", "?", "H", ""]
ONLY_IN = {2: ["L", "LW", "L/{n}"], 4: ["{a}#{n}", "{a}#{n}", "{a}L"]}


def some_cron(rng):
    def term(position):
        forms = ODD if rng.random() < 0.03 else USUAL + ONLY_IN.get(position, [])
        a, b = rng.choices(FIELDS[position], k=2)
        return rng.choice(forms).format(a=a, b=b, n=rng.choice([0, 1, 1, 2, 2, 3, 4, 5, 7, 61]))

    def field(position):
        return "*" if rng.random() < 0.5 else ",".join(term(position) for _ in range(rng.choice([1, 1, 2, 3])))

    return " ".join(map(field, range(5)))


def passes(check, *arguments, **named):
    try:
        check(*arguments, **named)
    except (InputError, CronSimError, ValueError):
        return False
    return True


def mixes_weekdays(cron):
    return len({"#" in term for term in cron.split()[4].split(",")}) == 2


@pytest.mark.soak_except("3000")
@pytest.mark.parametrize("count", [3000, 100_000])
def test_a_standard_cron_passes_exactly_if_prefect_takes_it(count, prefect_cron):
    crons = [some_cron(random.Random(seed)) for seed in range(count)]
    standard = [cron for cron in crons if passes(CronSim, cron, datetime(2030, 1, 1))]
    taken = {cron for cron in standard if passes(prefect_cron, cron=cron) and not mixes_weekdays(cron)}

    assert count / 10 < len(taken) < len(standard)
    assert sorted(taken ^ {cron for cron in crons if passes(require_cron, cron)}, key=len)[:10] == []


def test_the_mixed_weekdays_that_prefect_takes_it_does_not_follow(prefect_cron):
    from prefect.server.schemas.schedules import CronSchedule

    every_day = CronSchedule(cron="0 2 * * 0-6,1#2")
    dates = asyncio.run(every_day.get_dates(2, datetime(2030, 1, 1, tzinfo=UTC)))
    assert [(date.month, date.day) for date in dates] == [(1, 14), (2, 11)]
    assert not passes(require_cron, every_day.cron)


def test_a_time_zone_passes_exactly_if_prefect_takes_it(prefect_cron):
    files = [str(path.relative_to(root)) for root in zoneinfo.TZPATH for path in sorted(Path(root).rglob("Amsterdam"))]
    for name in [*files, "UTC", "utc", "Etc/GMT+5", "Asia/Kathmandu", "posixrules", "localtime", "UTC+2", "Europe"]:
        assert passes(require_timezone, name) == passes(prefect_cron, cron="0 2 * * *", timezone=name), name


@pytest.mark.parametrize(
    ("cron", "remedy"), [("0 2 LW * *", "Use L"), ("0 2 * * 5L", "FRI#4"), ("0 2 * * 1#2,5", "a second schedule")]
)
def test_a_form_that_prefect_lacks_is_reported_with_its_line_and_a_remedy(cron, remedy, write):
    with pytest.raises(ConfigError, match=f"(?s)p.yaml.*line 4.*Prefect cannot follow.*{remedy}"):
        load_project(write("p.yaml", f"pipelines:\n  a:\n    kernels: a.c\n    schedule: '{cron}'\n"))


@pytest.fixture
def prefect_cron():
    configure_client()
    from prefect.client.schemas.schedules import CronSchedule

    return CronSchedule
