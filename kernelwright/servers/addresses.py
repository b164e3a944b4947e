"""Where `kernelwright up` serves this home, for commands that join it and for links."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass

from kernelwright.common.files import home, write_whole
from kernelwright.common.locks import is_held
from kernelwright.common.redaction import redact
from kernelwright.common.stored import from_json, require_version, restore, to_json
from kernelwright.errors import InputError
from kernelwright.servers import access

VERSION = 1
PREFECT_PORT, MLFLOW_PORT = 4200, 5000
LEASE = "service"


@dataclass(frozen=True)
class Addresses:
    """Where the two servers listen."""

    prefect: str = f"http://127.0.0.1:{PREFECT_PORT}"
    mlflow: str = f"http://127.0.0.1:{MLFLOW_PORT}"
    needs_password: bool = False
    version: int = VERSION


def publish(addresses: Addresses) -> None:
    write_whole(home() / "service.json", redact(to_json(addresses)))


def has_served() -> bool:
    return (home() / "service.json").exists()


def published() -> Addresses:
    """Those of the latest `up`, or else those that the first will have."""
    path = home() / "service.json"
    with suppress(OSError, ValueError, InputError):
        document = from_json(path.read_bytes())
        require_version(document, VERSION, path)
        return restore(Addresses, document, path)
    return Addresses()


def join_service() -> None:
    """Points both clients at a running `up`, unless the user has named other servers."""
    access.sign_in()
    if not is_held(home("locks") / LEASE):
        return
    found = published()
    if access.password() or not found.needs_password:
        access.bypass_proxies()
        for name, url in (("PREFECT_API_URL", f"{found.prefect}/api"), ("MLFLOW_TRACKING_URI", found.mlflow)):
            os.environ[name] = os.environ.get(name) or url


def prefect_page(path: str = "") -> str:
    server = os.environ.get("PREFECT_API_URL", "").rstrip("/").removesuffix("/api") or published().prefect
    # Without /v2, a deep link opens the old UI.
    return redact(os.environ.get("PREFECT_UI_URL") or f"{server}/v2").rstrip("/") + path


def mlflow_page(path: str = "") -> str:
    named = os.environ.get("KERNELWRIGHT_MLFLOW_UI_URL") or os.environ.get("MLFLOW_TRACKING_URI", "")
    return redact(named if named.startswith("http") else published().mlflow).rstrip("/") + path
