"""The embedded Prefect server. It serves a socket that it is handed, until its stdin closes."""

from __future__ import annotations

import asyncio
import gc
import os
import socket
import sys
import threading
from pathlib import Path

from kernelwright.files import locked

_SETTINGS = {
    "PREFECT_UI_ENABLED": "false",
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
    "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
}


def prepare_database() -> None:
    """Migrates once per version of Prefect, and never in two processes at once."""
    import prefect
    from prefect.server.database import provide_database_interface

    settings = prefect.settings.get_current_settings()
    ours = Path(settings.home, "prefect.db")
    marker, unfinished = ours.with_name(f"migrated-{prefect.__version__}"), ours.with_name("being-created")
    with locked("prefect"):
        if marker.exists() and ours.exists():
            return
        if unfinished.exists():  # SQLite's migrations cannot be picked up halfway
            for part in ours.parent.glob("prefect.db*"):
                part.unlink()
        if not ours.exists():
            unfinished.touch()
        asyncio.run(provide_database_interface().create_db())
        unfinished.unlink(missing_ok=True)
        marker.touch()


def main() -> None:
    os.nice(5)  # its bookkeeping must not slow the kernels that we time
    os.environ.update(_SETTINGS)
    gc.disable()  # start-up makes no garbage, and collecting takes a fifth of its time
    import uvicorn
    from prefect.server.api.server import create_app

    prepare_database()
    server = uvicorn.Server(uvicorn.Config(create_app(ephemeral=True), log_level="error", timeout_graceful_shutdown=5))
    gc.freeze()
    gc.enable()

    def stop_with_parent() -> None:
        sys.stdin.buffer.read()
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run([socket.socket(fileno=int(sys.argv[1]))])
    os._exit(0)  # tearing down so many modules takes a second


if __name__ == "__main__":
    main()
