"""The architecture that CUDA is built for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

_ARCHITECTURE_FLAG = re.compile(r"(-arch|--gpu-architecture|-gencode|--generate-code|-code|--gpu-code)(?:=(.*))?")
_FIRST_SPECIFIC = 90


@dataclass(frozen=True)
class Target:
    """Such as sm_86, or sm_90a, which has the instructions that only Hopper has."""

    number: int
    suffix: str = ""

    @classmethod
    def of_device(cls, capability: str) -> Target:
        number = int(capability.replace(".", ""))
        return cls(number, "a" if number >= _FIRST_SPECIFIC else "")

    def __str__(self) -> str:
        return f"sm_{self.number}{self.suffix}"

    @property
    def nvcc_flag(self) -> str:
        """With -arch, nvcc would also assemble for plain sm_90, and refuse wgmma there."""
        return f"-gencode=arch=compute_{self.number}{self.suffix},code={self}"

    @property
    def predefined(self) -> tuple[str, ...]:
        """What a kernel's geometry may depend on."""
        flags = ["-D__CUDACC__", f"-D__CUDA_ARCH__={self.number}0", "-D__cplusplus=201703L"]
        if self.suffix == "a":
            flags += [f"-D__CUDA_ARCH_FEAT_SM{self.number}_ALL", f"-D__CUDA_ARCH_SPECIFIC__={self.number}0"]
        return tuple(flags)

    def runs_on(self, device: Target) -> bool:
        if self.suffix == "a":
            return self.number == device.number
        return self.number // 10 == device.number // 10 and self.number <= device.number


def split_target(flags: Sequence[str]) -> tuple[list[Target], tuple[str, ...]]:
    """The real architectures that `flags` name, and the other flags. `native` and `all` name none."""
    named, others, words = list[Target](), list[str](), iter(flags)
    for flag in words:
        if found := _ARCHITECTURE_FLAG.fullmatch(flag):
            value = found[2] or next(words, "")
            named += [Target(int(number), suffix) for number, suffix in re.findall(r"\bsm_(\d+)([af]?)", value)]
        else:
            others.append(flag)
    return named, tuple(others)
