"""A job with a GPU gets what the driver needs, and still reaches nobody."""

import socket
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from kernelwright.sandbox.job import Job
from kernelwright.sandbox.policy import Limits, confinement, python_policy

PROBE = """
import os, socket, sys, threading
attempts = {
    "device": lambda: open("/dev/full", "r+b"),
    "local-socket": lambda: socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET),
    "anonymous-file": lambda: os.memfd_create("a"),
    "thread-name": lambda: open(f"/proc/self/task/{os.getpid()}/comm", "w"),
    "datagram-socket": lambda: socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM),
    "network-socket": lambda: socket.socket(socket.AF_INET),
    "connection": lambda: socket.socket(socket.AF_UNIX).connect(sys.argv[1]),
}
for name, attempt in attempts.items():
    try:
        attempt()
        print(name, file=sys.stderr)
    except OSError:
        pass
"""


@pytest.mark.parametrize(
    ("devices", "allowed"),
    [([], []), ([Path("/dev/full")], ["device", "local-socket", "anonymous-file", "thread-name"])],
    ids=["no device", "a device"],
)
def test_only_a_job_with_a_device_gets_what_a_driver_needs(tmp_path, devices, allowed):
    if confinement() != "landlock":
        pytest.skip("Landlock is not in use")
    policy, address = replace(python_policy(Limits(), []), devices=devices), str(tmp_path / "s")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen()
        with Job([sys.executable, "-Sc", PROBE, address], policy) as job:
            assert (job.wait(30), job.output.split()) == (0, allowed)
