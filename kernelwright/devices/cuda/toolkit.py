"""Where NVIDIA's programs and libraries lie: in a toolkit, or in its wheels."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path

from kernelwright.devices.discovery import in_nvidia_wheels
from kernelwright.sandbox.policy import software_under


def toolkit_of(nvcc: Path) -> Path:
    # The program on the path is often a script that starts the real one.
    plan = subprocess.run([nvcc, "--dryrun", "-cubin", "x.cu"], capture_output=True, text=True, check=False).stderr
    real_folder = re.search(r"_HERE_=(.+)", plan)
    return (Path(real_folder[1]) if real_folder else nvcc.parent).resolve().parent


def users_toolkit() -> Path:
    """Where it would be. pycuda, cupy and launchers load libraries from it."""
    nvcc = shutil.which("nvcc")
    return toolkit_of(Path(nvcc)) if nvcc else Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"))


def parts_of(toolkit: Path) -> list[Path]:
    """Those that a job must be able to read."""
    return [*software_under(toolkit), toolkit / "nvvm", toolkit / "targets"]


def library_folders(toolkit: Path) -> list[Path]:
    """Its own, and then that of the wheels."""
    folders = (*toolkit.glob("targets/*/lib"), toolkit / "lib64", toolkit / "lib", in_nvidia_wheels("lib"))
    return list(dict.fromkeys(folder.resolve() for folder in folders if folder and folder.is_dir()))
