"""What a model should know of each architecture."""

from __future__ import annotations

from kernelwright.languages.cuda.target import Target

_NAMES = {70: "Volta", 75: "Turing", 80: "Ampere", 89: "Ada", 90: "Hopper", 100: "Blackwell"}
_TENSOR_CORES = {
    70: "wmma on f16",
    75: "ldmatrix, mma.sync m16n8k8 on f16, and m8n8k16 on int8",
    80: "mma.sync m16n8k16 on f16 and bf16, m16n8k8 on tf32, m16n8k32 on int8, and m8n8k4 on f64",
    89: "mma.sync m16n8k32 on fp8",
    90: "stmatrix",
}
_FEATURES = {80: "cp.async, mbarrier and redux.sync", 90: "elect.sync, and atomics on vectors"}
_HOPPER_ONLY = "wgmma, tensor maps and clusters"
"""Each table gives what is new from that architecture on."""


def describe_architecture(target: Target, is_real: bool) -> dict[str, str]:
    def up_to_target(table: dict[int, str]) -> list[str]:
        return [text for first, text in table.items() if first <= target.number]

    features = up_to_target(_FEATURES)
    if target.number == 90:
        features.append(_HOPPER_ONLY if is_real else f"but no {_HOPPER_ONLY}, which cannot be checked here")
    return {
        "architecture": ", ".join([f"sm_{target.number}", *up_to_target(_NAMES)[-1:]]),
        "tensor_cores": "; ".join(up_to_target(_TENSOR_CORES)) or "none",
        "also_offers": "; ".join(features),
        "limits": "255 registers a thread and 65,536 a block; 48 KiB of static shared memory, and the rest dynamic",
        "headers": "NVIDIA's own, such as cuda_fp16.h, cuda_bf16.h, mma.h, cuda_pipeline.h, cooperative groups and CUB",
    }
