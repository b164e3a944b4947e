"""One password for both servers."""

from __future__ import annotations

import ipaddress
import os

from kernelwright.errors import SetupError

PASSWORD, USER = "KERNELWRIGHT_PASSWORD", "kernelwright"
_SHORTEST = 12


def password() -> str | None:
    return os.environ.get(PASSWORD) or None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def require_password(host: str) -> None:
    """For a server that is about to listen on `host`."""
    given, hint = password(), f"Set {PASSWORD}, for example to the output of: openssl rand -hex 16"
    if not given and not is_loopback(host):
        raise SetupError(f"Other machines could reach {host}, so the servers need a password.", hint)
    if given and (len(given) < _SHORTEST or not given.isascii()):
        raise SetupError(f"The password must have at least {_SHORTEST} characters, all of them ASCII.", hint)


def sign_in() -> None:
    """Hands the password to both libraries' clients, unless they have credentials of their own."""
    if given := password():
        os.environ.setdefault("PREFECT_API_AUTH_STRING", f"{USER}:{given}")
        if "MLFLOW_TRACKING_TOKEN" not in os.environ:
            os.environ.setdefault("MLFLOW_TRACKING_USERNAME", USER)
            os.environ.setdefault("MLFLOW_TRACKING_PASSWORD", given)


def bypass_proxies() -> None:
    """A proxy cannot reach our loopback."""
    for name in ("NO_PROXY", "no_proxy"):
        listed = os.environ.get(name) or os.environ.get(name.swapcase(), "")
        os.environ[name] = ",".join(dict.fromkeys(filter(None, (*listed.split(","), "127.0.0.1"))))
