"""An older Landlock is had by asking this kernel for no more than that one knows. Only a test can do so."""

import ctypes

import pytest

from kernelwright.sandbox import policy

_CREATE_RULESET, _VERSION = 444, 1
LANDLOCK_ABIS = range(1, max(1, ctypes.CDLL(None).syscall(_CREATE_RULESET, None, 0, _VERSION)) + 1)


def force_landlock_abi(abi, monkeypatch):
    if policy.confinement() != "landlock" or abi > policy.landlock_abi():
        pytest.skip(f"needs Landlock's ABI {abi}")
    monkeypatch.setattr(policy, "landlock_abi", lambda: abi)
