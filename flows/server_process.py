"""The Prefect server's process. With its UI it is the whole service; without, it only keeps records."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Any

from kernelwright.common.locks import locked
from kernelwright.servers.databases import create_if_known
from kernelwright.servers.process import serve

_USED_BY_A_RUN = ("/csrf-token", "/admin", "/flows", "/flow_runs", "/task_runs", "/artifacts", "/logs", "/events")


def prepare_database() -> None:
    """Migrates once per version of Prefect, and never in two processes at once."""
    import prefect
    from prefect.server.database import provide_database_interface

    settings = prefect.settings.get_current_settings()
    ours = Path(settings.home, "prefect.db")
    url = settings.server.database.connection_url
    if url and not url.get_secret_value().endswith(str(ours)):
        asyncio.run(provide_database_interface().create_db())
        return
    marker, unfinished = ours.with_name(f"migrated-{prefect.__version__}"), ours.with_name("being-created")
    with locked("prefect"):
        if marker.exists() and ours.exists():
            return
        if unfinished.exists():  # SQLite's migrations cannot be picked up halfway
            for part in ours.parent.glob("prefect.db*"):
                part.unlink()
        if not ours.exists():
            unfinished.touch()
        if not create_if_known("prefect", ours):
            asyncio.run(provide_database_interface().create_db())
        unfinished.unlink(missing_ok=True)
        marker.touch()


def _create_app() -> Any:
    from prefect.server.api import server
    from prefect.settings import get_current_settings

    from kernelwright.servers.retrying import Retrying

    prepare_database()
    # FastAPI sets a router up when a request first passes it, and a command waits for its first few requests.
    routers = sorted(server.API_ROUTERS, key=lambda router: router.prefix not in _USED_BY_A_RUN)
    server.API_ROUTERS = tuple(routers)  # type: ignore[assignment]
    return Retrying(server.create_app(ephemeral=not get_current_settings().server.ui.enabled))


if __name__ == "__main__":
    serve(_create_app)
