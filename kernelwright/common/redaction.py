"""Keeps secrets out of everything that we store or print."""

from __future__ import annotations

import os
import re

_SECRET_NAME = re.compile(r"KEY$|KEY_|TOKEN$|SECRET|PASSWORD|CREDENTIAL|AUTH_STRING", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?<=://)[^/\s:@]{0,200}:[^/\s@]{1,200}@")
_SHORTEST = 8


def environment_without_secrets() -> dict[str, str]:
    return {n: v for n, v in os.environ.items() if not _SECRET_NAME.search(n) and not _URL_PASSWORD.search(v)}


def redact(text: str) -> str:
    """Replaces the value of every variable that is named like a secret, and passwords in URLs."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST and value in text and _SECRET_NAME.search(name):
            text = text.replace(value, f"[{name}]")
    return _URL_PASSWORD.sub("", text)
